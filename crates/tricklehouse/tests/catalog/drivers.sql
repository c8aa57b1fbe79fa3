-- The harder shapes of drivers and of dbt.
SELECT typinput = 'pg_catalog.array_in'::regproc AS is_array, typtype, typname FROM pg_type
  LEFT JOIN (SELECT n.oid AS space, p.at FROM pg_namespace n
    JOIN (SELECT s.at, (current_schemas(false))[s.at] AS nspname FROM generate_series(1, array_upper(current_schemas(false), 1)) AS s(at)) p USING (nspname)
  ) path ON path.space = typnamespace WHERE pg_type.oid IN (1007, 2950) ORDER BY path.at, pg_type.oid DESC;
SELECT found.attname, found.place FROM (
  SELECT a.attname, a.attnum, (information_schema._pg_expandarray(i.indkey)).n AS place, information_schema._pg_expandarray(i.indkey) AS pairs
  FROM pg_attribute a JOIN pg_index i ON a.attrelid = i.indrelid WHERE i.indrelid = 'shop.orders'::regclass AND i.indisprimary
) found WHERE found.attnum = (found.PAIRS).x ORDER BY 2;
SELECT c.conname, own.attname, theirs.attname, at.n, key.relname FROM pg_constraint c, pg_attribute own, pg_attribute theirs, generate_series(1, 32) at(n), pg_class key
  WHERE c.contype = 'f' AND own.attrelid = c.conrelid AND own.attnum = c.conkey[at.n] AND theirs.attrelid = c.confrelid AND theirs.attnum = c.confkey[at.n]
    AND key.oid = c.conindid AND key.relkind IN ('i', 'I') ORDER BY 1, 4;
SELECT c.relname, ARRAY(SELECT pg_get_indexdef(i.indexrelid, k + 1, true) FROM generate_subscripts(i.indkey, 1) k ORDER BY k), i.indoption[0] & 1::smallint
  FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE c.relnamespace = 'shop'::regnamespace ORDER BY 1;
SELECT a.attname, (SELECT json_build_object('always', a.attidentity = 'a', 'start', s.seqstart, 'step', s.seqincrement, 'least', s.seqmin, 'most', s.seqmax)
    FROM pg_sequence s WHERE a.attidentity != '' AND s.seqrelid = CAST(CAST(pg_get_serial_sequence(CAST(CAST(a.attrelid AS REGCLASS) AS TEXT), a.attname) AS REGCLASS) AS OID)),
    (SELECT pg_get_expr(f.adbin, f.adrelid) FROM pg_attrdef f WHERE f.adrelid = a.attrelid AND f.adnum = a.attnum AND a.atthasdef)
  FROM pg_class c LEFT JOIN pg_attribute a ON c.oid = a.attrelid AND a.attnum > 0 AND NOT a.attisdropped
  WHERE c.relkind = ANY (ARRAY['r', 'p']) AND pg_table_is_visible(c.oid) AND c.relname = 'customers' ORDER BY a.attnum;
WITH RECURSIVE tree(oid, name, kind, element, members, depth) AS (
  SELECT t.oid, t.typname, t.typtype, t.typelem, (SELECT array_agg(a.atttypid ORDER BY a.attnum) FROM pg_attribute a WHERE a.attrelid = t.typrelid), 0
    FROM pg_type t WHERE t.oid = ANY ('{1015,2951}'::oid[])
  UNION ALL SELECT t.oid, t.typname, t.typtype, t.typelem, NULL, tree.depth + 1 FROM pg_type t, tree WHERE t.oid = tree.element OR t.oid = ANY (tree.members)
) SELECT DISTINCT *, element::regtype::text FROM tree ORDER BY depth DESC, oid;
SELECT DISTINCT reader.relname, source.relname FROM pg_rewrite r JOIN pg_class reader ON reader.oid = r.ev_class
  JOIN pg_depend d ON d.objid = r.oid AND d.classid = 'pg_rewrite'::regclass JOIN pg_class source ON source.oid = d.refobjid AND source.oid != reader.oid
  WHERE reader.relnamespace::regnamespace::text IN ('public', 'shop') ORDER BY 1;
