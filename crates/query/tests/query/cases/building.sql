-- Text.
SELECT format('%2$s, %1$s; %s%%|%-5s|%5s|%*s', 'a', 'b', 1.50, true, 3, NULL) = 'b, a; b%|1.50 |    t|   ' a, format('%I.%I = %L or %L', 'My t', 'order', 'it''s', NULL) b, format(NULL) c
= a|b|c
= t|"My t"."order" = 'it''s' or NULL|NULL
SELECT format('%s and %s', 1)
! 22023
SELECT format('%d', 1)
! 22023
SELECT quote_ident('plain_1'), quote_ident('a"b'), quote_literal(E'a\\b''c'), quote_literal(4.5), quote_literal(true), quote_nullable(NULL), num_nulls(1, NULL), num_nonnulls(1, 'a', NULL)
= quote_ident|quote_ident|quote_literal|quote_literal|quote_literal|quote_nullable|num_nulls|num_nonnulls
= plain_1|"a""b"|E'a\\b''c'|'4.5'|'true'|NULL|1|2
SELECT string_to_array('a,,b', ','), string_to_array('añb', NULL), string_to_array('', ','), string_to_array('a b', ''), string_to_array('1;-;3', ';', '-'), string_to_array(NULL, ',')
= string_to_array|string_to_array|string_to_array|string_to_array|string_to_array|string_to_array
= {a,"",b}|{a,ñ,b}|{}|{"a b"}|{1,NULL,3}|NULL
SELECT pg_size_pretty(n) FROM (VALUES (10239::bigint), (10240), (-1536000), (10485247), (10485248), (5000000000000)) v(n)
= pg_size_pretty
= 10239 bytes
= 10 kB
= -1500 kB
= 10239 kB
= 10 MB
= 4657 GB
SELECT convert_from(convert_to('é', 'UTF8'), 'utf-8'), ~5 a, 3 BETWEEN SYMMETRIC 5 AND 1 b, 3 NOT BETWEEN SYMMETRIC 2 AND 1 c, 3 BETWEEN ASYMMETRIC 5 AND 1 d, 'a' COLLATE "C" < 'B' e
= convert_from|a|b|c|d|e
= é|-6|t|t|f|f
-- Patterns.
SELECT substring('ab-123-cd' FROM '-(\d+)-'), substring('abc', '[x-z]'), substring('foobar' FROM '%#"o_b#"%' FOR '#'), substr('abcdef', '3')
= substring|substring|substring|substr
= 123|NULL|oob|cdef
SELECT s, s SIMILAR TO '[a-c]+(1|2)?' a, s NOT SIMILAR TO '_._' b, s SIMILAR TO '%!%' ESCAPE '!' c, s SIMILAR TO '\d{2}%' d FROM (VALUES ('abc1'), ('a.c'), ('50%'), (NULL)) v(s)
= s|a|b|c|d
= abc1|t|t|f|f
= a.c|f|f|f|f
= 50%|f|t|t|t
= NULL|NULL|NULL|NULL|NULL
SELECT s, s LIKE ANY (ARRAY['a%', '%z']) a, s NOT ILIKE ALL (ARRAY['A%', 'q']) b, s ~ ANY ('{^x,b}') c FROM (VALUES ('ab'), ('xyz'), ('k')) v(s)
= s|a|b|c
= ab|t|f|t
= xyz|t|t|t
= k|f|t|f
SELECT regexp_match('k=v', '(\w)=(\w)(!)?'), regexp_match('abc', 'B', 'i'), regexp_match('abc', 'x'), (regexp_match('a12', '\d+'))[1]
= regexp_match|regexp_match|regexp_match|regexp_match
= {k,v,NULL}|{b}|NULL|12
SELECT regexp_match('a', 'a', 'g')
! 22023
SELECT regexp_split_to_array(' a  b ', '\s+'), regexp_split_to_array('a bc', '\s*'), regexp_split_to_array('', ','), regexp_split_to_array('aXb', 'x', 'i')
= regexp_split_to_array|regexp_split_to_array|regexp_split_to_array|regexp_split_to_array
= {"",a,b,""}|{a,b,c}|{""}|{a,b}
SELECT regexp_substr('é1 b22 c333', '\d+', 3, 2), regexp_substr('a1b2', '([a-z])(\d)', 1, 2, 'i', 2), regexp_instr('é1 b22', '\d+', 1, 2), regexp_instr('é1 b22', '\d+', 1, 2, 1), regexp_count('aAa', 'a', 2, 'i'), regexp_replace('a a a', 'a', 'b', 2, 2), regexp_replace('a a a', 'a', 'b', 2, 0)
= regexp_substr|regexp_substr|regexp_instr|regexp_instr|regexp_count|regexp_replace|regexp_replace
= 333|2|5|7|2|a a b|a b b
SELECT regexp_substr('a', 'a', 0)
! 22023
-- Numbers.
SELECT width_bucket(x, 0.0, 0.3, 3), width_bucket(x, 0.3, 0.0, 3), width_bucket(x::float8, 0, 1, 4) FROM (VALUES (-0.1), (0), (0.1), (0.29), (0.3), (2)) v(x)
= width_bucket|width_bucket|width_bucket
= 0|4|0
= 1|4|1
= 2|3|1
= 3|1|2
= 4|1|2
= 4|0|5
SELECT width_bucket(1, 5, 5, 2)
! 2201G
SELECT sqrt(x), ln(x), log(x), exp(x * 0.001), x ^ 0.5, power(x, 3), log(2, x) FROM (VALUES (0.0004), (1), (1.05), (2), (1000), (12345.6789)) v(x)
= sqrt|ln|log|exp|?column?|power|log
= 0.02000000000000000|-7.8240460108562921|-3.3979400086720376|1.0000004000000800|0.02000000000000000|0.00000000006400000000000000|-11.2877123795494494
= 1.000000000000000|0.0000000000000000|0.0000000000000000|1.0010005001667083|1.0000000000000000|1.0000000000000000|0.0000000000000000
= 1.024695076595960|0.048790164169432003|0.021189299069938073|1.0010505514429882|1.0246950765959598|1.1576250000000000|0.070389327891397941
= 1.414213562373095|0.6931471805599453|0.3010299956639812|1.0020020013340003|1.4142135623730950|8.0000000000000000|1.0000000000000000
= 31.622776601683793|6.9077552789821371|3.0000000000000000|2.7182818284590452|31.622776601683793|1000000000.0000000|9.9657842846620870
= 111.1111106055556|9.4210613941918353|4.0915149771692704|229964.19456908213|111.11111060555555|1881676371789.1549|13.5917185533110244
SELECT round(1000 * power(1.05, 10), 2) a, (-2.0) ^ 3 b, 2.0 ^ -2 c, 0.0 ^ 0 d, factorial(20), log(2, 64), round(sqrt(2.0), 3) e
= a|b|c|d|factorial|log|e
= 1628.89|-8.0000000000000000|0.2500000000000000|1.0000000000000000|2432902008176640000|6.0000000000000000|1.414
SELECT sqrt(-1.0)
! 2201F
SELECT ln(0.0)
! 2201E
SELECT log(1, 5)
! 22012
SELECT g, stddev(n), stddev_pop(n), variance(n), var_pop(n * 0.01), round(stddev(n * 1000.5), 2) FROM (VALUES (1, 2), (1, 5), (1, 11), (2, 7), (3, 4), (3, 4), (4, NULL)) v(g, n) GROUP BY g
= g|stddev|stddev_pop|variance|var_pop|round
= 1|4.5825756949558400|3.7416573867739414|21.0000000000000000|0.00140000000000000000|4584.87
= 3|0|0|0|0|0.00
= 4|NULL|NULL|NULL|NULL|NULL
= 2|NULL|0|NULL|0|NULL
-- Documents.
CREATE TABLE o AS SELECT * FROM (VALUES (1, 'a', 1.50, ARRAY[1, 2], timestamp '2025-01-02 03:04:05'), (2, 'a', NULL, '{}', NULL), (3, 'b "c"', 7.25, NULL, 'infinity')) v(id, g, price, tags, at)
SELECT to_json(o), to_jsonb(o.*), row_to_json(ROW(id, g)), o::text, (id, g)::text FROM o
= to_json|to_jsonb|row_to_json|o|row
= {"id":1,"g":"a","price":1.50,"tags":[1,2],"at":"2025-01-02T03:04:05"}|{"g": "a", "at": "2025-01-02T03:04:05", "id": 1, "tags": [1, 2], "price": 1.50}|{"f1":1,"f2":"a"}|(1,a,1.50,"{1,2}","2025-01-02 03:04:05")|(1,a)
= {"id":2,"g":"a","price":null,"tags":[],"at":null}|{"g": "a", "at": null, "id": 2, "tags": [], "price": null}|{"f1":2,"f2":"a"}|(2,a,,{},)|(2,a)
= {"id":3,"g":"b \"c\"","price":7.25,"tags":null,"at":"infinity"}|{"g": "b \"c\"", "at": "infinity", "id": 3, "tags": null, "price": 7.25}|{"f1":3,"f2":"b \"c\""}|(3,"b ""c""",7.25,,infinity)|(3,"b ""c""")
SELECT to_json('a'::text), to_jsonb(timestamptz '2025-01-02 03:04:05+00'), to_json(ARRAY[[1, 2], [3, NULL]]), to_json('NaN'::float8), to_json(interval '1 day'), array_to_json(ARRAY['x']), to_json(NULL::int)
= to_json|to_jsonb|to_json|to_json|to_json|array_to_json|to_json
= "a"|"2025-01-02T03:04:05+00:00"|[[1,2],[3,null]]|"NaN"|"1 day"|["x"]|NULL
SELECT json_build_object('b', id, 1, g, 'o', json_build_array(true, NULL, tags)), jsonb_build_object('bb', price, 'a', at, 'a', id), jsonb_build_array(), json_build_object() FROM o
= json_build_object|jsonb_build_object|jsonb_build_array|json_build_object
= {"b" : 1, "1" : "a", "o" : [true, null, [1,2]]}|{"a": 1, "bb": 1.50}|[]|{}
= {"b" : 2, "1" : "a", "o" : [true, null, []]}|{"a": 2, "bb": null}|[]|{}
= {"b" : 3, "1" : "b \"c\"", "o" : [true, null, null]}|{"a": 3, "bb": 7.25}|[]|{}
SELECT jsonb_build_object('a')
! 22023
SELECT jsonb_build_object(NULL, 1)
! 22023
SELECT json_agg(id ORDER BY id DESC), jsonb_agg(DISTINCT g), json_object_agg(id, price ORDER BY id), jsonb_object_agg(g, id ORDER BY id), jsonb_agg(id) FILTER (WHERE id > 9) FROM o
= json_agg|jsonb_agg|json_object_agg|jsonb_object_agg|jsonb_agg
= [3, 2, 1]|["a", "b \"c\""]|{ "1" : 1.50, "2" : null, "3" : 7.25 }|{"a": 2, "b \"c\"": 3}|NULL
SELECT replace(json_agg(t)::text, E'\n', '~'), jsonb_agg(t), string_agg(g, ','), array_agg(id) FROM (SELECT id, g FROM o ORDER BY price DESC) t
= replace|jsonb_agg|string_agg|array_agg
= [{"id":2,"g":"a"}, ~ {"id":3,"g":"b \"c\""}, ~ {"id":1,"g":"a"}]|[{"g": "a", "id": 2}, {"g": "b \"c\"", "id": 3}, {"g": "a", "id": 1}]|a,b "c",a|{2,3,1}
SELECT a.id, to_jsonb(b) -> 'id' j, b IS NULL n, count(b.*) OVER () FROM o a LEFT JOIN o b ON b.id = a.id + 2
= id|j|n|count
= 1|3|f|1
= 2|NULL|t|1
= 3|NULL|t|1
SELECT count(DISTINCT (g, id > 0)), array_agg(DISTINCT to_jsonb(g)), string_agg(DISTINCT g, '/') FROM o WHERE ROW(id, 0) > ROW(0, 0)
= count|array_agg|string_agg
= 2|{"\"a\"","\"b \\\"c\\\"\""}|a/b "c"
CREATE TABLE d AS SELECT '{"a": {"b": [1, "x", null]}, "c": null, "x": 2}'::jsonb j
SELECT j || '{"x": 3, "n": []}' a, j -> 'a' -> 'b' || '4' b, '1'::jsonb || '{}' c, j - 'a' d, j - ARRAY['a', 'c'] e, (j #> '{a,b}') - 'x' f, (j #> '{a,b}') - -1 g, j #- '{a,b,0}' h FROM d
= a|b|c|d|e|f|g|h
= {"a": {"b": [1, "x", null]}, "c": null, "n": [], "x": 3}|[1, "x", null, 4]|[1, {}]|{"c": null, "x": 2}|{"x": 2}|[1, null]|[1, "x"]|{"a": {"b": ["x", null]}, "c": null, "x": 2}
SELECT jsonb_set(j, '{a,b,1}', '9') a, jsonb_set(j, '{a,b,7}', '9') b, jsonb_set(j, '{new}', '9', false) c, jsonb_set(j, '{p,q}', '9') d, jsonb_set(j, '{a,n}', '"v"') e, jsonb_insert(j, '{a,b,-1}', '9', true) f, jsonb_set(j, '{x}', NULL) g FROM d
= a|b|c|d|e|f|g
= {"a": {"b": [1, 9, null]}, "c": null, "x": 2}|{"a": {"b": [1, "x", null, 9]}, "c": null, "x": 2}|{"a": {"b": [1, "x", null]}, "c": null, "x": 2}|{"a": {"b": [1, "x", null]}, "c": null, "x": 2}|{"a": {"b": [1, "x", null], "n": "v"}, "c": null, "x": 2}|{"a": {"b": [1, "x", null, 9]}, "c": null, "x": 2}|NULL
SELECT jsonb_strip_nulls(j), json_strip_nulls(j::json), replace(jsonb_pretty(j || '{"e": []}'), E'\n', '~'), jsonb_extract_path(j, 'a', 'b'), jsonb_extract_path_text(j, 'a', 'b', '1'), jsonb_exists(j, 'c') FROM d
= jsonb_strip_nulls|json_strip_nulls|replace|jsonb_extract_path|jsonb_extract_path_text|jsonb_exists
= {"a": {"b": [1, "x", null]}, "x": 2}|{"a":{"b":[1,"x",null]},"x":2}|{~    "a": {~        "b": [~            1,~            "x",~            null~        ]~    },~    "c": null,~    "e": [~    ],~    "x": 2~}|[1, "x", null]|x|t
SELECT jsonb_insert(j, '{x}', '1') FROM d
! 22023
SELECT jsonb_set(j, '{a,b,z}', '1') FROM d
! 22P02
SELECT '1'::jsonb - 'a'
! 22023
-- Arrays.
SELECT tags || 3 a, 0 || tags b, tags || tags c, tags || '{9}' d, array_append(tags, NULL), array_prepend(2.5, tags)::float8[], array_cat(NULL, tags), array_dims(tags) FROM o
= a|b|c|d|array_append|array_prepend|array_cat|array_dims
= {1,2,3}|{0,1,2}|{1,2,1,2}|{1,2,9}|{1,2,NULL}|{2.5,1,2}|{1,2}|[1:2]
= {3}|{0}|{}|{9}|{NULL}|{2.5}|{}|NULL
= {3}|{0}|NULL|{9}|{NULL}|{2.5}|NULL|NULL
SELECT array_remove(a, NULL), array_remove(a, 'x'), array_replace(a, 'x', 'y'), array_position(a, 'x'), array_position(a, 'x', 2), array_position(a, 'q'), array_positions(a, 'x'), trim_array(a, 1), array_reverse(a) FROM (VALUES (ARRAY['x', NULL, 'x']), ('[0:0]={x}'), (NULL)) v(a)
= array_remove|array_remove|array_replace|array_position|array_position|array_position|array_positions|trim_array|array_reverse
= {x,x}|{NULL}|{y,NULL,y}|1|3|NULL|{1,3}|{x,NULL}|{x,NULL,x}
= [0:0]={x}|{}|[0:0]={y}|0|NULL|NULL|{0}|{}|[0:0]={x}
= NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
SELECT ARRAY[[1, 2]] || ARRAY[3, 4] a, array_fill(7, ARRAY[2, 2]), greatest(ARRAY[1, 2], ARRAY[1, 10]), least(interval '1 day', '23 hours', NULL)
= a|array_fill|greatest|least
= {{1,2},{3,4}}|{{7,7},{7,7}}|{1,10}|23:00:00
SELECT ARRAY[[1, 2]] || ARRAY[3]
! 2202E
SELECT ARRAY[1] || true
! 42883
SELECT id, ARRAY(SELECT b.id FROM o b WHERE b.g = a.g AND b.id > 1 ORDER BY b.id DESC), ARRAY(SELECT g FROM o ORDER BY id DESC LIMIT 2), ARRAY(SELECT 1 WHERE false) FROM o a
= id|array|array|array
= 1|{2}|{"b \"c\"",a}|{}
= 2|{2}|{"b \"c\"",a}|{}
= 3|{3}|{"b \"c\"",a}|{}
-- Ordered sets.
SELECT g, mode() WITHIN GROUP (ORDER BY n), mode() WITHIN GROUP (ORDER BY n::text DESC), percentile_disc(0.5) WITHIN GROUP (ORDER BY n DESC), percentile_disc(ARRAY[0, 0.3, NULL, 1]) WITHIN GROUP (ORDER BY n), percentile_cont(ARRAY[0.25, 0.5]) WITHIN GROUP (ORDER BY n), percentile_cont(0.5) WITHIN GROUP (ORDER BY n * interval '1 hour') FROM (VALUES (1, 3), (1, 3), (1, 8), (1, 8), (1, NULL), (2, 1), (3, NULL)) v(g, n) GROUP BY g
= g|mode|mode|percentile_disc|percentile_disc|percentile_cont|percentile_cont
= 1|3|8|8|{3,3,NULL,8}|{3,5.5}|05:30:00
= 2|1|1|1|{1,1,NULL,1}|{1,1}|01:00:00
= 3|NULL|NULL|NULL|NULL|NULL|NULL
SELECT percentile_disc(2) WITHIN GROUP (ORDER BY id) FROM o
! 22003
SELECT text(1), int4(2.6), float8('1.5'), to_bin(5), to_oct(8), get_byte('abc', 1), substr('abc'::bytea, 2), array_sort(ARRAY[2, NULL, 1]), min_scale(1.50), scale(1.50)
= text|int4|float8|to_bin|to_oct|get_byte|substr|array_sort|min_scale|scale
= 1|3|1.5|101|10|98|\x6263|{1,2,NULL}|1|2
SELECT array_to_json(array_agg(t)), to_jsonb(array_agg(t)) FROM (SELECT id FROM o ORDER BY id) t
= array_to_json|to_jsonb
= [{"id":1},{"id":2},{"id":3}]|[{"id": 1}, {"id": 2}, {"id": 3}]
-- Encodings, and rarer spellings.
SELECT replace(encode(repeat('a', n)::bytea, 'base64'), E'\n', '~') FROM (VALUES (0), (1), (57), (59)) v(n)
= replace
= 
= YQ==
= YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh~
= YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh~YWE=
SELECT encode('\x00615cff', 'escape'), encode('\x0aff', 'HEX'), decode('0A ff', 'hex'), decode(E'YW\nI=', 'base64'), decode('a\001', 'escape')
= encode|encode|decode|decode|decode
= \000a\\\377|0aff|\x0aff|\x6162|\x6101
SELECT decode('YQ', 'base64')
! 22023
SELECT encode('a', 'rot13')
! 22023
SELECT '[' ~ '[[a]' a, ']' ~ '^[]a]$' b, 'a{' ~ 'a{' c, '&' ~ '[a&&b]' d, 'a1' ~ '^[[:alpha:][:digit:]]{2}$' e, '(' ~ '[(?=]' f, 'b' ~ '[^]a]' g
= a|b|c|d|e|f|g
= t|t|t|t|t|t|t
SELECT substring('foobar' SIMILAR '%#"o_b#"%' ESCAPE '#'), 'a' OPERATOR(pg_catalog.~) '^a' a, 1 OPERATOR(+) 2 b
= substring|a|b
= oob|t|3
SELECT g, id, count(*), sum(id::real / 10) FROM ONLY o GROUP BY GROUPING SETS (ROLLUP (g, id), CUBE ((g, id)), (id))
= g|id|count|sum
= NULL|NULL|3|0.6000000000000001
= NULL|NULL|3|0.6000000000000001
= b "c"|3|1|0.3
= a|1|1|0.1
= a|2|1|0.2
= b "c"|3|1|0.3
= a|1|1|0.1
= a|2|1|0.2
= a|NULL|2|0.30000000000000004
= b "c"|NULL|1|0.3
= NULL|3|1|0.3
= NULL|2|1|0.2
= NULL|1|1|0.1
