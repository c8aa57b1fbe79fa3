-- Functions that give rows, in FROM.
CREATE TABLE p AS SELECT id, tags::text[], doc::jsonb FROM (VALUES (1, '{b,a,NULL}', '{"items": [{"n": 2}, {"n": 5, "x": null}], "k": "v"}'), (2, '{}', '{"items": []}'), (3, NULL, NULL), (4, '{a}', '{"items": [{"n": 1, "x": [1]}]}')) v(id, tags, doc)
SELECT * FROM unnest(ARRAY[[1, 2], [3, 4]]) WITH ORDINALITY
= unnest|ordinality
= 1|1
= 2|2
= 3|3
= 4|4
SELECT * FROM unnest(ARRAY[1, 2], ARRAY['x']) WITH ORDINALITY u(a, b)
= a|b|ordinality
= 1|x|1
= 2|NULL|2
SELECT id, t FROM p, unnest(tags) t
= id|t
= 1|b
= 1|a
= 1|NULL
= 4|a
SELECT id, u.* FROM p LEFT JOIN LATERAL unnest(p.tags) WITH ORDINALITY u(t, i) ON true
= id|t|i
= 1|b|1
= 1|a|2
= 1|NULL|3
= 2|NULL|NULL
= 3|NULL|NULL
= 4|a|1
SELECT id, t FROM p LEFT JOIN unnest(tags) t ON t < 'b'
= id|t
= 1|a
= 2|NULL
= 3|NULL
= 4|a
SELECT id, t FROM p JOIN unnest(tags) t ON t = 'a' WHERE id > 1
= id|t
= 4|a
SELECT id, sum((e ->> 'n')::int), count(e.value) FROM p CROSS JOIN jsonb_array_elements(doc -> 'items') e GROUP BY id
= id|sum|count
= 4|1|1
= 1|7|2
SELECT id, key, value, i FROM p, jsonb_array_elements(doc -> 'items') WITH ORDINALITY a(item, i), jsonb_each_text(item)
= id|key|value|i
= 1|n|2|1
= 1|n|5|2
= 1|x|NULL|2
= 4|n|1|1
= 4|x|[1]|1
SELECT * FROM json_each('{"b": [1,  2], "a": "x"}'), json_array_elements_text('["q", null]') e(v)
= key|value|v
= b|[1,  2]|q
= b|[1,  2]|NULL
= a|"x"|q
= a|"x"|NULL
SELECT id, r.* FROM p, jsonb_to_recordset(doc -> 'items') r(n int, x jsonb, missing text)
= id|n|x|missing
= 1|2|NULL|NULL
= 1|5|NULL|NULL
= 4|1|[1]|NULL
SELECT * FROM json_to_record('{"a": "2025-01-02", "b": 1.5}') AS r(a date, b numeric(4,2))
= a|b
= 2025-01-02|1.50
SELECT id, n FROM p, generate_series(id, 3) n
= id|n
= 1|1
= 1|2
= 1|3
= 2|2
= 2|3
= 3|3
SELECT * FROM generate_series((SELECT min(id) FROM p), (SELECT max(id) FROM p), 2)
= generate_series
= 1
= 3
SELECT * FROM generate_series(0.5, 2, 0.75), generate_series(1, NULL::int) n
= generate_series|n
SELECT x FROM generate_series(2, 0.5, -0.75) x
= x
= 2
= 1.25
= 0.50
SELECT * FROM generate_series(1, 2, 0)
! 22023
SELECT * FROM regexp_matches('a1 b2', '(\w)(\d)', 'g') m, regexp_split_to_table('x, y', ',\s*') s, string_to_table('k', NULL) t
= m|s|t
= {a,1}|x|k
= {a,1}|y|k
= {b,2}|x|k
= {b,2}|y|k
SELECT * FROM upper('a') u, lower(u) l(v)
= u|v
= A|a
SELECT * FROM jsonb_array_elements('{}')
! 22023
SELECT * FROM jsonb_each('[]')
! 22023
SELECT * FROM unnest(1)
! 42883
-- Among the outputs.
SELECT id, unnest(tags) FROM p ORDER BY id DESC
= id|unnest
= 4|a
= 1|b
= 1|a
= 1|NULL
SELECT generate_series(1, 2) * 10 a, unnest(ARRAY['x', 'y', 'z']) b, generate_series(1, 2) c
= a|b|c
= 10|x|1
= 20|y|2
= NULL|z|NULL
SELECT id, generate_subscripts(tags, 1, true), tags[generate_subscripts(tags, 1)] FROM p
= id|generate_subscripts|tags
= 1|3|b
= 1|2|a
= 1|1|NULL
= 4|1|a
SELECT jsonb_object_keys(jsonb_array_elements(doc -> 'items')), id FROM p
= jsonb_object_keys|id
= n|1
= n|1
= x|1
= n|4
= x|4
SELECT unnest(tags) t, count(*) FROM p GROUP BY 1 ORDER BY 2 DESC, 1
= t|count
= a|2
= b|1
= NULL|1
SELECT DISTINCT upper(unnest(tags)) FROM p
= upper
= NULL
= B
= A
SELECT unnest(array_agg(id ORDER BY id)), count(*), row_number() OVER () FROM p
= unnest|count|row_number
= 1|4|1
= 2|4|1
= 3|4|1
= 4|4|1
SELECT generate_series(1, 1000000000000) n LIMIT 2
= n
= 1
= 2
SELECT (regexp_matches('a1 b2', '\d', 'g'))[1], jsonb_array_elements_text('[1]')
= regexp_matches|jsonb_array_elements_text
= 1|1
= 2|NULL
SELECT id FROM p WHERE unnest(tags) = 'a'
! 0A000
SELECT CASE WHEN true THEN unnest(tags) END FROM p
! 0A000
SELECT sum(generate_series(1, 2))
! 0A000
-- In subqueries.
SELECT id, (SELECT string_agg(upper(t), '+') FROM unnest(tags) t), (SELECT count(*) FROM jsonb_object_keys(doc)), ARRAY(SELECT DISTINCT unnest(tags) ORDER BY 1) FROM p
= id|string_agg|count|array
= 1|B+A|2|{a,b,NULL}
= 2|NULL|1|{}
= 3|NULL|0|{}
= 4|A|1|{a}
SELECT id FROM p WHERE EXISTS (SELECT FROM jsonb_array_elements(doc -> 'items') e WHERE (e ->> 'n')::int > id)
= id
= 1
SELECT id FROM p WHERE 'a' IN (SELECT unnest(tags)) AND id NOT IN (SELECT unnest(ARRAY[1]))
= id
= 4
WITH RECURSIVE t(j) AS (SELECT '[1, [2, [3]]]'::jsonb UNION ALL SELECT e FROM t, jsonb_array_elements(j) e WHERE jsonb_typeof(j) = 'array') SELECT * FROM t
= j
= [1, [2, [3]]]
= 1
= [2, [3]]
= 2
= [3]
= 3
SELECT (p).id, (jsonb_each(doc)).key, (jsonb_each(doc)).value FROM p
= id|key|value
= 1|k|"v"
= 1|items|[{"n": 2}, {"n": 5, "x": null}]
= 2|items|[]
= 4|items|[{"n": 1, "x": [1]}]
