{{ config(materialized='table', indexes=[{'columns': ['name']}]) }}

select store, name, sum(amount) as total from {{ ref('named_orders') }} group by 1, 2
