-- The shapes of Grafana's query editor: the version, an extension, tables, and the columns of one.
SELECT current_setting('server_version_num')::int / 100 > 900 AS recent;
SELECT extversion FROM pg_extension WHERE extname = 'timescaledb';
SELECT schema_name AS "name" FROM information_schema.schemata WHERE schema_name NOT IN ('information_schema', 'pg_catalog', 'pg_toast') ORDER BY 1;
\set on_path 'quote_ident(table_schema) IN (SELECT CASE WHEN trim(path[at]) = ''"$user"'' THEN user ELSE trim(path[at]) END FROM generate_series(array_lower(string_to_array(current_setting(''search_path''), '',''), 1), array_upper(string_to_array(current_setting(''search_path''), '',''), 1)) AS at, string_to_array(current_setting(''search_path''), '','') path)'
SELECT CASE WHEN :on_path THEN quote_ident(table_name) ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table"
  FROM information_schema.tables WHERE quote_ident(table_schema) NOT IN ('information_schema', 'pg_catalog')
  ORDER BY CASE WHEN :on_path THEN 0 ELSE 1 END, 1;
\set columns 'SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns WHERE CASE WHEN array_length(parse_ident(:''name''), 1) = 2 THEN quote_ident(table_schema) = (parse_ident(:''name''))[1] AND quote_ident(table_name) = (parse_ident(:''name''))[2] ELSE quote_ident(table_name) = :''name'' AND :on_path END ORDER BY 1'
\set name shop.orders
:columns;
\set name customers
:columns;
