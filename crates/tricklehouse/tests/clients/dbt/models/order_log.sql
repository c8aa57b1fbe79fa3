{{ config(materialized='incremental', unique_key=['store', 'id'], on_schema_change='append_new_columns') }}

select * from {{ ref('named_orders') }}
{% if is_incremental() %} where id >= (select max(id) from {{ this }}) {% endif %}
