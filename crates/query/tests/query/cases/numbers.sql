-- Constants and exact arithmetic.
SELECT 0.1 + 0.2, 0.1 + 0.2 = 0.3, 19.99 * 3, 1 - 0.005, 1e3, 1.5e-3, .5, 5., -0.0, 0.000
= ?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?
= 0.3|t|59.97|0.995|1000|0.0015|0.5|5|0.0|0.000
SELECT pg_typeof(1), pg_typeof(2147483648), pg_typeof(-2147483648), pg_typeof(9223372036854775808), pg_typeof(1.0), pg_typeof(1 + 1::int8), pg_typeof(1::real * 2), pg_typeof(1::real * 2::real), pg_typeof(1.5 * 2::float8)
= pg_typeof|pg_typeof|pg_typeof|pg_typeof|pg_typeof|pg_typeof|pg_typeof|pg_typeof|pg_typeof
= integer|bigint|integer|numeric|numeric|bigint|double precision|real|double precision
SELECT 7 / 2, -7 / 2, 7 % 3, -7 % 3, 7.5 % 2, -7.5 % 0.4, mod(7, 4), div(7.5, 2), (-2147483648) % -1
= ?column?|?column?|?column?|?column?|?column?|?column?|mod|div|?column?
= 3|-3|1|-1|1.5|-0.3|3|3|0
SELECT 1234567890123456789.12 * 1234567890123456789.12, 99999999999999999999999999999999999.99 + 0.0001
= ?column?|?column?
= 1524157875323883675315348292379820150.3744|99999999999999999999999999999999999.9901
SELECT 2 ^ 3, 2 ^ 0.5::float8, 16777217::float, sqrt(2::float8), ln(10::float8), log(1000::float8), abs(-1.50), sign(-2.5), -(1.50), @ -3
= ?column?|?column?|float8|sqrt|ln|log|abs|sign|?column?|?column?
= 8|1.4142135623730951|16777217|1.4142135623730951|2.302585092994046|3|1.50|-1|-1.50|3

-- Quotients.
SELECT 1 / 3.0, 2::numeric / 3, 100::numeric(12,2) / 7::numeric(12,2), 10 / 4.0, 1 / 30000.0, 123456789012.34 / 7, -2 / 3.0, 0 / 3.0
= ?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?
= 0.33333333333333333333|0.66666666666666666667|14.2857142857142857|2.5000000000000000|0.000033333333333333333333|17636684144.62000000|-0.66666666666666666667|0.00000000000000000000
SELECT 9999 / 9998.0, 10000 / 9999.0, 0.00001234 / 0.07, 1e20 / 3, 1.00000000000000000000000001 / 3, 5 / 0.0000003
= ?column?|?column?|?column?|?column?|?column?|?column?
= 1.0001000200040008|1.0001000100010001|0.00017628571428571429|33333333333333333333|0.33333333333333333333333334|16666666.666666666667
SELECT (1 / 3.0) * 3, (1 / 3.0) + 1, (1 / 3.0) / 7, (2 / 3.0) > 0.6666, round(2 / 3.0, 4), round(2 / 3.0, 16), (10 / 3.0) * (10 / 7.0), 100.00 * 5.5 / 17.25
= ?column?|?column?|?column?|?column?|round|round|?column?|?column?
= 0.99999999999999999999|1.33333333333333333333|0.04761904761904761905|t|0.6667|0.6666666666666667|4.76190476190476195238095238095238|31.8840579710144928
SELECT n, n * n * 7919.37 / (n + 13), (n * 104729) / (n * n + 0.7), avg(n * 1.01) OVER (ORDER BY n) FROM generate_series(-7, 12000, 997) n
= n|?column?|?column?|avg
= -7|64674.855000000000|-14750.563380281690|-7.0700000000000000
= 990|7738558.860418743769|105.7867931325832131|496.4150000000000000
= 1987|15633505.566765000000|52.7070867799831400|999.9000000000000000
= 2984|23528894.841081081081|35.0968471068449767|1503.3850000000000000
= 3981|31424395.256026539810|26.3072080819558781|2006.8700000000000000
= 4978|39319940.207389300741|21.0383682285278302|2510.3550000000000000
= 5975|47215507.449273547094|17.5278657651089852|3013.8400000000000000
= 6972|55111087.436804581246|15.0213709827639447|3517.3250000000000000
= 7969|63006675.393957654723|13.1420503006145424|4020.8100000000000000
= 8966|70902268.665967256933|11.6806824769191788|4524.2950000000000000
= 9963|78797865.659335404972|10.5117935623247802|5027.7800000000000000
= 10960|86693465.359701084480|9.5555656377462842|5531.2650000000000000
= 11957|94589067.090654135338|8.7588023322934220|6034.7500000000000000

