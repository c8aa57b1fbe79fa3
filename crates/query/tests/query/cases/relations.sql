CREATE TABLE a AS SELECT * FROM (VALUES (1, 1, 1), (2, 1, 2), (3, 2, 5), (4, 2, NULL), (5, 3, NULL), (6, 3, 7), (7, NULL, 1)) v(id, g, x)
CREATE TABLE b AS SELECT id, g::bigint, y, name FROM (VALUES (1, 1, 1, 'tea'), (2, 1, NULL, 'jam'), (3, 2, 6, 'egg'), (4, 4, 1, 'ham'), (5, NULL, 1, 'pie')) v(id, g, y, name)

-- Joins.
SELECT * FROM a JOIN b USING (g)
= g|id|x|id|y|name
= 1|1|1|1|1|tea
= 1|2|2|1|1|tea
= 1|1|1|2|NULL|jam
= 1|2|2|2|NULL|jam
= 2|3|5|3|6|egg
= 2|4|NULL|3|6|egg
SELECT * FROM a FULL JOIN b USING (g)
= g|id|x|id|y|name
= 1|1|1|1|1|tea
= 1|2|2|1|1|tea
= 1|1|1|2|NULL|jam
= 1|2|2|2|NULL|jam
= 2|3|5|3|6|egg
= 2|4|NULL|3|6|egg
= 3|5|NULL|NULL|NULL|NULL
= 3|6|7|NULL|NULL|NULL
= NULL|7|1|NULL|NULL|NULL
= 4|NULL|NULL|4|1|ham
= NULL|NULL|NULL|5|1|pie
SELECT g, a.g, b.g FROM a RIGHT JOIN b USING (g) WHERE g > 1
= g|g|g
= 2|2|2
= 2|2|2
= 4|NULL|4
SELECT * FROM a NATURAL LEFT JOIN b
= id|g|x|y|name
= 1|1|1|1|tea
= 2|1|2|NULL|jam
= 3|2|5|6|egg
= 4|2|NULL|NULL|NULL
= 5|3|NULL|NULL|NULL
= 6|3|7|NULL|NULL
= 7|NULL|1|NULL|NULL
SELECT a.id, b.id, c.* FROM a LEFT JOIN b ON a.g = b.g AND b.y > 1 LEFT JOIN a c ON c.id = b.id + 1
= id|id|id|g|x
= 1|NULL|NULL|NULL|NULL
= 2|NULL|NULL|NULL|NULL
= 3|3|4|2|NULL
= 4|3|4|2|NULL
= 5|NULL|NULL|NULL|NULL
= 6|NULL|NULL|NULL|NULL
= 7|NULL|NULL|NULL|NULL
SELECT a.id, s.* FROM a LEFT JOIN (SELECT id, 'found' AS mark, 1 AS id FROM b) s(k) ON s.k = a.id
= id|k|mark|id
= 1|1|found|1
= 2|2|found|1
= 3|3|found|1
= 4|4|found|1
= 5|5|found|1
= 6|NULL|NULL|NULL
= 7|NULL|NULL|NULL
SELECT j.* FROM (a JOIN b USING (id, g)) j
= id|g|x|y|name
= 1|1|1|1|tea
= 2|1|2|NULL|jam
= 3|2|5|6|egg
SELECT a.id, b.id FROM a, b WHERE a.x < b.y
= id|id
= 1|3
= 2|3
= 3|3
= 7|3
SELECT a.id, b.id FROM a JOIN b ON a.g = b.g AND b.id IN (SELECT x FROM a)
= id|id
= 1|2
= 1|1
= 2|2
= 2|1
SELECT a.id, l.n FROM a, LATERAL (SELECT count(*) AS n FROM b WHERE b.g = a.g) l
= id|n
= 1|2
= 2|2
= 3|1
= 4|1
= 5|0
= 6|0
= 7|0
SELECT a.id, l.name FROM a LEFT JOIN LATERAL (SELECT name FROM b WHERE b.g = a.g) l ON true
= id|name
= 1|tea
= 2|tea
= 1|jam
= 2|jam
= 3|egg
= 4|egg
= 5|NULL
= 6|NULL
= 7|NULL

