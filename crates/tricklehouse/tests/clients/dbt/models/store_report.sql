-- Its tables are rebuilt on different threads, while it still reads them.
select * from {{ ref('store_totals') }} join {{ ref('store_counts') }} using (store)
