-- Names.
SELECT 1, 'a', NULL, 1::int, 'a'::varchar(3), CASE WHEN true THEN 1 END, (SELECT 1 AS one), count(*), count(*)::int, date '2024-01-01', interval '1 day', EXISTS (SELECT 1), coalesce(1), trim(' a'), 1 AS "Mixed", 2 AS Folded
= ?column?|?column?|?column?|int4|varchar|case|one|count|count|date|interval|exists|coalesce|btrim|Mixed|folded
= 1|a|NULL|1|a|1|1|1|1|2024-01-01|1 day|t|1|a|1|2

-- Dates and times.
CREATE TABLE d AS SELECT id, day::date, at::timestamp, at::timestamptz AS zoned, span::interval FROM (VALUES (1, '2024-01-31', '2024-01-31 08:00:00.25', '30 hours'), (2, '2024-02-29', '1969-12-31 23:59:59', '1 day'), (3, '2023-01-01', '9999-12-30 00:00', '1 mon -2 days'), (4, NULL, NULL, NULL)) v(id, day, at, span)
SELECT id, day - date '2024-01-01', day + 2, 2 + day, day - 1, day + interval '1 month', day - interval '36 hours', at + interval '1 day', zoned - span, at - day, at - '2024-01-01', at + '1 hour' FROM d WHERE id <> 3
= id|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?
= 1|30|2024-02-02|2024-02-02|2024-01-30|2024-02-29 00:00:00|2024-01-29 12:00:00|2024-02-01 08:00:00.25|2024-01-30 02:00:00.25+00|08:00:00.25|30 days 08:00:00.25|2024-01-31 09:00:00.25
= 2|59|2024-03-02|2024-03-02|2024-02-28|2024-03-29 00:00:00|2024-02-27 12:00:00|1970-01-01 23:59:59|1969-12-30 23:59:59+00|-19782 days -00:00:01|-19723 days -00:00:01|1970-01-01 00:59:59
= 4|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
SELECT id, day < date '2024-01-01' + interval '30' day, day < timestamp '2024-01-31 00:00:01', day >= timestamp '2024-01-31 00:00:01', day = timestamp '2024-01-31 12:00', at BETWEEN date '2024-01-01' AND date '2024-01-31', day IN ('2024-01-31', '2023-01-01'), zoned > day, span > interval '1 day' FROM d
= id|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?
= 1|f|t|f|f|f|t|t|t
= 2|f|f|t|f|f|f|f|f
= 3|t|t|f|f|f|t|t|t
= 4|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
SELECT id, span * 3, span / 4, 1.5 * span, -span, span + span FROM d ORDER BY span
= id|?column?|?column?|?column?|?column?|?column?
= 2|3 days|06:00:00|1 day 12:00:00|-1 days|2 days
= 1|90:00:00|07:30:00|45:00:00|-30:00:00|60:00:00
= 3|3 mons -6 days|7 days|1 mon 12 days|-1 mons +2 days|2 mons -4 days
= 4|NULL|NULL|NULL|NULL|NULL
SELECT id, extract(year FROM day), extract(quarter FROM day), extract(week FROM day), extract(dow FROM day), extract(isodow FROM day), extract(doy FROM day), extract(epoch FROM day), extract(century FROM day), extract(second FROM at), extract(hour FROM zoned), extract(epoch FROM at), extract(epoch FROM span), extract(day FROM span), date_part('month', day), date_part('second', at) FROM d
= id|extract|extract|extract|extract|extract|extract|extract|extract|extract|extract|extract|extract|extract|date_part|date_part
= 1|2024|1|5|3|3|31|1706659200|21|0.250000|8|1706688000.250000|108000.000000|0|1|0.25
= 2|2024|1|9|4|4|60|1709164800|21|59.000000|23|-1.000000|86400.000000|1|2|59
= 3|2023|1|52|0|7|1|1672531200|21|0.000000|0|253402128000.000000|2419200.000000|-2|1|0
= 4|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
SELECT id, date_trunc('week', at), date_trunc('quarter', at), date_trunc('HOUR', zoned), date_trunc('month', day), date_trunc('year', day)::date, date_bin('15 minutes', at, timestamp '2000-01-01') FROM d
= id|date_trunc|date_trunc|date_trunc|date_trunc|date_trunc|date_bin
= 1|2024-01-29 00:00:00|2024-01-01 00:00:00|2024-01-31 08:00:00+00|2024-01-01 00:00:00+00|2024-01-01|2024-01-31 08:00:00
= 2|1969-12-29 00:00:00|1969-10-01 00:00:00|1969-12-31 23:00:00+00|2024-02-01 00:00:00+00|2024-01-01|1969-12-31 23:45:00
= 3|9999-12-27 00:00:00|9999-10-01 00:00:00|9999-12-30 00:00:00+00|2023-01-01 00:00:00+00|2023-01-01|9999-12-30 00:00:00
= 4|NULL|NULL|NULL|NULL|NULL|NULL
SELECT id, at::date, at::time, day::timestamp, zoned::timestamp, day::text, zoned::text, span::text, date(at) FROM d
= id|at|at|day|zoned|day|zoned|span|date
= 1|2024-01-31|08:00:00.25|2024-01-31 00:00:00|2024-01-31 08:00:00.25|2024-01-31|2024-01-31 08:00:00.25+00|30:00:00|2024-01-31
= 2|1969-12-31|23:59:59|2024-02-29 00:00:00|1969-12-31 23:59:59|2024-02-29|1969-12-31 23:59:59+00|1 day|1969-12-31
= 3|9999-12-30|00:00:00|2023-01-01 00:00:00|9999-12-30 00:00:00|2023-01-01|9999-12-30 00:00:00+00|1 mon -2 days|9999-12-30
= 4|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
SELECT '2024-06-01 12:00:00+02'::timestamptz, timestamptz '2024-07-01 02:00:00+00' AT TIME ZONE 'America/New_York', timestamp '2024-07-01 02:00' AT TIME ZONE 'Europe/Paris', timestamptz '2024-07-01 02:00+00' AT TIME ZONE 'utc', make_date(2024, 2, 29), to_timestamp(86400.5), time '23:30' + interval '1 hour', time '10:00' - time '08:30'
= timestamptz|timezone|timezone|timezone|make_date|to_timestamp|?column?|?column?
= 2024-06-01 10:00:00+00|2024-06-30 22:00:00|2024-07-01 00:00:00+00|2024-07-01 02:00:00|2024-02-29|1970-01-02 00:00:00.5+00|00:30:00|01:30:00
SELECT sum(span), avg(span), min(span), max(span), avg(at - day) FILTER (WHERE id < 3) FROM d
= sum|avg|min|max|avg
= 1 mon -1 days +30:00:00|10 days 02:00:00|1 day|1 mon -2 days|-9891 days +03:59:59.625
SELECT id > 2, sum(span), max(span), min(span) FILTER (WHERE id = 4) FROM d GROUP BY 1
= ?column?|sum|max|min
= f|1 day 30:00:00|30:00:00|NULL
= t|1 mon -2 days|1 mon -2 days|NULL
SELECT min(day), max(at), max(zoned), count(DISTINCT span) FROM d
= min|max|max|count
= 2023-01-01|9999-12-30 00:00:00|9999-12-30 00:00:00+00|3
SELECT * FROM generate_series(timestamp '2024-02-27', timestamp '2024-03-01', interval '1 day')
= generate_series
= 2024-02-27 00:00:00
= 2024-02-28 00:00:00
= 2024-02-29 00:00:00
= 2024-03-01 00:00:00
SELECT n FROM generate_series(10, 1, -4) n
= n
= 10
= 6
= 2
SELECT '2023-02-29'::date
! 22008
SELECT make_date(2023, 2, 29)
! 22008
SELECT id FROM d WHERE day = 'soon'
! 22007
SELECT extract(hour FROM day) FROM d
! 0A000
SELECT date_trunc('fortnight', at) FROM d
! 22023