-- Columns.
CREATE TABLE m AS SELECT id, g, a::numeric(12,2), b::numeric(38,10), i::int, l::bigint, f::float8, n::numeric FROM (VALUES (1, 'x', 10.05, 1234567890123456789.0123456789, 1, 9223372036854775807, 1.5, 1.25), (2, 'x', 1.15, -0.0000000001, 2, 10, 2.5, 17.685), (3, 'y', -2.50, 3, 2, -4, -0.5, 20), (4, 'y', NULL, NULL, NULL, NULL, NULL, NULL), (5, 'z', NULL, NULL, NULL, NULL, NULL, NULL), (6, 'x', 1.15, 3, 2147483647, 10, 1e308, 0.001)) v(id, g, a, b, i, l, f, n)
SELECT id, a * 1.1, round(a * 1.1, 2), a + b, a - i, a * (1 - a) * (1 + a), a * n, n - a, a / i, b / a, a % 1, l * 1.0, b * b FROM m
= id|?column?|round|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?
= 1|11.055|11.06|1234567890123456799.0623456789|9.05|-1005.025125|12.5625|-8.80|10.0500000000000000|122842576131687242.6877955899|0.05|9223372036854775807.0|1524157875323883675049535156253619878.75019051998750190521
= 2|1.265|1.27|1.1499999999|-0.85|-0.370875|20.33775|16.535|0.57500000000000000000|-0.0000000000869565217391304348|0.15|10.0|0.00000000000000000001
= 3|-2.750|-2.75|0.5000000000|-4.50|13.125000|-50.00|22.50|-1.25000000000000000000|-1.2000000000000000|-0.50|-4.0|9.00000000000000000000
= 4|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
= 5|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
= 6|1.265|1.27|4.1500000000|-2147483645.85|-0.370875|0.00115|-1.149|0.0000000005355104806532666463|2.6086956521739130|0.15|10.0|9.00000000000000000000
SELECT sum(a), sum(b), sum(i), sum(l), sum(n), avg(a), avg(b), avg(i), avg(l), avg(n), min(a), max(n), count(a), count(*) FROM m
= sum|sum|sum|sum|sum|avg|avg|avg|avg|avg|min|max|count|count
= 9.85|1234567890123456795.0123456788|2147483652|9223372036854775823|38.936|2.4625000000000000|308641972530864198.7530864197|536870913.00000000|2305843009213693956|9.7340000000000000|-2.50|20|4|6
SELECT g, sum(a), sum(l), avg(a), avg(i), sum(a / 3), avg(a / 3), sum(a) - sum(i), sum(a * a * a) FROM m GROUP BY g
= g|sum|sum|avg|avg|sum|avg|?column?|sum
= z|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
= y|-2.50|-4|-2.5000000000000000|2.0000000000000000|-0.83333333333333333333|-0.83333333333333333333|-4.50|-15.625000
= x|12.35|9223372036854775827|4.1166666666666667|715827883.33333333|4.11666666666666666666|1.37222222222222222222|-2147483637.65|1018.116875
SELECT g, sum(DISTINCT a), avg(DISTINCT a), avg(DISTINCT i), count(DISTINCT l), sum(DISTINCT n) FROM m GROUP BY g
= g|sum|avg|avg|count|sum
= x|11.20|5.6000000000000000|715827883.33333333|2|18.936
= y|-2.50|-2.5000000000000000|2.0000000000000000|1|20
= z|NULL|NULL|NULL|0|NULL
SELECT g, sum(DISTINCT a), sum(i), sum(l), max(a) FROM m GROUP BY g
= g|sum|sum|sum|max
= x|11.20|2147483650|9223372036854775827|10.05
= y|-2.50|2|-4|-2.50
= z|NULL|NULL|NULL|NULL
SELECT avg(DISTINCT a), sum(a) FILTER (WHERE i = 2), avg(a) FILTER (WHERE i > 5), avg(a) FILTER (WHERE false) FROM m
= avg|sum|avg|avg
= 2.9000000000000000|-1.35|1.15000000000000000000|NULL
SELECT sum(a), avg(a), count(a), sum(f) FROM m WHERE id > 10
= sum|avg|count|sum
= NULL|NULL|0|NULL
SELECT id, sum(a) OVER w, avg(a) OVER w, sum(l) OVER (ORDER BY id), avg(i) OVER (PARTITION BY g), sum(n) OVER w FROM m WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)
= id|sum|avg|sum|avg|sum
= 1|10.05|10.0500000000000000|9223372036854775807|715827883.33333333|1.25
= 2|11.20|5.6000000000000000|9223372036854775817|715827883.33333333|18.935
= 3|-1.35|-0.67500000000000000000|9223372036854775813|2.0000000000000000|37.685
= 4|-2.50|-2.5000000000000000|9223372036854775813|2.0000000000000000|20
= 5|NULL|NULL|9223372036854775813|NULL|NULL
= 6|1.15|1.15000000000000000000|9223372036854775823|715827883.33333333|0.001
SELECT g, round(100.0 * sum(a) / sum(sum(a)) OVER (), 2) AS share FROM m GROUP BY g
= g|share
= z|NULL
= y|-25.38
= x|125.38
SELECT id, CASE WHEN i = 1 THEN a / 3 ELSE a END, coalesce(a, n, 0), greatest(a, n), nullif(a, 1.15) FROM m
= id|a|coalesce|greatest|nullif
= 1|3.3500000000000000|10.05|10.05|10.05
= 2|1.15|1.15|17.685|NULL
= 3|-2.50|-2.50|20|-2.50
= 4|NULL|0|NULL|NULL
= 5|NULL|0|NULL|NULL
= 6|1.15|1.15|1.15|NULL
SELECT a / 2 AS half FROM m UNION SELECT 0.575 UNION SELECT i FROM m ORDER BY half
= half
= -1.25000000000000000000
= 0.57500000000000000000
= 1
= 2
= 5.0250000000000000
= 2147483647
= NULL
SELECT x.id, y.id FROM m x JOIN m y ON x.a / 1 = y.a AND x.id < y.id
= id|id
= 2|6
SELECT x.id, y.id FROM m x JOIN m y ON x.b = y.i + 1
! 22003
SELECT id FROM m WHERE a > (SELECT avg(a) FROM m)
= id
= 1
SELECT id, a < 1.151, a <= 1.149, a > 1.149, a >= 1.151, a = 1.151, a = 1.150, a <> 1.151, i < 1.5, i > 1.5, 1.5 >= i, i < 1e20, a IN (1.15, 10.051, NULL), i IN (1, 2.5, 3000000000), a = '1.15' FROM m
= id|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?
= 1|f|f|t|t|f|f|t|t|f|t|t|NULL|t|f
= 2|t|f|t|f|f|t|t|f|t|f|t|t|f|t
= 3|t|t|f|f|f|f|t|f|t|f|t|NULL|f|f
= 4|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
= 5|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
= 6|t|f|t|f|f|t|t|f|t|f|t|t|f|t
SELECT id, round(a), round(a, 1), round(a, -1), trunc(a, 1), ceil(a), floor(a), round(i, 2), round(n, 2), round(n, id), abs(a), -a FROM m
= id|round|round|round|trunc|ceil|floor|round|round|round|abs|?column?
= 1|10|10.1|10|10.0|11|10|1.00|1.25|1.3|10.05|-10.05
= 2|1|1.2|0|1.1|2|1|2.00|17.69|17.69|1.15|-1.15
= 3|-3|-2.5|0|-2.5|-2|-3|2.00|20.00|20.000|2.50|2.50
= 4|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
= 5|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
= 6|1|1.2|0|1.1|2|1|2147483647.00|0.00|0.001000|1.15|-1.15
SELECT round(2.5::float8), round(3.5::float8), round(-2.5), round(9.99, 1), ceil(-0.5), trunc(-1.5::float8), round(5), round(1234, -2)
= round|round|round|round|ceil|trunc|round|round
= 2|4|-3|10.0|0|-1|5|1200

