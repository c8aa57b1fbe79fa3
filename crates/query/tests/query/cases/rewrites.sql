CREATE TABLE j AS SELECT NULL::int AS x, 1 AS y
CREATE TABLE k AS SELECT * FROM (VALUES (NULL, 1), (1, 1), (2, NULL), (2, 3)) v(x, y)

-- A filter that names no column.
SELECT count(*) FROM j HAVING (SELECT count(*) FROM j) > 5
= count
SELECT count(*) FROM j HAVING (SELECT count(*) FROM j) < 5
= count
= 1
SELECT x, count(*) FROM j GROUP BY ROLLUP(x) HAVING (SELECT count(*) FROM j) > 5
= x|count
SELECT x, count(*) FROM k GROUP BY ROLLUP(x) HAVING x IS NULL
= x|count
= NULL|4
= NULL|1
SELECT * FROM (SELECT count(*) FROM j) q WHERE NOT EXISTS (SELECT 1 FROM j)
= count
SELECT * FROM (SELECT count(*) FROM j) q WHERE random() > 2
= count
SELECT * FROM (SELECT max(x) FROM k WHERE y > 0) q WHERE random() > 2
= max
SELECT * FROM (SELECT x, count(*) FROM k GROUP BY CUBE(x)) q WHERE random() > 2
= x|count
SELECT * FROM (SELECT sum(y) s FROM k HAVING sum(y) IS NULL OR sum(y) > 0) q, j WHERE (SELECT max(y) FROM j) > 5
= s|x|y
SELECT sum(y) FROM k UNION ALL SELECT sum(y) FROM j HAVING (SELECT max(y) FROM j) > 5
= sum
= 5
SELECT min(c), max(c) FROM (SELECT n % 100 AS g, count(*) c FROM generate_series(1, 1000) n GROUP BY 1) q WHERE random() < 0.5
= min|max
= 10|10
SELECT min(c), max(c) FROM (SELECT count(*) OVER () c FROM generate_series(1, 1000) n) q WHERE random() < 0.5
= min|max
= 1000|1000
SELECT count(*) FROM k a, k b WHERE a.x = b.x AND random() < 2
= count
= 5

-- Equalities that match NULLs, beside those that do not.
SELECT count(*) FROM j a JOIN j b ON (a.x IS NOT DISTINCT FROM b.x) JOIN j c ON c.y = b.y
= count
= 1
SELECT count(*) FROM j a JOIN j b ON (a.y IS NOT DISTINCT FROM b.y) WHERE a.x = b.x
= count
= 0
SELECT count(*) FROM k a JOIN k b ON a.x = b.x JOIN k c ON (c.y IS NOT DISTINCT FROM b.y)
= count
= 6
SELECT count(*) FROM k a LEFT JOIN k b ON (a.y IS NOT DISTINCT FROM b.y) WHERE a.x = b.x
= count
= 3
SELECT * FROM k a LEFT JOIN k b ON (a.y + 1 IS NOT DISTINCT FROM b.y + 1)
= x|y|x|y
= NULL|1|NULL|1
= NULL|1|1|1
= 1|1|NULL|1
= 1|1|1|1
= 2|NULL|2|NULL
= 2|3|2|3
SELECT * FROM j a JOIN k b ON (a.x IS NOT DISTINCT FROM b.x)
= x|y|x|y
= NULL|1|NULL|1
SELECT * FROM k a WHERE EXISTS (SELECT 1 FROM j b WHERE a.x IS NOT DISTINCT FROM b.x)
= x|y
= NULL|1
SELECT * FROM k a WHERE NOT EXISTS (SELECT 1 FROM k b WHERE (a.y IS NOT DISTINCT FROM b.y) AND a.x = b.x)
= x|y
= NULL|1
SELECT * FROM (SELECT x, y FROM k INTERSECT SELECT x, y FROM j) q JOIN k ON k.y = q.y
= x|y|x|y
= NULL|1|NULL|1
= NULL|1|1|1
SELECT * FROM (SELECT x, y FROM k EXCEPT SELECT x, y FROM j) q JOIN k ON k.x = q.x WHERE q.y > 0
= x|y|x|y
= 1|1|1|1
= 2|3|2|NULL
= 2|3|2|3

-- A volatile value is computed once.
WITH q AS (SELECT random() r) SELECT r = r AS same FROM q
= same
= t
SELECT count(*) FROM (SELECT coalesce(nullif((random() * 2)::int, 1), 7) v FROM generate_series(1, 1000)) q WHERE v IS NULL OR v = 1
= count
= 0
SELECT count(CASE (random() * 2)::int WHEN 0 THEN 'a' WHEN 1 THEN 'b' WHEN 2 THEN 'c' END) FROM generate_series(1, 1000)
= count
= 1000
SELECT count(CASE round(random() - 0.5) WHEN 0 THEN 'a' END) FROM generate_series(1, 1000)
= count
= 1000
SELECT count(nullif(round(random() - 0.5), 0)) FROM generate_series(1, 1000)
= count
= 0
CREATE TABLE many AS SELECT n % 100 AS g FROM generate_series(1, 1000) n
SELECT min(c), max(c) FROM (SELECT g, count(*) c FROM many WHERE g >= 0 GROUP BY g) q WHERE random() < 0.5
= min|max
= 10|10
SELECT min(c), max(c) FROM (SELECT g, count(*) c FROM (SELECT g FROM many LIMIT 2000) l WHERE g >= 0 GROUP BY g) q WHERE random() < 0.5
= min|max
= 10|10

