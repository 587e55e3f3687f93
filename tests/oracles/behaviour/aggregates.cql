-- count, sum, min, max and avg over a whole result.
CREATE TABLE n (k int, c int, t tinyint, s smallint, i int, b bigint, v varint, f float, d double, m decimal, PRIMARY KEY (k, c));
SELECT count(*), count(i), sum(i), min(i), max(i), avg(i) FROM n;
SELECT k, c, count(*) FROM n WHERE k = 0;
SELECT sum(t), sum(s), sum(b), sum(v), sum(f), sum(d), sum(m) FROM n WHERE k = 0;
SELECT avg(t), avg(s), avg(b), avg(v), avg(f), avg(d), avg(m) FROM n WHERE k = 0;

-- Partition 1 is ordinary, 2 overflows, 3 is negative, 4 has only nulls and 5 is not finite.
-- @bind 1, 1, 1, 1, 1, 1, 1, 0.1, 0.1, 1.0
-- @bind 1, 2, 2, 2, 2, 2, 2, 0.2, 0.2, 2.50
-- @bind 1, 3, 5, 5, 5, 5, 5, 0.4, 0.3, 0.125
-- @bind 1, 4, null, null, null, null, null, null, null, null
-- @bind 2, 1, 127, 32767, 2147483647, 9223372036854775807, 9223372036854775807, 3e38, 1.7e308, 1e30
-- @bind 2, 2, 126, 32766, 2147483646, 9223372036854775806, 9223372036854775806, 3e38, 1.7e308, 1e-5
-- @bind 3, 1, -1, -1, -1, -1, -1, -0.0, -0.0, -1
-- @bind 3, 2, -2, -2, -2, -2, -2, 0.0, 0.0, -2
-- @bind 4, 1, null, null, null, null, null, null, null, null
-- @bind 5, 1, null, null, null, null, null, nan, inf, null
-- @bind 5, 2, null, null, null, null, null, 1, 1, null
INSERT INTO n (k, c, t, s, i, b, v, f, d, m) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?);
SELECT sum(t), sum(s), sum(i), sum(b), sum(v), sum(f), sum(d), sum(m) FROM n WHERE k = 1;
SELECT avg(t), avg(s), avg(i), avg(b), avg(v), avg(f), avg(d), avg(m) FROM n WHERE k = 1;
SELECT min(t), min(s), min(i), min(b), min(v), min(f), min(d), min(m) FROM n WHERE k = 1;
SELECT max(t), max(s), max(i), max(b), max(v), max(f), max(d), max(m) FROM n WHERE k = 1;
SELECT sum(t), sum(s), sum(i), sum(b), sum(v), sum(f), sum(d), sum(m) FROM n WHERE k = 2;
SELECT avg(t), avg(s), avg(i), avg(b), avg(v), avg(f), avg(d), avg(m) FROM n WHERE k = 2;
SELECT min(t), min(s), min(i), min(b), min(v), min(f), min(d), min(m) FROM n WHERE k = 2;
SELECT max(t), max(s), max(i), max(b), max(v), max(f), max(d), max(m) FROM n WHERE k = 2;
SELECT sum(t), sum(s), sum(i), sum(b), sum(v), sum(f), sum(d), sum(m) FROM n WHERE k = 3;
SELECT avg(t), avg(s), avg(i), avg(b), avg(v), avg(f), avg(d), avg(m) FROM n WHERE k = 3;
SELECT min(t), min(s), min(i), min(b), min(v), min(f), min(d), min(m) FROM n WHERE k = 3;
SELECT max(t), max(s), max(i), max(b), max(v), max(f), max(d), max(m) FROM n WHERE k = 3;
SELECT sum(t), sum(s), sum(i), sum(b), sum(v), sum(f), sum(d), sum(m) FROM n WHERE k = 4;
SELECT avg(t), avg(s), avg(i), avg(b), avg(v), avg(f), avg(d), avg(m) FROM n WHERE k = 4;
SELECT min(t), min(s), min(i), min(b), min(v), min(f), min(d), min(m) FROM n WHERE k = 4;
SELECT max(t), max(s), max(i), max(b), max(v), max(f), max(d), max(m) FROM n WHERE k = 4;
SELECT sum(t), sum(s), sum(i), sum(b), sum(v), sum(f), sum(d), sum(m) FROM n WHERE k = 5;
SELECT avg(t), avg(s), avg(i), avg(b), avg(v), avg(f), avg(d), avg(m) FROM n WHERE k = 5;
SELECT min(t), min(s), min(i), min(b), min(v), min(f), min(d), min(m) FROM n WHERE k = 5;
SELECT max(t), max(s), max(i), max(b), max(v), max(f), max(d), max(m) FROM n WHERE k = 5;

SELECT count(*), count(1), COUNT(k), count(i), count(f) FROM n;
SELECT sum(i), avg(i), sum(b), avg(b), sum(v), avg(v), sum(m), min(k), max(c) FROM n;
SELECT count(*) AS rows, system.sum(i) AS total FROM n WHERE k = 1 AND c > 1;
SELECT count(*) FROM n WHERE k IN (1, 3);
SELECT count(*) FROM n WHERE k IN (1);
SELECT count(*) FROM n WHERE k IN ();
SELECT count(*) FROM n WHERE token(k) > 0;
SELECT count(*) FROM n WHERE i > 1 ALLOW FILTERING;
SELECT count(*) FROM n WHERE k = 1 LIMIT 2;
SELECT count(*) FROM n PER PARTITION LIMIT 1;
SELECT DISTINCT count(k) FROM n;
-- A plain column beside an aggregate comes from the first row.
SELECT k, c, i, max(i) FROM n WHERE k = 1;
SELECT c, i, count(*) FROM n WHERE k = 1 ORDER BY c DESC;
SELECT k, c, count(*) FROM n;
SELECT count(writetime(i)), count(ttl(i)), max(ttl(i)), min(token(k)) FROM n WHERE k = 1;
SELECT intAsBlob(max(i)), max(intAsBlob(i)) FROM n WHERE k = 1;

CREATE TABLE other (k int, c int, s text, b boolean, t timestamp, u timeuuid, i inet, x blob, d duration, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO other (k, c, s, b, t, u, i, x, d) VALUES (0, 1, 'é', true, -1, ffffffff-0000-1000-8000-000000000000, '200.0.0.1', 0xff, 1d);
INSERT INTO other (k, c, s, b, t, u, i, x, d) VALUES (0, 2, 'z', false, 1, 00000000-0001-1000-8000-000000000000, '::1', 0x0001, 1h);
SELECT min(c), max(c), sum(c), avg(c) FROM other WHERE k = 0;
SELECT min(s), min(b), min(t), timeuuidAsBlob(min(u)), min(i), min(x), count(d) FROM other WHERE k = 0;
SELECT max(s), max(b), max(t), timeuuidAsBlob(max(u)), max(i), max(x) FROM other WHERE k = 0;
-- Cassandra lists a function's signatures in an order that changes with each start.
SELECT sum(s) FROM other;
SELECT avg(t) FROM other;
SELECT sum(*) FROM n;
SELECT sum() FROM n;
SELECT max(i, b) FROM n;
SELECT count(i, b) FROM n;
SELECT max(sum(i)) FROM n;
SELECT count(nothing) FROM n;
SELECT count(DISTINCT i) FROM n;
SELECT median(i) FROM n;
SELECT * FROM n WHERE k = max(1);