-- Casts.
SELECT 2.7::int, (-2.5)::int, 3.5::float8::int, 2.5::float8::int, 1.005::numeric(8,2), (-0.125)::numeric(8,2), 0.1::float8::numeric, 1.1::real::numeric, (1 / 3.0)::float8, 1e-5::float8::numeric(10,6), true::int, 5::boolean
= int4|int4|int4|int4|numeric|numeric|numeric|numeric|float8|numeric|int4|bool
= 3|-3|4|2|1.01|-0.13|0.1|1.1|0.3333333333333333|0.000010|1|t
SELECT '  12 '::int, '1e2'::numeric, '1.50'::numeric(4,1), 1.50::text, 1e21::float8::text, 12345678901234567.89::float8, 0.1::real, 32767.4::smallint
= int4|numeric|numeric|text|text|float8|float4|int2
= 12|100|1.5|1.50|1e+21|1.2345678901234568e+16|0.1|32767
SELECT id, a::int, a::float8, a::numeric(4,1), a::text, n::numeric(6,2), l::numeric, i::numeric(12,1) FROM m
= id|a|a|a|a|n|l|i
= 1|10|10.05|10.1|10.05|1.25|9223372036854775807|1.0
= 2|1|1.15|1.2|1.15|17.69|10|2.0
= 3|-3|-2.5|-2.5|-2.50|20.00|-4|2.0
= 4|NULL|NULL|NULL|NULL|NULL|NULL|NULL
= 5|NULL|NULL|NULL|NULL|NULL|NULL|NULL
= 6|1|1.15|1.2|1.15|0.00|10|2147483647.0

