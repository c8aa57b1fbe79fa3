\d
\d customers
\d+ customers
\d shop.orders
\d+ shop."Order Lines"
\d+ kinds
\d emails
\d+ emails
\d shop.orders_pkey
\d+ shop."One line"
\d customers_id_seq
\d shop.*
\dt
\dt shop.*
\dv
\dv+ emails
\di
\di shop.*
\ds
\dm
\dE
\dP
\dn
\dn+ shop
\dp
\dp shop.*
\ddp
\df
\df+
\da
\dT
\dT+
\dD
\dx nothing
\dy
\dX
\des
\dew
\det
\dRp
\dRs
\dl
\deu
\dc
\dconfig search_path
\drds
\db pg_default
\l main
\sv emails
SET search_path = shop, public;
\d
\d orders
CREATE TEMP TABLE customers (id int PRIMARY KEY);
\dt cust
\di orders*
