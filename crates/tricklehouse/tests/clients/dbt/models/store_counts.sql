{{ config(materialized='table') }}

select store, count(*) as orders from {{ source('sales', 'orders') }} group by 1