-- Subqueries.
SELECT id FROM a WHERE x IN (SELECT y FROM b)
= id
= 1
= 7
SELECT id FROM a WHERE x NOT IN (SELECT y FROM b)
= id
SELECT id FROM a WHERE x NOT IN (SELECT y FROM b WHERE y IS NOT NULL)
= id
= 2
= 3
= 6
SELECT id FROM a WHERE x NOT IN (SELECT y FROM b WHERE false)
= id
= 1
= 2
= 3
= 4
= 5
= 6
= 7
SELECT id FROM a WHERE x NOT IN (SELECT y FROM b WHERE b.g = a.g)
= id
= 3
= 5
= 6
= 7
SELECT id FROM a WHERE x NOT IN (SELECT y FROM b WHERE b.g < a.g)
= id
= 1
= 2
= 7
SELECT id FROM a WHERE id = 2 OR x NOT IN (SELECT y FROM b WHERE b.g = a.g)
= id
= 2
= 3
= 5
= 6
= 7
SELECT id FROM a WHERE NOT (x IN (SELECT y FROM b))
= id
SELECT id FROM a WHERE id = 4 OR x IN (SELECT y FROM b)
= id
= 1
= 4
= 7
SELECT id FROM a WHERE x IN (SELECT y FROM b ORDER BY id DESC LIMIT 1)
= id
= 1
= 7
SELECT id FROM a WHERE x NOT IN (SELECT y FROM b ORDER BY id DESC LIMIT 1)
= id
= 2
= 3
= 6
SELECT id FROM a WHERE g IN (SELECT g FROM b GROUP BY g HAVING count(*) > 1)
= id
= 1
= 2
SELECT id FROM a WHERE g NOT IN (SELECT g FROM b GROUP BY g HAVING count(*) > 1)
= id
= 3
= 4
= 5
= 6
SELECT id FROM a WHERE g NOT IN (SELECT 1 UNION SELECT 2)
= id
= 5
= 6
SELECT id FROM a WHERE g NOT IN (SELECT count(*) FROM b WHERE g = 1)
= id
= 1
= 2
= 5
= 6
SELECT id FROM a WHERE (g, x) IN (SELECT g, y FROM b)
= id
= 1
SELECT id FROM a WHERE (g, x) NOT IN (SELECT g, y FROM b)
= id
= 3
= 6
SELECT id, x IN (SELECT y FROM b), x NOT IN (SELECT y FROM b WHERE b.g = a.g), EXISTS (SELECT 1 FROM b WHERE b.g = a.g) FROM a
= id|?column?|?column?|exists
= 1|t|f|t
= 2|NULL|NULL|t
= 3|NULL|t|t
= 4|NULL|NULL|t
= 5|NULL|t|f
= 6|NULL|t|f
= 7|t|t|f
SELECT id FROM a WHERE x > ALL (SELECT y FROM b WHERE y IS NOT NULL)
= id
= 6
SELECT id FROM a WHERE x < ANY (SELECT y FROM b)
= id
= 1
= 2
= 3
= 7
SELECT id FROM a WHERE EXISTS (SELECT * FROM b WHERE b.g = a.g AND b.id <> a.id LIMIT 1)
= id
= 1
= 2
= 4
SELECT id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.y = a.x) AND EXISTS (SELECT 1 FROM b)
= id
= 2
= 3
= 4
= 5
= 6
SELECT id FROM a WHERE EXISTS (SELECT 1 FROM a inner_a JOIN b ON inner_a.id = b.id WHERE inner_a.g = a.g AND b.g = a.x)
= id
= 1
SELECT id FROM a WHERE EXISTS (SELECT count(*) FROM b WHERE b.g = a.g)
= id
= 1
= 2
= 3
= 4
= 5
= 6
= 7
SELECT id, (SELECT count(*) FROM b WHERE b.g = a.g), (SELECT sum(y) + 1 FROM b WHERE b.g = a.g), (SELECT avg(y) FROM b WHERE b.g = a.g), (SELECT coalesce(max(y), 0) FROM b WHERE b.g = a.g) FROM a
= id|count|?column?|avg|coalesce
= 1|2|2|1.00000000000000000000|1
= 2|2|2|1.00000000000000000000|1
= 3|1|7|6.0000000000000000|6
= 4|1|7|6.0000000000000000|6
= 5|0|NULL|NULL|0
= 6|0|NULL|NULL|0
= 7|0|NULL|NULL|0
SELECT id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.g = a.g HAVING count(*) < 2)
= id
= 3
= 4
= 5
= 6
= 7
SELECT id FROM a WHERE x - 1 IN (SELECT count(*) FROM b WHERE b.g = a.g)
= id
= 7
SELECT id, (SELECT count(*) FROM b WHERE b.g = a.g HAVING count(*) < 2), (SELECT count(y) + sum(id) FROM b WHERE b.g = a.g) FROM a
= id|count|?column?
= 1|NULL|4
= 2|NULL|4
= 3|1|4
= 4|1|4
= 5|0|NULL
= 6|0|NULL
= 7|0|NULL
SELECT id FROM a WHERE EXISTS (SELECT DISTINCT y FROM b WHERE b.g = a.g)
= id
= 1
= 2
= 3
= 4
SELECT id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.g = a.g GROUP BY y HAVING count(*) = 1)
= id
= 1
= 2
= 3
= 4
SELECT id FROM a WHERE g IN (SELECT g FROM b WHERE y = (SELECT min(y) FROM b c WHERE c.g = b.g))
= id
= 1
= 2
= 3
= 4
SELECT id FROM a WHERE (SELECT count(*) FROM b WHERE b.g = a.g) = 0
= id
= 5
= 6
= 7
SELECT id, (SELECT name FROM b WHERE b.id = a.id) FROM a
= id|name
= 1|tea
= 2|jam
= 3|egg
= 4|ham
= 5|pie
= 6|NULL
= 7|NULL
SELECT id, (SELECT name FROM b WHERE b.g = a.g) FROM a WHERE g > 1
= id|name
= 3|egg
= 4|egg
= 5|NULL
= 6|NULL
SELECT id, (SELECT name FROM b WHERE b.g = a.g) FROM a
! 21000
SELECT id, (SELECT name FROM b WHERE b.g = a.g ORDER BY id DESC LIMIT 1) FROM a
= id|name
= 1|jam
= 2|jam
= 3|egg
= 4|egg
= 5|NULL
= 6|NULL
= 7|NULL
SELECT id, (SELECT max(x) FROM a) FROM a WHERE x = (SELECT min(y) FROM b)
= id|max
= 1|7
= 7|7
SELECT (SELECT y FROM b)
! 21000
SELECT g, (SELECT count(*) FROM b WHERE b.g = a.g) FROM a GROUP BY g HAVING count(*) > (SELECT min(y) FROM b)
= g|count
= 3|0
= 2|1
= 1|2
SELECT sum(CASE WHEN x IN (SELECT y FROM b) THEN 1 ELSE 0 END) FROM a
= sum
= 2
VALUES (1, (SELECT max(y) FROM b)), (2, 3)
= column1|column2
= 1|6
= 2|3

