-- A subquery is not computed for a row that never reaches it.
CREATE TABLE raw AS SELECT * FROM (VALUES (1, 'num', '7', 2, '[1,2]'::jsonb), (2, 'word', 'seven', 0, '{"a":1}'), (3, 'num', '8', 4, '3'), (4, NULL, NULL, NULL, NULL)) t(id, kind, v, qty, j)
CREATE TABLE names AS SELECT * FROM (VALUES (7, 'seven', 1), (8, 'eight', 1), (9, 'nine', 3)) t(n, name, raw_id)
CREATE TABLE kinds AS SELECT * FROM (VALUES ('num', true), ('word', false)) t(kind, is_number)
SELECT id, CASE WHEN jsonb_typeof(j) = 'array' THEN (SELECT count(*) FROM jsonb_array_elements(j)) END AS c FROM raw
= id|c
= 1|2
= 2|NULL
= 3|NULL
= 4|NULL
SELECT id, CASE jsonb_typeof(j) WHEN 'array' THEN (SELECT count(*) FROM jsonb_array_elements(j)) WHEN 'object' THEN (SELECT count(*) FROM jsonb_object_keys(j)) ELSE -1 END AS c FROM raw
= id|c
= 1|2
= 2|1
= 3|-1
= 4|-1
SELECT id, CASE WHEN v ~ '^\d+$' THEN (SELECT name FROM names WHERE n = v::int) END AS c FROM raw
= id|c
= 1|seven
= 2|NULL
= 3|eight
= 4|NULL
SELECT id, CASE WHEN kind = 'word' THEN v ELSE (SELECT name FROM names WHERE n = v::int) END AS c FROM raw
= id|c
= 1|seven
= 2|seven
= 3|eight
= 4|NULL
SELECT id, CASE WHEN kind = 'word' THEN 'w' WHEN v::int > 7 THEN (SELECT max(name) FROM names WHERE n >= v::int) ELSE 'small' END AS c FROM raw
= id|c
= 1|small
= 2|w
= 3|nine
= 4|small
SELECT id, CASE WHEN kind = 'word' THEN 'w' WHEN EXISTS (SELECT FROM names WHERE n = v::int + 1) THEN 'next' END AS c FROM raw
= id|c
= 1|next
= 2|w
= 3|next
= 4|NULL
SELECT id, CASE WHEN qty <> 0 THEN (SELECT sum(n) / qty FROM names WHERE raw_id = 1) END AS c FROM raw
= id|c
= 1|7
= 2|NULL
= 3|3
= 4|NULL
SELECT id, CASE WHEN qty <> 0 THEN (SELECT count(*) * 100 / qty FROM names WHERE raw_id <= id) END AS c FROM raw
= id|c
= 1|100
= 2|NULL
= 3|75
= 4|NULL
SELECT id, CASE WHEN kind = 'num' THEN CASE WHEN qty > 2 THEN (SELECT name FROM names WHERE n = v::int) END END AS c FROM raw
= id|c
= 1|NULL
= 2|NULL
= 3|eight
= 4|NULL
SELECT id, CASE WHEN kind = 'num' THEN (SELECT (SELECT min(name) FROM names WHERE n = v::int) FROM kinds WHERE is_number) END AS c FROM raw
= id|c
= 1|seven
= 2|NULL
= 3|eight
= 4|NULL
SELECT id, coalesce(nullif(kind, 'num'), (SELECT name FROM names WHERE n = v::int)) AS c FROM raw
= id|c
= 1|seven
= 2|word
= 3|eight
= 4|NULL
SELECT id FROM raw WHERE kind = 'word' OR EXISTS (SELECT FROM names WHERE n = v::int AND raw_id = id)
= id
= 1
= 2
SELECT id FROM raw WHERE kind = 'word' OR NOT EXISTS (SELECT FROM names WHERE n = v::int AND raw_id = id)
= id
= 2
= 3
= 4
SELECT id FROM raw WHERE kind = 'word' OR 8 IN (SELECT n FROM names WHERE n >= v::int)
= id
= 1
= 2
= 3
SELECT id FROM raw WHERE jsonb_typeof(j) = 'array' AND EXISTS (SELECT FROM jsonb_array_elements(j) e WHERE e = '2')
= id
= 1
SELECT sum(CASE WHEN kind = 'num' THEN (SELECT n FROM names WHERE n = v::int) END) AS s FROM raw GROUP BY qty IS NULL
= s
= 15
= NULL
SELECT v, CASE WHEN upper(kind) = 'NUM' THEN (SELECT name FROM names WHERE n = length(v) + 6) END AS c FROM raw GROUP BY upper(kind), v
= v|c
= NULL|NULL
= 8|seven
= 7|seven
= seven|NULL
SELECT v, CASE WHEN count(*) = 1 THEN (SELECT name FROM names WHERE n = length(v) + 6) END AS c FROM raw GROUP BY v
= v|c
= 8|seven
= NULL|NULL
= 7|seven
= seven|NULL
SELECT r.id, k.kind FROM raw r LEFT JOIN kinds k ON k.is_number OR EXISTS (SELECT FROM names WHERE name = lower(r.v))
= id|kind
= 1|num
= 2|num
= 2|word
= 3|num
= 4|num
SELECT (SELECT sum(v::int) FROM raw WHERE raw.kind = kinds.kind) AS s FROM kinds WHERE is_number
= s
= 15
SELECT (SELECT sum(v::int) FROM raw WHERE raw.kind = kinds.kind) AS s FROM kinds
! 22P02
SELECT CASE WHEN kind IS NOT NULL THEN (SELECT name FROM names WHERE n = v::int) END FROM raw
! 22P02
