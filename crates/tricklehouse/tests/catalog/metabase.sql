-- The shapes of Metabase's sync: tables, privileges, enums, fields, foreign keys and indexes.
SELECT "n"."nspname" AS "schema", "c"."relname" AS "name", CASE "c"."relkind" WHEN 'r' THEN 'TABLE' WHEN 'v' THEN 'VIEW' ELSE NULL END AS "type",
    "d"."description", NULLIF("s"."n_live_tup", 0) AS "rows"
  FROM "pg_catalog"."pg_class" AS "c" INNER JOIN "pg_catalog"."pg_namespace" AS "n" ON "c"."relnamespace" = "n"."oid"
  LEFT JOIN "pg_catalog"."pg_description" AS "d" ON ("c"."oid" = "d"."objoid") AND ("d"."objsubid" = 0) AND ("d"."classoid" = 'pg_class'::regclass)
  LEFT JOIN "pg_stat_user_tables" AS "s" ON ("n"."nspname" = "s"."schemaname") AND ("c"."relname" = "s"."relname")
  WHERE ("n"."nspname" !~ '^pg_') AND ("n"."nspname" <> 'information_schema') AND c.relkind in ('r', 'p', 'v', 'f', 'm')
  ORDER BY "type" ASC, "schema" ASC, "name" ASC;
WITH allowed AS (
  SELECT NULL AS role, o.place AS schema, o.label AS table,
    pg_catalog.has_any_column_privilege(current_user, '"' || o.place || '"."' || o.label || '"', 'select') AS select,
    pg_catalog.has_table_privilege(current_user, '"' || o.place || '"."' || o.label || '"', 'delete') AS delete
  FROM (SELECT schemaname AS place, tablename AS label FROM pg_catalog.pg_tables
    UNION SELECT schemaname, viewname FROM pg_catalog.pg_views UNION SELECT schemaname, matviewname FROM pg_catalog.pg_matviews) o
  WHERE o.place !~ '^pg_' AND o.place <> 'information_schema' AND pg_catalog.has_schema_privilege(current_user, o.place, 'usage')
) SELECT a.* FROM allowed a ORDER BY 2, 3;
SELECT nspname, typname FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE t.oid IN (SELECT DISTINCT enumtypid FROM pg_enum e);
SELECT c.table_schema AS "table-schema", c.table_name AS "table-name", c.ordinal_position - 1 AS "place", c.column_name,
    CASE WHEN c.udt_schema IN ('public', 'pg_catalog') THEN FORMAT('%s', c.udt_name) END AS "type", keyed.column_name IS NOT NULL AS "pk?",
    COL_DESCRIPTION(CAST(CAST(FORMAT('%I.%I', CAST(c.table_schema AS TEXT), CAST(c.table_name AS TEXT)) AS REGCLASS) AS OID), c.ordinal_position),
    column_default, is_nullable = 'NO' AND is_identity = 'NO' AS "required", is_generated = 'ALWAYS' AS "generated"
  FROM information_schema.columns AS c
  LEFT JOIN (SELECT t.table_schema, t.table_name, k.column_name FROM information_schema.table_constraints AS t
    JOIN information_schema.key_column_usage AS k ON t.constraint_name = k.constraint_name AND t.table_schema = k.table_schema AND t.table_name = k.table_name
    WHERE t.constraint_type = 'PRIMARY KEY') AS keyed
    ON c.table_schema = keyed.table_schema AND c.table_name = keyed.table_name AND c.column_name = keyed.column_name
  WHERE c.table_schema !~ '^information_schema|pg_'
UNION ALL SELECT n.nspname, c.relname, a.attnum - 1, a.attname, FORMAT('%s', t.typname), FALSE, col_description(c.oid, a.attnum), NULL, FALSE, FALSE
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid
  WHERE c.relkind = 'm' AND a.attnum >= 1
ORDER BY "table-schema", "table-name", "place";
SELECT child.relname, own.attname, parent.relname, theirs.attname
  FROM pg_constraint c JOIN pg_class child ON c.conrelid = child.oid JOIN pg_namespace n ON c.connamespace = n.oid
  JOIN pg_attribute own ON c.conrelid = own.attrelid JOIN pg_class parent ON c.confrelid = parent.oid JOIN pg_attribute theirs ON c.confrelid = theirs.attrelid
  WHERE n.nspname !~ '^pg_' AND c.contype = 'f'::char AND own.attnum = ANY(c.conkey) AND theirs.attnum = ANY(c.confkey) ORDER BY 1, 2, 3, 4;
SELECT found.relname, TRIM(BOTH '"' FROM pg_catalog.pg_get_indexdef(found.indexrelid, found.place, FALSE))
  FROM (SELECT c.relname, i.indexrelid, (information_schema._pg_expandarray(i.indkey)).n AS place
    FROM pg_class c JOIN pg_namespace n ON c.relnamespace = n.oid JOIN pg_index i ON c.oid = i.indrelid
    WHERE pg_catalog.pg_get_expr(i.indpred, i.indrelid) IS NULL AND n.nspname !~ '^pg_') AS found
  WHERE found.place = 1 ORDER BY 1, 2;