-- Sets.
SELECT g FROM a UNION SELECT g FROM b ORDER BY 1
= g
= 1
= 2
= 3
= 4
= NULL
SELECT g, 'a' FROM a UNION ALL SELECT NULL, name FROM b UNION ALL SELECT '9', NULL
= g|?column?
= 1|a
= 1|a
= 2|a
= 2|a
= 3|a
= 3|a
= NULL|a
= NULL|tea
= NULL|jam
= NULL|egg
= NULL|ham
= NULL|pie
= 9|NULL
SELECT g FROM a INTERSECT SELECT g FROM b
= g
= NULL
= 2
= 1
SELECT g FROM a INTERSECT ALL SELECT g FROM b
= g
= NULL
= 2
= 1
= 1
SELECT g FROM a EXCEPT SELECT g FROM b
= g
= 3
SELECT x FROM a EXCEPT ALL SELECT y FROM b
= x
= NULL
= 5
= 2
= 7
(SELECT id FROM a ORDER BY id DESC LIMIT 2) UNION ALL (SELECT id FROM b ORDER BY id LIMIT 1) ORDER BY id
= id
= 1
= 6
= 7
SELECT * FROM (SELECT g FROM a UNION ALL SELECT id FROM b) u WHERE g = 2
= g
= 2
= 2
= 2
WITH s(n) AS (SELECT x FROM a) SELECT l.n, r.n, (SELECT sum(n) FROM s) FROM s l JOIN s r ON l.n = r.n + 1
= n|n|sum
= 2|1|16
= 2|1|16
WITH RECURSIVE t(n, total) AS (SELECT 1, 1.5 UNION ALL SELECT n + 1, total * 1.5 FROM t WHERE n < 5) SELECT * FROM t
= n|total
= 1|1.5
= 2|2.25
= 3|3.375
= 4|5.0625
= 5|7.59375
WITH RECURSIVE chain AS (SELECT id, 0 AS depth FROM a WHERE id = 1 UNION SELECT a.id, depth + 1 FROM a JOIN chain ON a.g = chain.id AND a.id > chain.id) SELECT * FROM chain
= id|depth
= 1|0
= 2|1
= 3|2
= 4|2
= 5|3
= 6|3
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT * FROM t LIMIT 3
= n
= 1
= 2
= 3