-- Text.
CREATE TABLE s AS SELECT id, t::text, t::varchar(20) AS v, t::char(8) AS c FROM (VALUES (1, 'a_c'), (2, 'abc  '), (3, 'Zürich'), (4, ''), (5, NULL), (6, 'a long text, 20 long')) v(id, t)
SELECT id, c, length(c), c = 'abc', c = 'abc ', c = v, c = t, c IN ('a_c ', 'abc'), c || '.', upper(left(t, 1)), length(t), octet_length(t), t::varchar(2) FROM s
= id|c|length|?column?|?column?|?column?|?column?|?column?|?column?|upper|length|octet_length|t
= 1|a_c     |3|f|f|t|t|t|a_c.|A|3|3|a_
= 2|abc     |3|t|t|t|f|t|abc.|A|5|5|ab
= 3|Zürich  |6|f|f|t|t|f|Zürich.|Z|6|7|Zü
= 4|        |0|f|f|t|t|f|.||0|0|
= 5|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
= 6|a long t|8|f|f|f|f|f|a long t.|A|20|20|a 
SELECT id, t LIKE 'a\_%', t ILIKE 'z%', t NOT LIKE '%c', t LIKE 'a#_c' ESCAPE '#', t ~ '^[a-z]', t !~* '^z', t < 'a', t || id, concat(t, NULL, 1.50, true), concat_ws('-', t, NULL, id) FROM s
= id|?column?|?column?|?column?|?column?|?column?|?column?|?column?|?column?|concat|concat_ws
= 1|t|f|f|t|t|t|f|a_c1|a_c1.50t|a_c-1
= 2|f|f|t|f|t|t|f|abc  2|abc  1.50t|abc  -2
= 3|f|t|t|f|f|f|t|Zürich3|Zürich1.50t|Zürich-3
= 4|f|f|t|f|f|t|t|4|1.50t|-4
= 5|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|1.50t|5
= 6|f|f|t|f|t|t|f|a long text, 20 long6|a long text, 20 long1.50t|a long text, 20 long-6
SELECT id, substring(t FROM 2 FOR 3), substr(t, 0, 3), substring(t FOR 2), left(t, -2), right(t, 2), position('c' IN t), trim(t), trim(LEADING 'a' FROM t), lpad(t, 5, 'xy'), rpad(t, 4), reverse(t), repeat(t, 2), replace(t, 'a', 'bb'), split_part(t, ' ', 2), md5(t), starts_with(t, 'a'), ascii(t) FROM s
= id|substring|substr|substring|left|right|position|btrim|ltrim|lpad|rpad|reverse|repeat|replace|split_part|md5|starts_with|ascii
= 1|_c|a_|a_|a|_c|3|a_c|_c|xya_c|a_c |c_a|a_ca_c|bb_c||56ab2340b7ee17e2ac8486ddb4464c87|t|97
= 2|bc |ab|ab|abc|  |3|abc|bc  |abc  |abc |  cba|abc  abc  |bbbc  ||e064eb42184b85b78176eb3ba2462c24|t|97
= 3|üri|Zü|Zü|Züri|ch|5|Zürich|Zürich|Züric|Züri|hcirüZ|ZürichZürich|Zürich||103a821a3a6a0b923c9f74a39662bb51|f|90
= 4||||||0|||xyxyx|    |||||d41d8cd98f00b204e9800998ecf8427e|f|0
= 5|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL
= 6| lo|a |a |a long text, 20 lo|ng|0|a long text, 20 long| long text, 20 long|a lon|a lo|gnol 02 ,txet gnol a|a long text, 20 longa long text, 20 long|bb long text, 20 long|long|5160605f67acf7b07e17c5c36630d4d1|t|97
SELECT translate('(555) 12', '() ', ''), initcap('mary ann'), regexp_replace('a1b22', '\d+', '#'), regexp_replace('a1b22', '\d', '', 'g'), overlay('abcdef' PLACING 'X' FROM 2 FOR 3), chr(65), to_hex(-1), 'a' || NULL, E'a\tb' = 'a' || chr(9) || 'b', $$it's$$, true::text, gcd(12, 18), regexp_count('abab', 'a'), bit_length('ab')
= translate|initcap|regexp_replace|regexp_replace|overlay|chr|to_hex|?column?|?column?|?column?|text|gcd|regexp_count|bit_length
= 55512|Mary Ann|a#b22|ab|aXef|A|ffffffff|NULL|t|it's|true|6|2|16
SELECT '\x01ff'::bytea, '\x01'::bytea || '\x02', length('\x01ff'::bytea), encode('\x01ff', 'hex'), decode('01', 'hex'), md5('\x01'::bytea), sha256('a'), 5 & 3, (5 | 3) AS ored, 5 # 3, 1 << 4
= bytea|?column?|length|encode|decode|md5|sha256|?column?|ored|?column?|?column?
= \x01ff|\x0102|2|01ff|\x01|55a54008ad1ba589aa210d2629c1df41|\xca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb|1|7|6|16
SELECT t FROM s ORDER BY t
= t
= 
= Zürich
= a long text, 20 long
= a_c
= abc  
= NULL
SELECT t FROM s ORDER BY t DESC
= t
= NULL
= abc  
= a_c
= a long text, 20 long
= Zürich
= 
SELECT string_agg(t, ',' ORDER BY id DESC), array_agg(t ORDER BY id), array_agg(id ORDER BY id), min(t), max(c), bool_and(id > 0), bool_or(id > 9) FROM s
= string_agg|array_agg|array_agg|min|max|bool_and|bool_or
= a long text, 20 long,,Zürich,abc  ,a_c|{a_c,"abc  ",Zürich,"",NULL,"a long text, 20 long"}|{1,2,3,4,5,6}||abc     |t|f
SELECT ARRAY[1, 2.5, NULL] IS NULL, ARRAY['a b', 'c'], 2 = ANY (ARRAY[1, 2]), 2 > ALL (ARRAY[1, NULL])
= ?column?|array|?column?|?column?
= f|{"a b",c}|t|NULL
SELECT t::int FROM s
! 22P02
SELECT substr(t, 1, -1) FROM s
! 22011
SELECT t ~ '(' FROM s
! 2201B

