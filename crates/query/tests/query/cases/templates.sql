-- Dates and times as text.
CREATE TABLE m AS SELECT t::timestamp FROM (VALUES ('2021-01-03 00:04:05.678912'), ('1999-12-22 12:30:00'), ('2024-09-11 23:59:59.5'), ('0044-03-15 09:00 BC'), ('infinity'), (NULL)) v(t)
SELECT to_char(t, 'YYYY-MM-DD HH24:MI:SS.MS US FF2 HH12 HH am P.M. SSSS') FROM m
= to_char
= 2021-01-03 00:04:05.678 678912 67 12 12 am A.M. 245
= 1999-12-22 12:30:00.000 000000 00 12 12 pm P.M. 45000
= 2024-09-11 23:59:59.500 500000 50 11 11 pm P.M. 86399
= 0044-03-15 09:00:00.000 000000 00 09 09 am A.M. 32400
= NULL
= NULL
SELECT to_char(t, 'Day, DAY, dy Dy Month MON month FMMonth FMDay TMMonth.') FROM m
= to_char
= Sunday   , SUNDAY   , sun Sun January   JAN january   January Sunday January.
= Wednesday, WEDNESDAY, wed Wed December  DEC december  December Wednesday December.
= Wednesday, WEDNESDAY, wed Wed September SEP september September Wednesday September.
= Friday   , FRIDAY   , fri Fri March     MAR march     March Friday March.
= NULL
= NULL
SELECT to_char(t, 'FMDDth DDTH FMMM/FMDD/YY Y,YYY YYY Y CC BC a.d. RM rm.') FROM m
= to_char
= 3rd 03RD 1/3/21 2,021 021 1 21 AD a.d. I    i   .
= 22nd 22ND 12/22/99 1,999 999 9 20 AD a.d. XII  xii .
= 11th 11TH 9/11/24 2,024 024 4 21 AD a.d. IX   ix  .
= 15th 15TH 3/15/44 0,044 044 4 -01 BC b.c. III  iii .
= NULL
= NULL
SELECT to_char(t, 'IYYY-"W"IW-ID IDDD DDD D W WW "Q"Q J yyyy-mm-dd"T"hh24 \"x\" TZ OF') FROM m
= to_char
= 2020-W53-7 371 003 1 1 01 Q1 2459218 2021-01-03T00 "x"  +00
= 1999-W51-3 353 356 4 4 51 Q4 2451535 1999-12-22T12 "x"  +00
= 2024-W37-3 255 255 4 2 37 Q3 2460565 2024-09-11T23 "x"  +00
= 0044-W11-5 075 074 6 3 11 Q1 1705428 0044-03-15T09 "x"  +00
= NULL
= NULL
SELECT to_char(date '2025-02-07', 'YYYYMMDD TZ OF TZH:TZM'), to_char(time '17:08', 'HH12:MI AM'), to_char(now(), '')
= to_char|to_char|to_char
= 20250207 UTC +00 +00:00|05:08 PM|NULL
SELECT to_char(interval '1 year 2 mons 3 days 27:05:06', 'YYYY MM DD HH24:MI:SS HH'), to_char(interval '-90 minutes', 'HH24:MI')
= to_char|to_char
= 0001 02 03 27:05:06 03|-01:-30
SELECT to_char(interval '1 day', 'Day')
! 22007
-- And back.
SELECT to_date('7 Feb 2025', 'DD Mon YYYY') a, to_date('20250207', 'YYYYMMDD') b, to_date('2/7/69', 'MM/DD/YY') c, to_date('march 1971', 'Month YYYY') d, to_date('2025.2.7', 'YYYY-MM-DD') e
= a|b|c|d|e
= 2025-02-07|2025-02-07|2069-02-07|1971-03-01|2025-02-07
SELECT to_date('2024-060', 'YYYY-DDD') a, to_date('2021-01-3', 'IYYY-IW-ID') b, to_date('2460000', 'J') c, to_date('2025', 'YYYY-MM-DD') d, to_date('  3rd   XI 2001', 'DDth RM YYYY') e, to_date('44 BC', 'YYYY BC') f
= a|b|c|d|e|f
= 2024-02-29|2021-01-06|2023-02-24|2025-01-01|2001-11-03|0044-01-01 BC
SELECT to_date('Fri, 07-FEB-25', 'Dy, DD-MON-YY') a, to_date('2025-02-07 10:11', 'YYYY-MM-DD') b, to_date('202502', 'YYYYMM') c, to_date('07FEB2025', 'DDMONYYYY') d, to_date('2025 10', 'YYYY WW') e
= a|b|c|d|e
= 2025-02-07|2025-02-07|2025-02-01|2025-02-07|2025-03-05
SELECT to_timestamp('2025-02-07T13:14:15.25', 'YYYY-MM-DD"T"HH24:MI:SS.MS') a, to_timestamp('02/07/2025 12:05 am', 'MM/DD/YYYY HH:MI AM') b, to_timestamp('2025-02-07 10:00 -03:30', 'YYYY-MM-DD HH24:MI TZH:TZM') c, to_timestamp('20250207131415', 'YYYYMMDDHH24MISS') d
= a|b|c|d
= 2025-02-07 13:14:15.25+00|2025-02-07 00:05:00+00|2025-02-07 13:30:00+00|2025-02-07 13:14:15+00
SELECT to_date('2025-02-30', 'YYYY-MM-DD')
! 22008
SELECT to_date('2025-13-01', 'YYYY-MM-DD')
! 22008
SELECT to_date('soon', 'YYYY-MM-DD')
! 22007
SELECT to_date('1 Foo 2025', 'DD Mon YYYY')
! 22007
SELECT to_timestamp('2025-02-07 25:00', 'YYYY-MM-DD HH24:MI')
! 22008
SELECT to_timestamp('2025-02-07 15:00', 'YYYY-MM-DD HH:MI')
! 22007
-- Numbers.
CREATE TABLE n AS SELECT x::numeric(12,3) FROM (VALUES (0), (0.05), (-0.5), (7), (-12.345), (1230.1), (98765.432), (-0.001)) v(x)
SELECT x, to_char(x, '9999') a, to_char(x, '9,999.99') b, to_char(x, 'FM9,999.99') c, to_char(x, '0999.90') d, to_char(x, 'FM990.00') e, to_char(x, 'FM999G999D09') f FROM n
= x|a|b|c|d|e|f
= 0.000|    0|      .00|0.| 0000.00|0.00|.0
= 0.050|    0|      .05|.05| 0000.05|0.05|.05
= -0.500|   -1|     -.50|-.5|-0000.50|-0.50|-.5
= 7.000|    7|     7.00|7.| 0007.00|7.00|7.0
= -12.345|  -12|   -12.35|-12.35|-0012.35|-12.35|-12.35
= 1230.100| 1230| 1,230.10|1,230.1| 1230.10|###.##|1,230.1
= 98765.432| ####| #,###.##|#,###.##| ####.##|###.##|98,765.43
= -0.001|    0|      .00|0.| 0000.00|0.00|.0
SELECT x, to_char(x, 'S9999.9') a, to_char(x, '9999.9S') b, to_char(x, '9999MI') c, to_char(x, 'MI9999') d, to_char(x, '9999.9PR') e, to_char(x, 'SG9999') f, to_char(x, 'FM9999PR') g, to_char(x, 'PL9999') h FROM n
= x|a|b|c|d|e|f|g|h
= 0.000|    +.0|    .0+|   0 |    0|     .0 |+   0|0|+    0
= 0.050|    +.1|    .1+|   0 |    0|     .1 |+   0|0|+    0
= -0.500|    -.5|    .5-|   1-|-   1|    <.5>|-   1|<1>|    -1
= 7.000|   +7.0|   7.0+|   7 |    7|    7.0 |+   7|7|+    7
= -12.345|  -12.3|  12.3-|  12-|-  12|  <12.3>|-  12|<12>|   -12
= 1230.100|+1230.1|1230.1+|1230 | 1230| 1230.1 |+1230|1230|+ 1230
= 98765.432|+####.#|####.#+|#### | ####| ####.# |+####|####|+ ####
= -0.001|    +.0|    .0+|   0 |    0|     .0 |+   0|0|+    0
SELECT x, to_char(x, '$99,990.00') a, to_char(x, 'FM$999,999.00') b, to_char(x, '990.9%') c, to_char(x, 'L99999') d, to_char(x, '99999V99') e, to_char(x, '.999') f, to_char(x, '9.99EEEE') g, to_char(x, '"no. "fm00000') h FROM n
= x|a|b|c|d|e|f|g|h
= 0.000|$      0.00|$.00|   0.0%|      0|       0| .###| 0.00e+00|no. 00000
= 0.050|$      0.05|$.05|   0.1%|      0|       5| .###| 5.00e-02|no. 00000
= -0.500|$     -0.50|$-.50|  -0.5%|     -1|     -50|-.###|-5.00e-01|no. -00001
= 7.000|$      7.00|$7.00|   7.0%|      7|     700| .###| 7.00e+00|no. 00007
= -12.345|$    -12.35|$-12.35| -12.3%|    -12|   -1235|-.###|-1.23e+01|no. -00012
= 1230.100|$  1,230.10|$1,230.10| ###.#%|   1230|  123010| .###| 1.23e+03|no. 01230
= 98765.432|$ 98,765.43|$98,765.43| ###.#%|  98765| 9876543| .###| 9.88e+04|no. 98765
= -0.001|$      0.00|$.00|   0.0%|      0|       0|-.###|-1.00e-03|no. 00000
SELECT to_char(22, '99th') a, to_char(113, 'FM999TH') b, to_char(1994, 'RN') c, to_char(49, 'FMrn') d, to_char(2.5::float8, '9.99') e, to_char(1e10::float8, '999') f, to_char(5551234567, 'FM(000) 000-0000') g
= a|b|c|d|e|f|g
=  22nd|113TH|        MCMXCIV|xlix| 2.50| ###|(555) 123-4567
SELECT to_char(1, '9.9.9')
! 42601
SELECT to_number('12,454.8-', '99G999D9S') a, to_number('$1,234.56', 'L9,999.99') b, to_number('-42', '999') c, to_number('<7>', '9PR') d, to_number('1.239', '9.99') e, to_number('  15', '9999') f, to_number('1,234', '999,999') g
= a|b|c|d|e|f|g
= -12454.8|1234.56|-42|-7|1.23|15|1234
SELECT to_number('none', '9999')
! 22P02
-- Calendars.
SELECT age(a, b), age(b, a) FROM (VALUES (timestamp '2025-03-01', timestamp '2024-01-31 06:00'), ('2024-02-29', '2000-02-29'), ('2023-05-10 01:00', '2023-04-10 02:00')) v(a, b)
= age|age
= 1 year 1 mon 18:00:00|-1 years -1 mons -18:00:00
= 24 years|-24 years
= 29 days 23:00:00|-29 days -23:00:00
SELECT age(current_date) a, age(current_date - 1) b, date 'tomorrow' - date 'yesterday' c, 'now'::timestamptz = now() d, clock_timestamp() > '2020-01-01' e, statement_timestamp() >= now() f
= a|b|c|d|e|f
= 00:00:00|1 day|2|t|t|t
SELECT justify_hours(i), justify_days(i), justify_interval(i) FROM (VALUES (interval '75 days 50 hours'), ('1 mon -1 hour'), ('-1 mon 35 days -25 hours'), ('2 days -1 min')) v(i)
= justify_hours|justify_days|justify_interval
= 77 days 02:00:00|2 mons 15 days 50:00:00|2 mons 17 days 02:00:00
= 1 mon -01:00:00|1 mon -01:00:00|29 days 23:00:00
= -1 mons +33 days 23:00:00|5 days -25:00:00|3 days 23:00:00
= 1 day 23:59:00|2 days -00:01:00|1 day 23:59:00
SELECT make_time(8, 15, 23.5), make_timestamp(2025, 2, 7, 24, 0, 0), make_timestamptz(2025, 7, 1, 12, 0, 0, 'Asia/Tokyo'), make_interval(1, 2, 3) a, make_interval(days => 10, secs => 1.5) b, make_interval() c
= make_time|make_timestamp|make_timestamptz|a|b|c
= 08:15:23.5|2025-02-08 00:00:00|2025-07-01 03:00:00+00|1 year 2 mons 21 days|10 days 00:00:01.5|00:00:00
SELECT make_time(8, 60, 0)
! 22008
SELECT make_interval(fortnights => 1)
! 42883
SELECT date '2025-02-07' + time '10:30' a, date_trunc('hour', interval '3 days 02:47:33') b, date_trunc('day', timestamptz '2025-02-07 20:00+00', 'Australia/Sydney') c, extract(julian FROM date '2025-02-07') d
= a|b|c|d
= 2025-02-07 10:30:00|3 days 02:00:00|2025-02-07 13:00:00+00|2460714
SELECT '2025-02-07 10:11:12.567'::timestamp(0), '10:11:12.567'::time(2), timestamptz '2025-02-07 10:00+00' AT TIME ZONE '+03' a, timestamp '2025-02-07 10:00' AT TIME ZONE 'UTC-2' b, timestamptz '2025-02-07 10:00+00' AT TIME ZONE 'pst' c, timestamptz '2025-02-07 10:00+00' AT TIME ZONE interval '-05:30' d
= timestamp|time|a|b|c|d
= 2025-02-07 10:11:13|10:11:12.57|2025-02-07 07:00:00|2025-02-07 08:00:00+00|2025-02-07 02:00:00|2025-02-07 04:30:00
SELECT now() AT TIME ZONE 'Mars/Olympus'
! 22023
SELECT (a, b) OVERLAPS (date '2025-01-10', interval '10 days') FROM (VALUES (date '2025-01-01', date '2025-01-10'), ('2025-01-11', '2025-01-01'), ('2025-01-10', '2025-01-10'), ('2025-01-15', NULL), (NULL, '2025-01-01')) v(a, b)
= overlaps
= f
= t
= t
= t
= NULL
SELECT interval '1-2' year to month a, interval '1 2:03:04' day to minute b, interval '2:30' hour to minute c, date_add(timestamptz '2025-03-08 12:00+00', '1 day', 'America/New_York')
= a|b|c|date_add
= 1 year 2 mons|1 day 02:03:00|02:30:00|2025-03-09 11:00:00+00
SELECT to_char(0.1::float8, '0.99999999999999999999')
= to_char
=  0.10000000000000