-- Order and limits.
SELECT x AS id, id AS x FROM a ORDER BY id DESC, 2
= id|x
= NULL|4
= NULL|5
= 7|6
= 5|3
= 2|2
= 1|1
= 1|7
SELECT id FROM a ORDER BY x NULLS FIRST, -id LIMIT 3 OFFSET 1
= id
= 4
= 7
= 1
SELECT id FROM a ORDER BY g DESC, id OFFSET 1 ROWS FETCH FIRST 2 ROWS ONLY
= id
= 5
= 6
SELECT id FROM a ORDER BY id LIMIT NULL OFFSET 2 + 3
= id
= 6
= 7
SELECT DISTINCT g, 'k' FROM a ORDER BY g
= g|?column?
= 1|k
= 2|k
= 3|k
= NULL|k
SELECT DISTINCT ON (g) g, x FROM a ORDER BY g, x DESC
= g|x
= 1|2
= 2|NULL
= 3|NULL
= NULL|1
VALUES (2, 'b'), (1, NULL) ORDER BY column1
= column1|column2
= 1|NULL
= 2|b

-- Groups.
SELECT g + 1, count(*), count(x), count(DISTINCT x), max(x) - min(x) FROM a GROUP BY g + 1 ORDER BY count(x), 1
= ?column?|count|count|count|?column?
= 3|2|1|1|0
= 4|2|1|1|0
= NULL|1|1|1|0
= 2|2|2|2|1
SELECT g % 2 AS odd, 'k' AS mark, count(*) FROM a GROUP BY odd, 2 HAVING sum(id) > 7
= odd|mark|count
= 1|k|4
SELECT 1 FROM a HAVING true
= ?column?
= 1
SELECT g, x, sum(id), grouping(g, x) FROM a GROUP BY ROLLUP (g, x)
= g|x|sum|grouping
= NULL|NULL|28|3
= 1|1|1|0
= 3|NULL|5|0
= 2|NULL|4|0
= 1|2|2|0
= 3|7|6|0
= 2|5|3|0
= NULL|1|7|0
= NULL|NULL|7|1
= 3|NULL|11|1
= 2|NULL|7|1
= 1|NULL|3|1
SELECT g, x > 1, count(*) FROM a GROUP BY CUBE (g, (x > 1))
= g|?column?|count
= NULL|NULL|7
= 1|t|1
= 3|t|1
= 1|f|1
= 3|NULL|1
= 2|NULL|1
= NULL|f|1
= 2|t|1
= NULL|NULL|1
= 3|NULL|2
= 2|NULL|2
= 1|NULL|2
= NULL|NULL|2
= NULL|f|2
= NULL|t|3
SELECT g, count(*) FROM a WHERE id > 9 GROUP BY GROUPING SETS ((g), ())
= g|count
= NULL|0
SELECT sum(x * (g + 1)), sum(x * g + 1), sum(x::bigint), count(x::bigint), count(x) FROM a
= sum|sum|sum|count|count
= 49|38|16|5|5
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY x), round(stddev(x::float8)::numeric, 6), round(corr(x, id)::numeric, 6), bit_or(x) FROM a
= percentile_cont|round|round|bit_or
= 2|2.683282|0.295155|7