-- Totals in correlated subqueries.
SELECT (SELECT c + 1 FROM (SELECT count(*) c FROM j b WHERE b.y = a.y + 1) q) AS n FROM j a
= n
= 1
SELECT (SELECT sum(c) FROM (SELECT count(*) c FROM k b WHERE b.y = a.y GROUP BY x) q) AS n FROM k a
= n
= 2
= 2
= NULL
= 1
SELECT (SELECT coalesce(sum(b.x) + 1, 0) FROM k b WHERE b.y = a.y + 2) AS n FROM k a
= n
= 3
= 3
= 0
= 0
SELECT y FROM k a WHERE EXISTS (SELECT 1 FROM k b WHERE b.y = a.y AND EXISTS (SELECT 1 FROM j c WHERE c.y = b.y))
= y
= 1
= 1

-- Nested COALESCE and NULLIF.
SELECT coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(coalesce(x, y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y) FROM k
= coalesce
= 1
= 1
= 2
= 2
SELECT nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(x, y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y), y) FROM k
= nullif
= NULL
= NULL
= 2
= 2
SELECT coalesce(nullif(coalesce(nullif(coalesce(nullif(coalesce(nullif(coalesce(nullif(coalesce(nullif(coalesce(nullif(coalesce(nullif(coalesce(nullif(coalesce(nullif(coalesce(nullif(coalesce(nullif(x, 2), y, 0), 2), y, 0), 2), y, 0), 2), y, 0), 2), y, 0), 2), y, 0), 2), y, 0), 2), y, 0), 2), y, 0), 2), y, 0), 2), y, 0), 2), y, 0) FROM k
= coalesce
= 1
= 1
= 0
= 3
SELECT coalesce(y + 1, 1 / (x - 1)), coalesce(x::text || 'a', 'none') AS t, coalesce(x * 1.5, 0.5) AS n, nullif(x::text || 'a', '1a') FROM k
= coalesce|t|n|nullif
= 2|none|0.5|NULL
= 2|1a|1.5|NULL
= 1|2a|3.0|2a
= 4|2a|3.0|2a
SELECT coalesce(x + 1, 0), count(*) FROM k GROUP BY coalesce(x + 1, 0)
= coalesce|count
= 3|2
= 0|1
= 2|1
SELECT coalesce((SELECT max(x) FROM j), 5), nullif((SELECT max(y) FROM j), 1), nullif(x + 1, NULL) AS n, nullif(x > 1, true) AS b FROM k
= coalesce|nullif|n|b
= 5|NULL|NULL|NULL
= 5|NULL|2|f
= 5|NULL|3|NULL
= 5|NULL|3|NULL
SELECT * FROM j LEFT JOIN k ON k.x = 9 WHERE coalesce(k.y + 1, 0) = 0
= x|y|x|y
= NULL|1|NULL|NULL

-- The constants of a list share one type.
SELECT 9999999999.99::numeric(12,2) IN (0.1::real, '9999999999.99') AS found
= found
= f
SELECT 9007199254740993 IN (9007199254740992, 1.5::float8) AS found
= found
= t
SELECT 9007199254740993 = ANY (ARRAY[9007199254740992, 1.5::float8]) AS found
= found
= t
SELECT 0.1::real IN (0.1, 0.2) AS several, 0.1::real IN (0.1) AS one
= several|one
= t|f
SELECT x IN ('1.5', 2.0) AS found, '1.5' IN (1, 1.5) AS quoted FROM k
= found|quoted
= NULL|t
= f|t
= t|t
= t|t

-- What a join tells its scan keeps the NULLs that match.
CREATE TABLE sparse AS SELECT nullif(n % 1000, 0) AS x FROM generate_series(1, 20000) n
SELECT count(*) FROM k JOIN sparse s ON (k.x IS NOT DISTINCT FROM s.x)
= count
= 80
SELECT x FROM k INTERSECT SELECT x FROM sparse
= x
= NULL
= 2
= 1

-- Operands whose equality is not that of their bits, and arrays.
SELECT nullif(y::text::char(3), '1') AS c, nullif(y * interval '1 day', '24 hours') AS i, nullif(y * 1.50, 1.5) AS n FROM k
= c|i|n
= NULL|NULL|NULL
= NULL|NULL|NULL
= NULL|NULL|NULL
= 3  |3 days|4.50
SELECT coalesce(ARRAY[y], NULL) AS a, coalesce(CASE WHEN y > 1 THEN ARRAY[y] END, array_agg(x)) AS b FROM k WHERE x = 2 GROUP BY y
= a|b
= {3}|{3}
= {NULL}|{2}
