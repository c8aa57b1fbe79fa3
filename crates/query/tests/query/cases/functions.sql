-- A frame of floats forgets the rows that have left it.
CREATE TABLE f AS SELECT id, v::float8 FROM (VALUES (1, '1e20'), (2, '1'), (3, '1'), (4, 'NaN'), (5, '3'), (6, '5'), (7, NULL), (8, NULL), (9, 'inf'), (10, '2'), (11, '4')) t(id, v)
SELECT id, sum(v) OVER w, avg(v) OVER w, min(v) OVER w, max(v) OVER w FROM f WINDOW w AS (ORDER BY id ROWS 1 PRECEDING)
= id|sum|avg|min|max
= 1|1e+20|1e+20|1e+20|1e+20
= 2|1e+20|5e+19|1|1e+20
= 3|2|1|1|1
= 4|NaN|NaN|1|NaN
= 5|NaN|NaN|3|NaN
= 6|8|4|3|5
= 7|5|5|5|5
= 8|NULL|NULL|NULL|NULL
= 9|Infinity|Infinity|Infinity|Infinity
= 10|Infinity|Infinity|2|Infinity
= 11|6|3|2|4
SELECT * FROM (SELECT id, stddev(v) OVER w, var_pop(v) OVER w, covar_pop(v, id) OVER w, regr_slope(v, id) OVER w, regr_count(v, id) OVER w FROM f WINDOW w AS (ORDER BY id ROWS 1 PRECEDING)) s WHERE id IN (3, 6, 8, 11)
= id|stddev|var_pop|covar_pop|regr_slope|regr_count
= 3|0|0|0|0|2
= 6|1.4142135623730951|1|0.5|2|2
= 8|NULL|NULL|NULL|NULL|0
= 11|1.4142135623730951|1|0.5|2|2
SELECT id, sum(v) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING), sum(v) FILTER (WHERE id <> 4) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING), sum(v) OVER (ORDER BY id), avg(v) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM f
= id|sum|sum|sum|avg
= 1|2|NULL|1e+20|NaN
= 2|NaN|NULL|1e+20|NaN
= 3|NaN|1e+20|1e+20|NaN
= 4|8|1e+20|NaN|NaN
= 5|5|2|NaN|Infinity
= 6|NULL|1|NaN|Infinity
= 7|Infinity|3|NaN|Infinity
= 8|Infinity|8|NaN|Infinity
= 9|6|5|NaN|Infinity
= 10|4|NULL|NaN|3
= 11|NULL|Infinity|NaN|4

-- Percentiles.
SELECT percentile_cont(0.95) WITHIN GROUP (ORDER BY v), percentile_cont(0.95) WITHIN GROUP (ORDER BY v DESC), percentile_cont(1) WITHIN GROUP (ORDER BY v), percentile_cont(NULL::float8) WITHIN GROUP (ORDER BY v) FROM generate_series(1, 7) v
= percentile_cont|percentile_cont|percentile_cont|percentile_cont
= 6.699999999999999|1.3000000000000007|7|NULL
SELECT percentile_cont(1/3.0) WITHIN GROUP (ORDER BY v) FROM (VALUES (0), (3000000)) t(v)
= percentile_cont
= 1000000
SELECT id / 3, percentile_cont(0.25) WITHIN GROUP (ORDER BY v) FROM f GROUP BY 1
= ?column?|percentile_cont
= 0|2.5e+19
= 1|2
= 2|5
= 3|3
SELECT percentile_cont(1.5) WITHIN GROUP (ORDER BY v) FROM f
! 22003