-- Three truth values.
SELECT a, b, a AND b, a OR b, NOT a, a IS DISTINCT FROM b, a IS NOT TRUE, b IS UNKNOWN FROM (VALUES (true), (false), (NULL)) x(a), (VALUES (true), (NULL)) y(b)
= a|b|?column?|?column?|?column?|?column?|?column?|?column?
= t|t|t|t|f|f|f|f
= t|NULL|NULL|t|f|t|f|t
= f|t|f|t|t|t|t|f
= f|NULL|f|NULL|t|t|t|t
= NULL|t|NULL|t|NULL|t|t|f
= NULL|NULL|NULL|NULL|NULL|f|t|t
SELECT a, b, (a, b) > (2, 1), (a, b) <= (2, 1), (a, b) = (2, 1), (a, b) IN ((1, 9), (2, 5)), a NOT IN (1, NULL), a NOT BETWEEN 2 AND b, CASE a WHEN 1 THEN 'one' WHEN 2 THEN 'two' END, least(a, b) FROM (VALUES (1, 9), (2, 1), (2, 5), (3, NULL), (NULL, 0)) t(a, b)
= a|b|?column?|?column?|?column?|?column?|?column?|?column?|case|least
= 1|9|f|t|f|t|f|t|one|1
= 2|1|f|t|t|f|NULL|t|two|1
= 2|5|t|f|f|t|NULL|f|two|2
= 3|NULL|t|f|f|f|NULL|NULL|NULL|3
= NULL|0|NULL|NULL|f|f|NULL|NULL|NULL|0

-- A sign is no part of the operator before it.
SELECT 1<>-1 AS a, 1>=-1 AS b, 1>-1 AS c, -2<-1 AS d, 1<=+1 AS e, 1-+1 AS f, 1>-+-2 AS g, 8>>+1 AS h, 2*-1 AS i, 1=-1 AS j
= a|b|c|d|e|f|g|h|i|j
= t|t|t|t|t|0|f|4|-2|f
SELECT '[1,2]'::jsonb->-1 AS a, '[1,2]'::json->>-2 AS b, '{"a":[1]}'::jsonb#-'{a,0}' AS c
= a|b|c
= 2|1|{"a": []}
SELECT '٣' ~ '\d' AS a, '٣' ~ '^\D$' AS b, '3-' ~ '^[\d-]+$' AS c, 'a' ~ '[^\d]' AS d, 'a' ~ '[\D]' AS e, '3' ~ '[^\D]' AS f
= a|b|c|d|e|f
= f|t|t|t|t|t
SELECT int4 '12', uuid 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'
= int4|uuid
= 12|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11
SELECT 1 'x'
! 42601