-- Windows.
SELECT id, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, row_number() OVER (ORDER BY id DESC), ntile(3) OVER (ORDER BY id), count(*) OVER w, count(*) OVER () FROM a WINDOW w AS (ORDER BY g)
= id|rank|dense_rank|percent_rank|row_number|ntile|count|count
= 1|1|1|0|7|1|2|7
= 2|1|1|0|6|1|2|7
= 3|3|2|0.3333333333333333|5|1|4|7
= 4|3|2|0.3333333333333333|4|2|4|7
= 5|5|3|0.6666666666666666|3|2|6|7
= 6|5|3|0.6666666666666666|2|3|6|7
= 7|7|4|1|1|3|7|7
SELECT id, lag(x) OVER w, lead(x, 2, 0) OVER w, first_value(x) OVER w, nth_value(x, 2) OVER w, max(x) OVER (w ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM a WINDOW w AS (PARTITION BY g ORDER BY id)
= id|lag|lead|first_value|nth_value|max
= 1|NULL|0|1|NULL|2
= 2|1|0|1|2|2
= 3|NULL|0|5|NULL|5
= 4|5|0|5|NULL|5
= 5|NULL|0|NULL|NULL|7
= 6|NULL|0|NULL|7|7
= 7|NULL|0|1|NULL|1
SELECT id, sum(x) OVER (ORDER BY g RANGE BETWEEN 1 PRECEDING AND CURRENT ROW), sum(x) OVER (ORDER BY g GROUPS 1 PRECEDING), sum(x) OVER (ORDER BY g RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING), count(*) OVER (ORDER BY date '2024-01-01' + id RANGE interval '2 days' PRECEDING) FROM a
= id|sum|sum|sum|count
= 1|3|3|16|1
= 2|3|3|16|2
= 3|8|8|13|3
= 4|8|8|13|3
= 5|12|12|8|3
= 6|12|12|8|3
= 7|1|8|1|3
SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY g ORDER BY id) AS n FROM a) r WHERE n = 1 AND id > 1
= id|n
= 3|1
= 5|1
= 7|1

