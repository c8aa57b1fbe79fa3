-- The shapes that DataFusion cannot turn into joins.
CREATE TABLE c AS SELECT * FROM (VALUES (1, 10, 0.5::float8), (2, 20, '-0'), (2, 20, 0), (3, NULL, NULL), (NULL, 5, 2)) v(id, cap, f)
CREATE TABLE s AS SELECT * FROM (VALUES (1, 4), (1, 12), (1, 7), (2, 30), (2, NULL), (NULL, 1), (9, 9)) v(id, n)
SELECT c.id, t.n FROM c, LATERAL (SELECT n FROM s WHERE s.id = c.id ORDER BY n DESC LIMIT 2) t
= id|n
= 1|12
= 1|7
= 2|NULL
= 2|30
= 2|NULL
= 2|30
SELECT c.id, t.* FROM c LEFT JOIN LATERAL (SELECT n + cap AS m FROM s WHERE s.id <= c.id ORDER BY n OFFSET 1 LIMIT 2) t ON t.m > 18
= id|m
= 1|22
= 2|27
= 2|32
= 2|27
= 2|32
= 3|NULL
= NULL|NULL
SELECT c.id, t.* FROM c LEFT JOIN LATERAL (SELECT count(*), sum(n * cap), max(n) FROM s WHERE n < cap) t ON true
= id|count|sum|max
= 1|4|210|9
= 2|5|660|12
= 2|5|660|12
= 3|0|NULL|NULL
= NULL|2|25|4
SELECT c.id, t.* FROM c, LATERAL (SELECT s.id sid, count(*) FROM s WHERE n < cap GROUP BY 1 HAVING count(*) >= c.id) t
= id|sid|count
= 1|NULL|1
= 1|9|1
= 1|1|2
= 2|1|3
= 2|1|3
SELECT c.id, t.* FROM c, LATERAL (SELECT n, rank() OVER (ORDER BY n DESC), sum(n) OVER () FROM s WHERE s.id = c.id) t
= id|n|rank|sum
= 1|12|1|23
= 1|7|2|23
= 1|4|3|23
= 2|NULL|1|30
= 2|30|2|30
= 2|NULL|1|30
= 2|30|2|30
SELECT id, k, v FROM c, LATERAL (VALUES ('id', id), ('cap', cap)) u(k, v)
= id|k|v
= 1|id|1
= 1|cap|10
= 2|id|2
= 2|cap|20
= 2|id|2
= 2|cap|20
= 3|id|3
= 3|cap|NULL
= NULL|id|NULL
= NULL|cap|5
SELECT id, b, d FROM c, LATERAL (SELECT cap + 1 AS b) x, LATERAL (SELECT b * 2 AS d WHERE b > 6) y
= id|b|d
= 1|11|22
= 2|21|42
= 2|21|42
SELECT c.id, t.* FROM c, LATERAL (SELECT DISTINCT ON (s.id) s.id sid, n FROM s WHERE n < cap ORDER BY s.id, n DESC) t
= id|sid|n
= 1|1|7
= 1|9|9
= 1|NULL|1
= 2|1|12
= 2|9|9
= 2|NULL|1
= 2|1|12
= 2|9|9
= 2|NULL|1
= NULL|1|4
= NULL|NULL|1
SELECT c.id, t.* FROM c, LATERAL (SELECT n FROM s WHERE s.id = c.id UNION SELECT cap UNION ALL SELECT 0) t
= id|n
= 1|4
= 1|7
= 1|10
= 1|12
= 1|0
= 2|20
= 2|30
= 2|NULL
= 2|0
= 2|20
= 2|30
= 2|NULL
= 2|0
= 3|NULL
= 3|0
= NULL|5
= NULL|0
SELECT c.id, t.* FROM c, LATERAL (SELECT a.n, b.n m FROM (SELECT n FROM s WHERE s.id = c.id) a FULL JOIN (SELECT n FROM s WHERE n < cap) b ON a.n = b.n) t
= id|n|m
= 1|4|4
= 1|7|7
= 1|NULL|1
= 1|NULL|9
= 1|12|NULL
= 2|NULL|4
= 2|NULL|12
= 2|NULL|7
= 2|NULL|1
= 2|NULL|9
= 2|NULL|NULL
= 2|30|NULL
= 2|NULL|4
= 2|NULL|12
= 2|NULL|7
= 2|NULL|1
= 2|NULL|9
= 2|NULL|NULL
= 2|30|NULL
= NULL|NULL|4
= NULL|NULL|1
SELECT c.id, t.* FROM c, LATERAL (SELECT a.n, u.m FROM s a, LATERAL (SELECT n m FROM s WHERE n > a.n AND n < c.cap ORDER BY n LIMIT 1) u WHERE a.id = c.id) t
= id|n|m
= 1|4|7
= 1|7|9
SELECT o.id, t.n FROM (SELECT * FROM c ORDER BY id LIMIT 2) o, LATERAL (SELECT n FROM s WHERE s.id = o.id ORDER BY n LIMIT 2) t
= id|n
= 1|4
= 1|7
= 2|30
= 2|NULL
SELECT id, (SELECT sum(n) FROM s WHERE s.id <= c.id), (SELECT count(*) FROM s WHERE n > f), (SELECT count(*) FROM s WHERE s.id IS NOT DISTINCT FROM c.id OR n = cap) FROM c
= id|sum|count|count
= 1|23|6|3
= 2|53|6|2
= 2|53|6|2
= 3|53|0|0
= NULL|NULL|5|1
SELECT id, (SELECT n FROM s WHERE s.id = c.id ORDER BY n LIMIT 1 OFFSET 1), (SELECT n FROM s WHERE n < cap ORDER BY n DESC LIMIT 1), (SELECT cap + 1) FROM c
= id|n|n|?column?
= 1|7|9|11
= 2|NULL|12|21
= 2|NULL|12|21
= 3|NULL|NULL|NULL
= NULL|NULL|4|6
SELECT id, (SELECT avg(n)::float8 FROM (SELECT n FROM s WHERE s.id = c.id ORDER BY n LIMIT 2) t), (SELECT max(v) FROM (VALUES (id), (cap)) u(v)) FROM c
= id|avg|max
= 1|5.5|10
= 2|30|20
= 2|30|20
= 3|NULL|3
= NULL|NULL|5
SELECT id, (SELECT sum(k) FROM (SELECT count(*) k FROM s WHERE s.id = c.id + 1) q) FROM c
= id|sum
= 1|2
= 2|0
= 2|0
= 3|0
= NULL|0
SELECT id, (SELECT string_agg(n::text, ',') FROM (SELECT n FROM s WHERE s.id = c.id ORDER BY n DESC) q), (SELECT jsonb_agg(s ORDER BY n) FROM s WHERE s.id = c.id) FROM c
= id|string_agg|jsonb_agg
= 1|12,7,4|[{"n": 4, "id": 1}, {"n": 7, "id": 1}, {"n": 12, "id": 1}]
= 2|30|[{"n": 30, "id": 2}, {"n": null, "id": 2}]
= 2|30|[{"n": 30, "id": 2}, {"n": null, "id": 2}]
= 3|NULL|NULL
= NULL|NULL|NULL
SELECT id, (SELECT v FROM (VALUES (id), (cap)) u(v)) FROM c
! 21000
SELECT id, (SELECT n FROM s WHERE n > cap) FROM c
! 21000
SELECT id, n FROM s a WHERE n IN (SELECT n FROM s b WHERE b.id = a.id ORDER BY n LIMIT 2)
= id|n
= 1|4
= 1|7
= 2|30
= 9|9
SELECT id, n, n NOT IN (SELECT n FROM s b WHERE b.id = a.id ORDER BY n DESC LIMIT 1 OFFSET 0) FROM s a
= id|n|?column?
= 1|4|t
= 1|12|f
= 1|7|t
= 2|30|NULL
= 2|NULL|NULL
= NULL|1|t
= 9|9|f
SELECT id, n FROM s a WHERE 2 > (SELECT count(*) FROM s b WHERE b.id = a.id AND b.n > a.n)
= id|n
= 1|12
= 1|7
= 2|30
= 2|NULL
= NULL|1
= 9|9
SELECT id FROM c WHERE EXISTS (SELECT FROM s a WHERE a.id = c.id AND NOT EXISTS (SELECT FROM s b WHERE b.n > a.n AND b.n < c.cap))
= id
= 1
= 2
= 2
SELECT id FROM c WHERE NOT EXISTS (SELECT n FROM s WHERE s.id = c.id EXCEPT SELECT n FROM s WHERE n < cap + 3)
= id
= 1
= 3
= NULL
SELECT id FROM c WHERE EXISTS (SELECT FROM s a LEFT JOIN s b ON b.n = c.cap + 2 WHERE a.id = c.id AND b.n IS NULL)
= id
= 2
= 2
SELECT id, (SELECT (SELECT max(n) FROM s WHERE n < c.cap)) FROM c
= id|max
= 1|9
= 2|12
= 2|12
= 3|NULL
= NULL|4
SELECT id, sum(cap), (SELECT count(*) FROM s WHERE s.id < c.id) FROM c GROUP BY id HAVING (SELECT min(n) FROM s WHERE s.id >= c.id) < 9
= id|sum|count
= 1|10|0
SELECT sum((SELECT count(*) FROM s WHERE n < cap)) FROM c
= sum
= 16
-- Other clauses.
SELECT id FROM c ORDER BY id FETCH FIRST 2 ROWS WITH TIES
= id
= 1
= 2
= 2
SELECT cap FROM c ORDER BY id DESC NULLS LAST OFFSET 1 FETCH FIRST ROW WITH TIES
= cap
= 20
= 20
SELECT id FROM c FETCH FIRST 2 ROWS WITH TIES
! 42601
TABLE s EXCEPT (TABLE s ORDER BY n LIMIT 5)
= id|n
= 2|30
= 2|NULL
SELECT n, lag(n, 1, n) OVER w, lead(n, 2, -id) OVER w FROM s WINDOW w AS (ORDER BY n)
= n|lag|lead
= 1|1|7
= 4|1|9
= 7|4|12
= 9|7|30
= 12|9|NULL
= 30|12|-2
= NULL|30|-2
SELECT c.id, s.n FROM c LEFT JOIN s ON s.id = c.id AND s.n = (SELECT max(n) FROM s WHERE s.id = c.id)
= id|n
= 1|12
= 2|30
= 2|30
= 3|NULL
= NULL|NULL
SELECT c.id, s.n FROM c LEFT JOIN s ON s.id = c.id AND s.n NOT IN (SELECT cap + 2 FROM c WHERE cap > 0)
= id|n
= 1|4
= 2|30
= 2|30
= 3|NULL
= NULL|NULL
SELECT id, sum((SELECT count(*) FROM s WHERE s.id = c.id)) OVER () FROM c
= id|sum
= 1|7
= 2|7
= 2|7
= 3|7
= NULL|7
SELECT n FROM s ORDER BY n LIMIT (SELECT count(*) / 2 FROM c) OFFSET (SELECT min(id) FROM c)
= n
= 4
= 7
SELECT n FROM s LIMIT (SELECT -1)
! 2201W
SELECT c.id, t.n FROM c, LATERAL (SELECT n FROM s WHERE s.id = c.id ORDER BY n LIMIT (SELECT c.id)) t
= id|n
= 1|4
= 2|30
= 2|NULL
= 2|30
= 2|NULL
SELECT a.id, b.cap, t.n FROM c a, c b LEFT JOIN LATERAL (SELECT n FROM s WHERE n < b.cap ORDER BY n DESC LIMIT 2) t ON true WHERE a.id = b.id AND b.cap < 20 AND t.n > 4
= id|cap|n
= 1|10|9
= 1|10|7
SELECT c.id, t.n FROM c LEFT JOIN LATERAL (SELECT n FROM s WHERE s.id = c.id ORDER BY n LIMIT 2) t ON true WHERE c.id > 1 AND t.n IS NULL
= id|n
= 2|NULL
= 2|NULL
= 3|NULL
SELECT j, (SELECT count(*) FROM s WHERE to_jsonb(s.id) = j), (SELECT count(*) FROM s WHERE n * interval '1 day' < i) FROM (SELECT to_jsonb(id) j, cap * interval '1 day' i FROM c) o
= j|count|count
= 1|3|4
= 2|2|5
= 2|2|5
= 3|0|0
= NULL|0|2
-- A key that was unique before a join does not fix its group after it.
SELECT d, k FROM (SELECT d, s.id k, count(*) FROM (SELECT id d FROM c GROUP BY 1) a JOIN s ON s.n > a.d GROUP BY 1, 2) x ORDER BY d, k DESC
= d|k
= 1|9
= 1|2
= 1|1
= 2|9
= 2|2
= 2|1
= 3|9
= 3|2
= 3|1
SELECT count(*) FROM (SELECT DISTINCT d, k FROM (SELECT d, s.id k, n, count(*) FROM (SELECT DISTINCT id d FROM c) a JOIN s ON s.n > a.d GROUP BY 1, 2, 3) x) y
= count
= 9
SELECT id, (SELECT count(*) FROM (SELECT k FROM (SELECT DISTINCT s.id k, n + cap m FROM s WHERE n < cap) x GROUP BY k) y) FROM c
= id|count
= 1|3
= 2|3
= 2|3
= 3|0
= NULL|2
SELECT id, (WITH RECURSIVE r(k) AS (SELECT c.id UNION ALL SELECT k * 2 FROM r WHERE k < c.cap) SELECT max(k) FROM r) FROM c
= id|max
= 1|16
= 2|32
= 2|32
= 3|3
= NULL|NULL
SELECT id, (WITH RECURSIVE r(k) AS (SELECT 1 UNION ALL SELECT k + 4 FROM r WHERE k < coalesce(c.cap, 2)) SELECT count(*) FROM r) FROM c
= id|count
= 1|4
= 2|6
= 2|6
= 3|2
= NULL|2
SELECT c.id, t.k FROM c, LATERAL (WITH RECURSIVE r(k) AS (SELECT coalesce(c.id, 9) UNION SELECT n FROM s JOIN r ON s.id = r.k) SELECT k FROM r) t
= id|k
= 1|1
= 1|4
= 1|12
= 1|7
= 2|2
= 2|30
= 2|NULL
= 2|2
= 2|30
= 2|NULL
= 3|3
= NULL|9
SELECT id FROM c WHERE EXISTS (WITH RECURSIVE r(k) AS (SELECT c.id UNION ALL SELECT k + 3 FROM r WHERE k < 9) SELECT FROM r JOIN s ON n = k)
= id
= 1
= 3