-- NaN, the infinities and the two zeros.
CREATE TABLE e AS SELECT k, v::float8, v::real AS r FROM (VALUES (1, 'NaN'), (1, '1'), (2, '1'), (2, 'NaN'), (3, '-inf'), (4, 'inf'), (5, 'NaN'), (6, NULL)) t(k, v)
SELECT k, max(v), min(v), max(r), min(r), sum(v), avg(v) FROM e GROUP BY k
= k|max|min|max|min|sum|avg
= 3|-Infinity|-Infinity|-Infinity|-Infinity|-Infinity|-Infinity
= 5|NaN|NaN|NaN|NaN|NaN|NaN
= 4|Infinity|Infinity|Infinity|Infinity|Infinity|Infinity
= 6|NULL|NULL|NULL|NULL|NULL|NULL
= 2|NaN|1|NaN|1|NaN|NaN
= 1|NaN|1|NaN|1|NaN|NaN
SELECT k, max(v) FROM e WHERE k IN (1, 3, 4) GROUP BY k ORDER BY 2 DESC LIMIT 2
= k|max
= 1|NaN
= 4|Infinity
SELECT max(v), min(v), max(r), min(r) FROM e
= max|min|max|min
= NaN|-Infinity|NaN|-Infinity
SELECT k, v - v > 0, -v > 0, r * 0 > 0, 'inf'::float8 - 'inf'::float8 = 'NaN', '-NaN'::float8 > 0 FROM e
= k|?column?|?column?|?column?|?column?|?column?
= 1|t|t|t|t|t
= 1|f|f|f|t|t
= 2|f|f|f|t|t
= 2|t|t|t|t|t
= 3|t|t|t|t|t
= 4|t|f|t|t|t
= 5|t|t|t|t|t
= 6|NULL|NULL|NULL|t|t
SELECT sum(v) > 0, avg(v) > 0, stddev(v) > 0 FROM e WHERE k IN (3, 4)
= ?column?|?column?|?column?
= t|t|t
SELECT sum(v) FROM (VALUES (1e308::float8), (1e308)) t(v)
! 22003
SELECT k, avg(v) FROM (VALUES (1, 1e308::float8), (1, 1e308)) t(k, v) GROUP BY k
! 22003
SELECT sum(DISTINCT v) FROM (VALUES (1e308::float8), (1.1e308)) t(v)
! 22003
SELECT sum(DISTINCT v), avg(DISTINCT v), sum(v) FROM f WHERE id IN (2, 3, 5, 7)
= sum|avg|sum
= 4|2|5
CREATE TABLE z AS SELECT id, v::float8, v::real AS r FROM (VALUES (1, '0'), (2, '-0'), (3, '0'), (4, '1')) t(id, v)
SELECT id, v IN (0, 5, 6, 7, 8), v NOT IN ('-0', 5, 6, 7, 8), r IN ('0', '5', '6', '7'), v IN (SELECT v FROM z WHERE id = 1) FROM z
= id|?column?|?column?|?column?|?column?
= 1|t|f|t|t
= 2|t|f|t|t
= 3|t|f|t|t
= 4|f|t|f|f
SELECT id FROM z WHERE v IN (0, 5, 6, 7, 8)
= id
= 1
= 2
= 3
SELECT id FROM z WHERE v IN (SELECT v FROM z WHERE id = 1)
= id
= 1
= 2
= 3
SELECT id FROM z WHERE v = 0 OR v = 5 OR v = 6 OR v = 7 OR v = 8
= id
= 1
= 2
= 3
SELECT id, v FROM z ORDER BY v, id
= id|v
= 1|0
= 2|-0
= 3|0
= 4|1
SELECT DISTINCT ON (v) id FROM z ORDER BY v, id
= id
= 1
= 4
SELECT array_agg(id ORDER BY r, id) FROM z
= array_agg
= {1,2,3,4}
SELECT id, rank() OVER (ORDER BY v), count(*) OVER (PARTITION BY r), count(*) OVER (ORDER BY r RANGE 1 PRECEDING) FROM z
= id|rank|count|count
= 1|1|3|3
= 2|1|3|3
= 3|1|3|3
= 4|4|1|4