-- Shapes that the optimizer rewrites.
SELECT count(*) FROM (SELECT DISTINCT g FROM a) d
= count
= 4
SELECT count(*) FROM (SELECT FROM a UNION ALL SELECT FROM b) u
= count
= 12
SELECT * FROM (VALUES (1), (2)) v(n) WHERE n IN (SELECT count(*) FROM a GROUP BY g)
= n
= 1
= 2
SELECT a.id, b.id FROM a FULL JOIN b ON a.g = b.g WHERE coalesce(a.x, 0) + 1 > 1 OR b.y IS NULL
= id|id
= 1|1
= 2|1
= 1|2
= 2|2
= 3|3
= 5|NULL
= 6|NULL
= 7|NULL
SELECT a.id, b.id FROM a LEFT JOIN b ON a.g = b.g WHERE b.y * 2.5 IS NULL
= id|id
= 1|2
= 2|2
= 5|NULL
= 6|NULL
= 7|NULL
SELECT a.id, b.id FROM a JOIN b ON a.x IS NOT DISTINCT FROM b.y
= id|id
= 1|1
= 1|4
= 1|5
= 4|2
= 5|2
= 7|1
= 7|4
= 7|5
SELECT g, sum(x) FROM a GROUP BY g ORDER BY sum(x) DESC NULLS LAST, g LIMIT 2
= g|sum
= 3|7
= 2|5
SELECT g, max(x) FROM a GROUP BY g ORDER BY max(x) DESC, g LIMIT 2
= g|max
= 3|7
= 2|5
SELECT max(x) FROM (SELECT * FROM a WHERE id < 6) s GROUP BY g ORDER BY 1 DESC LIMIT 1
= max
= NULL
SELECT g, sum(id) FROM a GROUP BY ROLLUP (g) HAVING g IS NULL
= g|sum
= NULL|28
= NULL|7
SELECT * FROM (SELECT g, count(*) AS n FROM a GROUP BY ROLLUP (g)) s WHERE g IS NULL
= g|n
= NULL|7
= NULL|1
SELECT * FROM (SELECT count(*) AS n FROM a) s WHERE false
= n
SELECT 1, count(*) FROM a WHERE id > 9 GROUP BY 1
= ?column?|count
SELECT count(NULL), count(DISTINCT 1), sum(1), sum(1.5), min('a'), count(DISTINCT g) + count(DISTINCT x) FROM a
= count|count|sum|sum|min|?column?
= 0|1|7|10.5|a|7
SELECT x, x, id AS x FROM a ORDER BY 3 LIMIT 0
= x|x|x
SELECT id FROM a WHERE x NOT IN (1, 2) AND x IN (1, 5, NULL)
= id
= 3
SELECT id, x = x, x IN (1, 2) AND x IN (5, 7), x IN (1, 2, 3, 4) AND x NOT IN (1, 2, 3, 4), x > 1 AND NOT x > 1 FROM a
= id|?column?|?column?|?column?|?column?
= 1|t|f|f|f
= 2|t|f|f|f
= 3|t|f|f|f
= 4|NULL|NULL|NULL|NULL
= 5|NULL|NULL|NULL|NULL
= 6|t|f|f|f
= 7|t|f|f|f
SELECT id FROM a WHERE NOT (x IN (1, 2, 3, 4) AND x IN (5, 6, 7, 8))
= id
= 1
= 2
= 3
= 6
= 7
SELECT name, name LIKE '%', name ~ '^e', name LIKE NULL, name || NULL FROM (SELECT name FROM b UNION ALL SELECT NULL) s
= name|?column?|?column?|?column?|?column?
= tea|t|f|NULL|NULL
= jam|t|f|NULL|NULL
= egg|t|t|NULL|NULL
= ham|t|f|NULL|NULL
= pie|t|f|NULL|NULL
= NULL|NULL|NULL|NULL|NULL
SELECT x FROM (VALUES (0::float8), ('-0'), ('NaN'), (1)) v(x) WHERE x = 0 OR x > 5
= x
= 0
= -0
= NaN
SELECT id, (SELECT y FROM b WHERE b.id = a.id) + (SELECT count(*) FROM b WHERE b.y = a.x) FROM a ORDER BY (SELECT count(*) FROM b WHERE b.g = a.g), id
= id|?column?
= 5|1
= 6|NULL
= 7|NULL
= 3|6
= 4|1
= 1|4
= 2|NULL

-- FILTER keeps a row from an aggregate's arguments.
SELECT g, sum(10 / (x - 1)) FILTER (WHERE x > 1), max(10 / (x - 1)) FILTER (WHERE x > 1), count(*) FILTER (WHERE x > 1) FROM a GROUP BY g
= g|sum|max|count
= NULL|NULL|NULL|0
= 3|1|1|1
= 2|2|2|1
= 1|10|10|1
SELECT g, array_agg(10 / (x - 1) ORDER BY id) FILTER (WHERE x > 1), avg(10 / (x - 1)) FILTER (WHERE x > 1) FROM a GROUP BY ROLLUP (g)
= g|array_agg|avg
= 1|{10}|10.0000000000000000
= 2|{2}|2.0000000000000000
= 3|{1}|1.00000000000000000000
= NULL|NULL|NULL
= NULL|{10,2,1}|4.3333333333333333
SELECT id, sum(10 / (x - 1)) FILTER (WHERE x > 1) OVER (ORDER BY id) FROM a
= id|sum
= 1|NULL
= 2|10
= 3|12
= 4|12
= 5|12
= 6|13
= 7|13
SELECT sum(CASE WHEN x > 1 THEN id ELSE 100 END) FILTER (WHERE x > 1), count(DISTINCT x % 2) FILTER (WHERE id > 2) FROM a
= sum|count
= 11|1