-- Nothing wraps.
SELECT 2147483647 + 1
! 22003
SELECT i + 1 FROM m
! 22003
SELECT i * i FROM m
! 22003
SELECT l + l FROM m
! 22003
SELECT -l - 2 FROM m
! 22003
SELECT 32767::smallint + 1::smallint
! 22003
SELECT abs(-2147483648)
! 22003
SELECT (-2147483648) / -1
! 22003
SELECT f * 10 FROM m
! 22003
SELECT 1e-300::float8 * 1e-300::float8
! 22003
SELECT l::int FROM m
! 22003
SELECT a::numeric(2,1) FROM m
! 22003
SELECT 1e30::bigint
! 22003
SELECT 'NaN'::float8::int
! 22003
SELECT sum(l)::bigint FROM m
! 22003
SELECT 1 / 0
! 22012
SELECT 10 / (i - 1) FROM m
! 22012
SELECT a / (i - 1) FROM m
! 22012
SELECT f / (i - 1) FROM m
! 22012
SELECT i % (i - 1) FROM m
! 22012
SELECT 1.5 % 0
! 22012
SELECT id, CASE WHEN i = 1 THEN NULL ELSE 12 / (i - 1) END, 12 / nullif(i, 1), CASE WHEN id > 0 THEN 1 ELSE id / 0 END, coalesce(id, 1 / (id - id)) FROM m
= id|case|?column?|case|coalesce
= 1|NULL|NULL|1|1
= 2|12|6|1|2
= 3|12|6|1|3
= 4|NULL|NULL|1|4
= 5|NULL|NULL|1|5
= 6|0|0|1|6
SELECT id FROM m WHERE i <> 1 AND 12 / (i - 1) > 1
= id
= 2
= 3
SELECT id, i <> 1 AND 12 / (i - 1) > 1, i = 1 OR a / (i - 1) > 1 FROM m
= id|?column?|?column?
= 1|f|t
= 2|t|t
= 3|t|f
= 4|NULL|NULL
= 5|NULL|NULL
= 6|f|f
SELECT g FROM m GROUP BY g HAVING count(a) > 0 AND sum(id) / count(a) > 3
= g
= y
SELECT id FROM m WHERE i = 1 OR 12 % (i - 1) = 0
= id
= 1
= 2
= 3
SELECT id, CASE WHEN i = 1 THEN false WHEN 12 / (i - 1) > 1 THEN true ELSE a / (i - 1) > 0 END, coalesce(id > 0, 1 / (id - id) > 0) FROM m
= id|case|coalesce
= 1|f|t
= 2|t|t
= 3|t|t
= 4|NULL|t
= 5|NULL|t
= 6|t|t
SELECT id FROM m WHERE CASE WHEN i <> 1 THEN 12 / (i - 1) > 1 ELSE false END
= id
= 2
= 3
SELECT sqrt(-1::float8)
! 2201F
SELECT ln(0::float8)
! 2201E
SELECT 0::float8 ^ -1
! 2201F