-- Regular expressions.
SELECT regexp_replace('price X', 'X', '$5'), regexp_replace('ab', '(a)', '<\&>'), regexp_replace('ab', 'a', '\\'), regexp_replace('ab', '(a)(x)?', '\1x\2\3\0\q\'), regexp_replace('abc', 'b*', 'X', 'g'), regexp_replace('aA', 'a', '', 'gi'), regexp_count('abc', 'b*')
= regexp_replace|regexp_replace|regexp_replace|regexp_replace|regexp_replace|regexp_replace|regexp_count
= price $5|<a>b|\b|ax\0\q\b|XaXXcX||4
SELECT E'a\nb' ~ 'a.b', E'a\nb' ~* 'A.B', E'a\nb' !~ 'a.b', E'a\nb' ~ '(?n)a.b', regexp_like(E'a\nb', 'a.b'), regexp_like(E'a\nb', 'a[^x]b', 'n'), regexp_like(E'a\nb', '^b', 'n'), regexp_count(E'a\nb', '.'), regexp_replace(E'a\nb', 'a.b', 'x'), 'a b' ~ 'a\y', 'a b' ~ 'a\b'
= ?column?|?column?|?column?|?column?|regexp_like|regexp_like|regexp_like|regexp_count|regexp_replace|?column?|?column?
= t|t|f|f|t|f|t|3|x|t|f
SELECT t ~ p, t ~ '.*', t ~ '^a.b$', t ~* 'A' FROM (VALUES (E'a\nb', 'a.b'), (NULL, 'a'), ('a', NULL)) v(t, p)
= ?column?|?column?|?column?|?column?
= t|t|t|t
= NULL|NULL|NULL|NULL
= NULL|t|f|t
SELECT regexp_replace('a', '(', '')
! 2201B
SELECT regexp_like('a', 'a', 'z')
! 22023

-- The offsets of RANGE are neither rounded nor cut short.
SELECT count(*) OVER (ORDER BY d RANGE BETWEEN interval '7 days' PRECEDING AND interval '1 second' PRECEDING) FROM (VALUES (date '2024-01-01')) t(d)
= count
= 0
SELECT v, count(*) OVER (ORDER BY v RANGE BETWEEN 0.745 PRECEDING AND CURRENT ROW), count(*) OVER (ORDER BY v RANGE 0.75 PRECEDING), count(*) OVER (ORDER BY v DESC RANGE 1000 PRECEDING) FROM (VALUES (1.50), (2.25)) t(v)
= v|count|count|count
= 1.50|1|1|2
= 2.25|1|2|1
SELECT v, count(*) OVER (ORDER BY v RANGE BETWEEN 5 PRECEDING AND 5 FOLLOWING), count(*) OVER (ORDER BY v DESC RANGE 3000000000 PRECEDING) FROM (VALUES (2147483647), (2147483640), (-2147483648), (0), (NULL)) t(v)
= v|count|count
= -2147483648|1|2
= 0|1|3
= 2147483640|1|2
= 2147483647|1|1
= NULL|1|1
SELECT v, count(*) OVER (ORDER BY v RANGE BETWEEN 5 PRECEDING AND 5 FOLLOWING) FROM (VALUES (9223372036854775807), (0), (NULL)) t(v)
= v|count
= 0|1
= 9223372036854775807|1
= NULL|1
SELECT k, count(*) OVER (ORDER BY v RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM e
= k|count
= 3|1
= 2|2
= 1|2
= 4|1
= 1|3
= 2|3
= 5|3
= 6|1
SELECT count(*) OVER (ORDER BY id RANGE 0.5 PRECEDING) FROM z
! 0A000
SELECT count(*) OVER (ORDER BY id RANGE -1 PRECEDING) FROM z
! 22013

-- Counts of window functions, padding, and characters.
SELECT id, lag(id, NULL) OVER w, lead(id, NULL, 0) OVER w, nth_value(id, NULL) OVER w, ntile(NULL) OVER w, lag(id, -1, 9) OVER w FROM z WINDOW w AS (ORDER BY id)
= id|lag|lead|nth_value|ntile|lag
= 1|NULL|NULL|NULL|NULL|2
= 2|NULL|NULL|NULL|NULL|3
= 3|NULL|NULL|NULL|NULL|4
= 4|NULL|NULL|NULL|NULL|9
SELECT nth_value(id, -1) OVER (ORDER BY id) FROM z
! 22016
SELECT nth_value(id, 0) OVER (ORDER BY id) FROM z
! 22016
SELECT ntile(0) OVER (ORDER BY id) FROM z
! 22014
SELECT concat('a'::char(4), 'x'), concat_ws('-', 'a'::char(2), 'x'), concat_ws('-'::char(2), 'a', 'x'), octet_length('a'::char(4)), octet_length('é'::char(4)), length('a'::char(4)), chr(233)
= concat|concat_ws|concat_ws|octet_length|octet_length|length|chr
= a   x|a -x|a-x|4|5|1|é
SELECT chr(0)
! 54000
SELECT chr(55296)
! 54000
SELECT chr(-1)
! 22023
SELECT count(*) FROM z a JOIN z b ON a.v = b.v WHERE a.id = 1
= count
= 3

-- The longest match is taken, whichever branch gives it.
SELECT regexp_replace('Mrs Lee, Mr Ng', 'Mr|Mrs', 'X', 'g') AS a, substring('Street' FROM 'St|Street') AS b, regexp_match('abcd', '(a|ab)(c|bcd)?') AS c, substring('ab' FROM '(?:a?(?:ab)?)') AS d
= a|b|c|d
= X Lee, X Ng|Street|{a,bcd}|ab
SELECT regexp_split_to_array('a, b,c', ',|, ') AS a, regexp_count('aaaa', 'a|aa') AS b, regexp_substr('x+123', '\+?(?:\d|\d\d)') AS c, regexp_instr('xéé', 'é|éé', 1, 1, 1) AS d
= a|b|c|d
= {a,b,c}|2|+12|4
SELECT regexp_matches('12-345 6-7', '(\d+)-(\d|\d+)', 'g')
= regexp_matches
= {12,345}
= {6,7}
SELECT substring('<a><b>' FROM '<.*?>') AS a, regexp_replace('a b', '\m(a|b)', '[\1]', 'g') AS b, regexp_match('foobar', '^(.*)(bar|r)$') IS NULL AS c, regexp_match('aaa', '(a*)(a*)') AS d, regexp_replace('abc', 'x*|b', '-', 'g') AS e
= a|b|c|d|e
= <a>|[a] [b]|f|{aaa,""}|-a--c-

-- A pattern sees the padding of char(n).
CREATE TABLE padded AS SELECT 'ab'::char(4) AS c
SELECT c LIKE 'ab' AS a, c LIKE 'ab%' AS b, c LIKE 'ab__' AS c, c ILIKE '%B' AS d, c LIKE 'ab %' AS e, c ~ '^ab$' AS f, c !~* 'B +$' AS g, c SIMILAR TO 'ab *' AS h, c::text LIKE 'ab' AS i FROM padded
= a|b|c|d|e|f|g|h|i
= f|t|t|f|t|f|f|t|t

-- Intervals of one length are one key.
CREATE TABLE spans AS SELECT * FROM (VALUES (interval '1 day'), ('24 hours'), ('1 mon'), ('30 days'), ('2 hours'), (NULL)) t(i)
SELECT justify_interval(i) AS i, count(*) FROM spans GROUP BY spans.i
= i|count
= NULL|1
= 02:00:00|1
= 1 day|2
= 1 mon|2
SELECT justify_interval(i) AS i, count(*) FROM spans GROUP BY ROLLUP (spans.i)
= i|count
= NULL|6
= NULL|1
= 02:00:00|1
= 1 day|2
= 1 mon|2
SELECT count(DISTINCT i) AS a, (SELECT count(*) FROM (SELECT DISTINCT i FROM spans) d) AS b, (SELECT count(*) FROM (SELECT i FROM spans UNION SELECT '720 hours') u) AS c FROM spans
= a|b|c
= 3|4|4
SELECT i, count(*) OVER (PARTITION BY i) AS peers, rank() OVER (ORDER BY i) FROM spans
= i|peers|rank
= 02:00:00|1|1
= 1 day|2|2
= 24:00:00|2|2
= 1 mon|2|4
= 30 days|2|4
= NULL|1|6
SELECT count(*) FROM (SELECT i FROM spans EXCEPT SELECT interval '1440 minutes') e
= count
= 3
SELECT count(*) FROM (SELECT i FROM spans INTERSECT ALL SELECT interval '1440 minutes') e
= count
= 1
SELECT count(*) FROM (SELECT DISTINCT ON (i) i FROM spans ORDER BY i) d
= count
= 4
SELECT i, count(*) FROM spans WHERE i < '3 hours' GROUP BY 1 HAVING i > '1 hour' ORDER BY 1
= i|count
= 02:00:00|1
