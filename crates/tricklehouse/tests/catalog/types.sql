-- The types and the syntax that catalog queries lean on.
SELECT 12::oid, '4294967295'::oid, (-1)::oid, 4294967295::oid::int, 7::oid::bigint, 7::oid::text, 7::oid = 7, 7::oid < 8::bigint;
SELECT 'abc'::"char", ''::"char" = '', 'r'::"char" IN ('r', 'v'), 'f'::"char" = 'f'::char, 'x'::pg_catalog.char::text || 'y';
SELECT 'customers'::regclass, 'shop.orders'::regclass, 'SHOP."Order Lines"'::regclass, 'main.public.kinds'::regclass::text;
SELECT 1259::regclass, '1259'::regclass, 'pg_class'::regclass::oid, 'pg_class'::regclass::int, 0::regclass, 9::regclass, NULL::regclass;
SELECT 'int'::regtype, 'int4[]'::regtype, '_text'::regtype, 'varchar(3)'::regtype, 'char'::regtype, '"char"'::regtype, 1184::regtype;
SELECT 'pg_catalog.float8'::regtype, 'double precision'::regtype::oid, 'timestamp(3) with time zone'::regtype, 'name'::regtype;
SELECT 'shop'::regnamespace, 11::regnamespace, 'public'::regnamespace::oid, 'admin'::regrole, 'pg_catalog.array_in'::regproc;
SELECT to_regclass('nothing'), to_regclass('nowhere.t'), to_regclass('emails'), to_regtype('hstore'), to_regtype('jsonb'), to_regnamespace('no');
SELECT '{int4,text}'::regtype[], ARRAY[16, 20]::oid[]::regtype[], ARRAY['kinds'::regclass]::text[], to_json('kinds'::regclass);
SELECT array_agg(atttypid::regtype ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'shop.orders'::regclass AND attnum > 0;
SELECT t::regtype FROM unnest(ARRAY[1043, 25, 16, 114]) t ORDER BY 1;
SELECT relname FROM pg_class WHERE oid::regclass IN ('kinds'::regclass, 'emails'::regclass) ORDER BY 1;
SELECT c.oid::regclass, c.relkind, count(*) FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
  WHERE c.relname = 'customers' GROUP BY c.oid;
SELECT '3 1'::int2vector, ('3 1'::int2vector)[0], ('3 1'::int2vector)[0:0], '3 1'::int2vector::int2[], '23 25'::oidvector::text, ''::oidvector;
SELECT indkey, indkey[0], indkey[1], indoption, array_lower(indkey, 1), 2 = ANY (indkey), indkey = '2 1', pg_typeof(indkey)
  FROM pg_index WHERE indexrelid = 'shop.orders_pkey'::regclass;
SELECT format_type(t, m), format_type(t, NULL) FROM (VALUES (1042, -1), (1042, 7), (1015, 9), (1700, 327686), (22, -1), (0, -1), (9, -1)) v(t, m);
SELECT information_schema._pg_expandarray(ARRAY['a', 'b c']);
SELECT (information_schema._pg_expandarray('7 8'::int2vector)).*;
SELECT * FROM information_schema._pg_expandarray(ARRAY[4, NULL]);
SELECT *, (pair).key, (s.pair).value FROM (SELECT 1 AS one, jsonb_each('{"a": 1, "b": [2]}') AS pair) s;
SELECT (k).* FROM (VALUES (1, 'x')) k(a, b);
SELECT parse_ident('Shop . "a""B".c'), parse_ident('f(int)', false);
SELECT 'ab' OPERATOR(pg_catalog.~) '^a' COLLATE pg_catalog.default, 'ab'::text COLLATE "C", 'ab'::name AS n;
SELECT t.oid, typname, typlen, typbyval, typtype, typcategory, typispreferred, typelem, typarray, typinput, typoutput, typreceive, typsend,
    typalign, typstorage, typcollation
  FROM pg_type t WHERE t.oid IN (SELECT atttypid FROM pg_attribute WHERE attrelid = 'kinds'::regclass AND attnum > 0 UNION VALUES (18), (26), (2205))
  ORDER BY 1;
SELECT obj_description('customers'::regclass), obj_description('shop'::regnamespace, 'pg_namespace'), obj_description('customers'::regclass, 'pg_type'),
  col_description('customers'::regclass, 4), col_description('customers'::regclass, 3);
SELECT pg_get_serial_sequence('customers', 'id'), pg_get_serial_sequence('customers', 'email'), pg_get_serial_sequence('shop."Order Lines"', 'line');
SELECT conname, contype, conkey, confkey, conindid::regclass, pg_get_constraintdef(oid), pg_get_constraintdef(oid, true), pg_get_expr(conbin, conrelid)
  FROM pg_constraint WHERE connamespace IN (2200, 'shop'::regnamespace) ORDER BY conname COLLATE "C";
SELECT * FROM pg_indexes WHERE schemaname = 'shop' ORDER BY indexname;
SELECT * FROM pg_tables WHERE schemaname IN ('shop', 'public') ORDER BY tablename;
SELECT * FROM pg_views WHERE schemaname IN ('shop', 'public') ORDER BY viewname;
SELECT pg_get_indexdef(1), pg_get_constraintdef(1), pg_get_viewdef('kinds'), pg_get_userbyid(1), pg_table_is_visible(1), pg_relation_size(1);
SELECT 65::"char", 'A'::"char"::int, pg_typeof(1) = 'integer'::regtype, pg_typeof(1.5)::oid, format_type(pg_typeof('a'::text), NULL);
SELECT * FROM pg_sequences ORDER BY 2;
