-- The shapes of DBeaver's navigator. It takes all columns of a table, so each query picks from such a subquery.
SELECT current_schema(), session_user;
SELECT datname, datallowconn, datistemplate, pg_encoding_to_char(encoding) FROM (SELECT db.* FROM pg_catalog.pg_database db WHERE datname = 'main') x;
SELECT name, setting FROM (SELECT * FROM pg_catalog.pg_settings) x WHERE name = 'standard_conforming_strings';
SELECT string_agg(word, ',' ORDER BY word) FROM pg_catalog.pg_get_keywords() WHERE word = ANY ('{select,where,nothing_at_all}'::text[]);
SELECT * FROM pg_catalog.pg_enum WHERE 1 <> 1 LIMIT 1;
SELECT reltype FROM pg_catalog.pg_class WHERE 1 <> 1 LIMIT 1;
SELECT nspname, description FROM (SELECT n.oid, n.*, d.description FROM pg_catalog.pg_namespace n
  LEFT OUTER JOIN pg_catalog.pg_description d ON d.objoid = n.oid AND d.objsubid = 0 AND d.classoid = 'pg_namespace'::regclass) x WHERE nspname = 'shop';
SELECT rolname, rolsuper, rolcanlogin, rolpassword, description FROM (SELECT r.oid, r.*, d.description FROM pg_catalog.pg_roles r
  LEFT JOIN pg_catalog.pg_shdescription d ON r.oid = d.objoid) x WHERE rolname = 'admin';
SELECT typname, relkind, base FROM (SELECT t.oid, t.*, c.relkind, format_type(nullif(t.typbasetype, 0), t.typtypmod) AS base FROM pg_catalog.pg_type t
  LEFT OUTER JOIN pg_catalog.pg_type e ON e.oid = t.typelem LEFT OUTER JOIN pg_catalog.pg_class c ON c.oid = t.typrelid
  WHERE (c.relkind IS NULL OR c.relkind = 'c') AND (e.typcategory IS NULL OR e.typcategory <> 'C')) x WHERE typname LIKE '%json' ORDER BY 1;
SELECT 'shop'::regnamespace::oid AS shop \gset
SELECT relname, relkind, relpersistence, relhasindex, relispartition, bound, key FROM (
  SELECT c.oid, c.*, pg_catalog.pg_get_expr(c.relpartbound, c.oid) AS bound, pg_catalog.pg_get_partkeydef(c.oid) AS key FROM pg_catalog.pg_class c
  WHERE c.relnamespace = :shop AND c.relkind NOT IN ('i', 'I', 'c')) x ORDER BY 1;
SELECT count(*) FROM pg_class c WHERE c.relnamespace = :shop AND pg_catalog.pg_total_relation_size(c.oid) >= pg_catalog.pg_relation_size(c.oid);
SELECT attnum, attname, atttypid, atttypmod, attlen, attnotnull, attidentity, attndims, value, description, objid::regclass FROM (
  SELECT c.relname, a.*, pg_catalog.pg_get_expr(f.adbin, f.adrelid, true) AS value, d.description, p.objid FROM pg_catalog.pg_attribute a
  INNER JOIN pg_catalog.pg_class c ON (a.attrelid = c.oid)
  LEFT OUTER JOIN pg_catalog.pg_attrdef f ON (a.attrelid = f.adrelid AND a.attnum = f.adnum)
  LEFT OUTER JOIN pg_catalog.pg_description d ON (c.oid = d.objoid AND a.attnum = d.objsubid)
  LEFT OUTER JOIN pg_depend p ON p.refobjid = a.attrelid AND p.deptype = 'i' AND p.refobjsubid = a.attnum AND p.classid = p.refclassid
  WHERE NOT a.attisdropped AND c.oid = 'customers'::regclass) x WHERE attnum > 0 ORDER BY 1;
SELECT conname, contype, conkey, confkey, confupdtype, confmatchtype, own, refers, source FROM (
  SELECT c.oid, c.*, t.relname AS own, r.relnamespace = :shop AS refers,
    CASE WHEN c.contype = 'c' THEN "substring"(pg_get_constraintdef(c.oid), 7) ELSE NULL END source
  FROM pg_catalog.pg_constraint c INNER JOIN pg_catalog.pg_class t ON t.oid = c.conrelid LEFT OUTER JOIN pg_catalog.pg_class r ON r.oid = c.confrelid
  WHERE t.relnamespace = :shop) x ORDER BY 1;
SELECT relname, keys, indisunique, indisprimary, relam, partial, size >= 0 FROM (
  SELECT i.*, i.indkey AS keys, c.relname, c.relam, pg_catalog.pg_get_expr(i.indpred, i.indrelid) AS partial,
    pg_catalog.pg_relation_size(i.indexrelid) AS size, pg_catalog.pg_stat_get_numscans(i.indexrelid)
  FROM pg_catalog.pg_index i INNER JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid WHERE c.relnamespace = :shop) x ORDER BY 1;
SELECT amname FROM (SELECT am.oid, am.* FROM pg_catalog.pg_am am) x WHERE amname = 'btree';
SELECT count(*) FROM (SELECT p.oid AS id, p.*, pg_catalog.pg_get_expr(p.proargdefaults, 0) FROM pg_catalog.pg_proc p WHERE p.pronamespace = :shop) x;
SELECT count(*) FROM pg_catalog.pg_aggregate a, pg_catalog.pg_proc p WHERE p.oid = a.aggfnoid AND p.pronamespace = :shop;
SELECT i.*, c.relnamespace FROM pg_catalog.pg_inherits i, pg_catalog.pg_class c WHERE c.oid = i.inhparent ORDER BY i.inhseqno;
SELECT pg_get_viewdef('shop.mailed'::regclass::oid, true);
