{{ config(materialized='incremental', incremental_strategy='merge', unique_key=['store', 'id']) }}

select store, id, amount from {{ source('sales', 'orders') }}
{% if is_incremental() %} where id >= 2 {% endif %}
