-- information_schema. PostgreSQL also lists each NOT NULL as a check.
SELECT * FROM information_schema.schemata WHERE schema_name IN ('shop', 'public') ORDER BY 2;
SELECT table_catalog, table_schema, table_name, table_type, is_typed FROM information_schema.tables
  WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 2, 3;
SELECT * FROM information_schema.columns WHERE table_name IN ('kinds', 'customers', 'orders', 'Order Lines') ORDER BY 2, 3, 5;
SELECT table_name, view_definition, check_option FROM information_schema.views WHERE table_schema IN ('shop', 'public') ORDER BY 1;
SELECT * FROM information_schema.view_table_usage WHERE view_schema IN ('shop', 'public') ORDER BY 3;
SELECT constraint_schema, constraint_name, table_name, constraint_type, is_deferrable, nulls_distinct FROM information_schema.table_constraints
  WHERE table_schema IN ('shop', 'public') AND constraint_name NOT LIKE '%not_null' ORDER BY 2;
SELECT * FROM information_schema.key_column_usage WHERE table_schema IN ('shop', 'public') ORDER BY constraint_name, ordinal_position;
SELECT * FROM information_schema.constraint_column_usage WHERE table_schema IN ('shop', 'public') ORDER BY constraint_name, column_name;
SELECT * FROM information_schema.referential_constraints ORDER BY constraint_name;
SELECT constraint_name FROM information_schema.check_constraints WHERE constraint_schema = 'shop' AND check_clause LIKE '%(items > 0)%';
SELECT count(*) FROM information_schema.sequences;
SET search_path = information_schema;
SELECT tables.table_name FROM tables WHERE information_schema.tables.table_schema = 'shop' ORDER BY 1;
