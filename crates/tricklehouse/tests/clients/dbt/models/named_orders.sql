select orders.store, orders.id, stores.name, orders.amount
from {{ source('sales', 'orders') }} as orders
join {{ ref('stores') }} as stores on stores.id = orders.store