-- What a query computes beside its groups.
CREATE TABLE sales AS SELECT * FROM (VALUES (1, 'b', 'y', 10), (1, 'a', 'z', 20), (1, 'b', NULL, 30), (2, NULL, NULL, 40), (3, '', 'x', NULL)) t(g, a, b, x)
SELECT g, string_agg(DISTINCT a, ',') AS a, string_agg(DISTINCT b, '+') AS b FROM sales GROUP BY g
= g|a|b
= 1|a,b|y+z
= 2|NULL|NULL
= 3||x
SELECT g, string_agg(a, ',' ORDER BY x) AS up, string_agg(a, NULL ORDER BY x DESC) AS down, string_agg(b, ',' ORDER BY b DESC) FILTER (WHERE x <> 20) AS some FROM sales GROUP BY g
= g|up|down|some
= 1|b,a,b|bab|y
= 2|NULL|NULL|NULL
= 3|||NULL
SELECT string_agg(a, ',' ORDER BY x) AS a, string_agg(b, ',' ORDER BY b) AS b FROM sales WHERE g > 9
= a|b
= NULL|NULL
SELECT g, grouping(g), sum(sum(x)) OVER () AS total FROM sales GROUP BY ROLLUP (g)
= g|grouping|total
= NULL|1|200
= 3|0|200
= 2|0|200
= 1|0|200
SELECT g, a, rank() OVER (PARTITION BY grouping(g, a) ORDER BY sum(x)) FROM sales GROUP BY CUBE (g, a) HAVING grouping(g) = 0
= g|a|rank
= 1|a|1
= 1|b|2
= 2|NULL|2
= 3||4
= 2|NULL|1
= 1|NULL|2
= 3|NULL|3
SELECT 'all' AS k, 'all' AS other, count(*) FROM sales GROUP BY ROLLUP (k)
= k|other|count
= all|all|5
= NULL|all|5
SELECT 7 AS seven, g, count(*) FROM sales GROUP BY GROUPING SETS ((1, 2), (2), (1))
= seven|g|count
= 7|1|3
= 7|3|1
= 7|2|1
= NULL|3|1
= NULL|2|1
= NULL|1|3
= 7|NULL|5
SELECT DISTINCT ON (g) g, x, unnest(ARRAY[2, 1]) FROM sales ORDER BY g, x DESC
= g|x|unnest
= 1|30|2
= 1|30|1
= 2|40|2
= 2|40|1
= 3|NULL|2
= 3|NULL|1
SELECT DISTINCT ON (g) g, unnest(ARRAY[2, 1]) AS u FROM sales ORDER BY g, u
= g|u
= 1|1
= 2|1
= 3|1
SELECT count(*) FROM sales a LEFT JOIN sales b ON a.g = b.g WHERE a.g + 0.5 > 2
= count
= 2
SELECT count(*) FROM sales a LEFT JOIN sales b ON a.g = b.g AND a.g + 0.5 > 2 LEFT JOIN sales c ON c.g = b.g WHERE NOT b.g = 2.5
= count
= 2

-- Each bound is over ten standard deviations from the mean.
CREATE TABLE many AS SELECT g FROM generate_series(1, 20000) g
SELECT count(*) BETWEEN 4300 AND 5700 AS about_a_quarter, count(DISTINCT g) = count(*) AS once FROM many m TABLESAMPLE BERNOULLI (5 * 5)
= about_a_quarter|once
= t|t
SELECT count(*) % 2 AS odd FROM many TABLESAMPLE BERNOULLI (50) CROSS JOIN (VALUES (1), (2)) v
= odd
= 0
SELECT (SELECT count(*) FROM many TABLESAMPLE SYSTEM (100)) AS every, (SELECT count(*) FROM many TABLESAMPLE SYSTEM (0)) AS nothing
= every|nothing
= 20000|0
SELECT * FROM many TABLESAMPLE SYSTEM (100.5)
! 2202H
SELECT * FROM many TABLESAMPLE SYSTEM (NULL)
! 2202H
