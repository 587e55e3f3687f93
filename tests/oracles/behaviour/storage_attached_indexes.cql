-- Queries through storage-attached indexes.
CREATE TABLE t (k int, j int, c int, v int, d double, t text, name text, ts timestamp, u uuid, b boolean, m map<text, int>, st int STATIC, plain int, PRIMARY KEY ((k, j), c));
CREATE INDEX ON t (j) USING 'sai';
CREATE INDEX ON t (c) USING 'sai';
CREATE INDEX ON t (v) USING 'sai';
CREATE INDEX ON t (d) USING 'sai';
CREATE INDEX ON t (t) USING 'sai';
CREATE INDEX ON t (ts) USING 'sai';
CREATE INDEX ON t (u) USING 'sai';
CREATE INDEX ON t (b) USING 'sai';
CREATE INDEX ON t (m) USING 'sai';
CREATE INDEX ON t (KEYS(m)) USING 'sai';
CREATE INDEX ON t (ENTRIES(m)) USING 'sai';
CREATE INDEX ON t (st) USING 'sai';
CREATE INDEX ON t (name) USING 'sai' WITH OPTIONS = {'case_sensitive': 'false', 'normalize': 'true', 'ascii': 'true'};
INSERT INTO t (k, j, c, v, d, t, name, ts, b, m, st, plain) VALUES (1, 1, 1, 10, 0.5, 'a', 'Émile', 1000, true, {'a': 1}, 1, 1);
INSERT INTO t (k, j, c, v, d, t, name, ts, b, m, st, plain) VALUES (1, 1, 2, 20, -0.0, 'B', 'EMILE', 2000, false, {'a': 2, 'b': 1}, 1, 2);
INSERT INTO t (k, j, c, v, d, t, name, ts, b, m, st, plain) VALUES (2, 1, 1, -5, 0.0, '', 'zoe', -1, true, {}, 2, 1);
INSERT INTO t (k, j, c, v, d, t, name, ts, b, m, st, plain) VALUES (3, 2, 3, 20, NaN, 'a', null, null, null, {'b': 2}, null, 2);
INSERT INTO t (k, j, st) VALUES (4, 2, 1);
SELECT k, c FROM t WHERE v = 20;
SELECT k, c FROM t WHERE v = 20 AND ts > 0;
SELECT k, c FROM t WHERE v = 20 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE v > 10;
SELECT k, c FROM t WHERE v > 10 AND ts > 0;
SELECT k, c FROM t WHERE v > 10 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE v >= -5 AND v < 20;
SELECT k, c FROM t WHERE v >= -5 AND v < 20 AND ts > 0;
SELECT k, c FROM t WHERE v >= -5 AND v < 20 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE v > 20 AND v < 10;
SELECT k, c FROM t WHERE v > 20 AND v < 10 AND ts > 0;
SELECT k, c FROM t WHERE v > 20 AND v < 10 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE v IN (10, 20);
SELECT k, c FROM t WHERE v IN (10, 20) AND ts > 0;
SELECT k, c FROM t WHERE v IN (10, 20) AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE v != 10;
SELECT k, c FROM t WHERE v != 10 AND ts > 0;
SELECT k, c FROM t WHERE v != 10 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE v = null;
SELECT k, c FROM t WHERE v = null AND ts > 0;
SELECT k, c FROM t WHERE v = null AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE d >= 0;
SELECT k, c FROM t WHERE d >= 0 AND ts > 0;
SELECT k, c FROM t WHERE d >= 0 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE d = 0;
SELECT k, c FROM t WHERE d = 0 AND ts > 0;
SELECT k, c FROM t WHERE d = 0 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE t = 'a';
SELECT k, c FROM t WHERE t = 'a' AND ts > 0;
SELECT k, c FROM t WHERE t = 'a' AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE t = 'b';
SELECT k, c FROM t WHERE t = 'b' AND ts > 0;
SELECT k, c FROM t WHERE t = 'b' AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE t = '';
SELECT k, c FROM t WHERE t = '' AND ts > 0;
SELECT k, c FROM t WHERE t = '' AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE t > 'a';
SELECT k, c FROM t WHERE t > 'a' AND ts > 0;
SELECT k, c FROM t WHERE t > 'a' AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE t LIKE 'a%';
SELECT k, c FROM t WHERE t LIKE 'a%' AND ts > 0;
SELECT k, c FROM t WHERE t LIKE 'a%' AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE name = 'emile';
SELECT k, c FROM t WHERE name = 'emile' AND ts > 0;
SELECT k, c FROM t WHERE name = 'emile' AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE ts <= 1000;
SELECT k, c FROM t WHERE ts <= 1000 AND ts > 0;
SELECT k, c FROM t WHERE ts <= 1000 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE b = true;
SELECT k, c FROM t WHERE b = true AND ts > 0;
SELECT k, c FROM t WHERE b = true AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE b > false;
SELECT k, c FROM t WHERE b > false AND ts > 0;
SELECT k, c FROM t WHERE b > false AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE u > 00000000-0000-4000-8000-000000000000;
SELECT k, c FROM t WHERE u > 00000000-0000-4000-8000-000000000000 AND ts > 0;
SELECT k, c FROM t WHERE u > 00000000-0000-4000-8000-000000000000 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE m CONTAINS 1;
SELECT k, c FROM t WHERE m CONTAINS 1 AND ts > 0;
SELECT k, c FROM t WHERE m CONTAINS 1 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE m CONTAINS KEY 'b';
SELECT k, c FROM t WHERE m CONTAINS KEY 'b' AND ts > 0;
SELECT k, c FROM t WHERE m CONTAINS KEY 'b' AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE m['a'] = 2;
SELECT k, c FROM t WHERE m['a'] = 2 AND ts > 0;
SELECT k, c FROM t WHERE m['a'] = 2 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE m CONTAINS 1 AND m CONTAINS 2;
SELECT k, c FROM t WHERE m CONTAINS 1 AND m CONTAINS 2 AND ts > 0;
SELECT k, c FROM t WHERE m CONTAINS 1 AND m CONTAINS 2 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE st = 1;
SELECT k, c FROM t WHERE st = 1 AND ts > 0;
SELECT k, c FROM t WHERE st = 1 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE st > 1;
SELECT k, c FROM t WHERE st > 1 AND ts > 0;
SELECT k, c FROM t WHERE st > 1 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE c = 1;
SELECT k, c FROM t WHERE c = 1 AND ts > 0;
SELECT k, c FROM t WHERE c = 1 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE c > 1;
SELECT k, c FROM t WHERE c > 1 AND ts > 0;
SELECT k, c FROM t WHERE c > 1 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE j = 2;
SELECT k, c FROM t WHERE j = 2 AND ts > 0;
SELECT k, c FROM t WHERE j = 2 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE j >= 1;
SELECT k, c FROM t WHERE j >= 1 AND ts > 0;
SELECT k, c FROM t WHERE j >= 1 AND plain = 1 ALLOW FILTERING;
SELECT k, c FROM t WHERE v > 0 AND plain = 1;
SELECT k, c FROM t WHERE k = 1 AND j = 1 AND v > 10;
SELECT k, c FROM t WHERE k = 1 AND v > 10;
SELECT k, c FROM t WHERE k IN (1, 2) AND j = 1 AND v > 10;
SELECT k, c FROM t WHERE k = 1 AND j = 1 AND v > 0 ORDER BY c DESC;
SELECT k, c FROM t WHERE token(k, j) > 0 AND v > -9;
SELECT k, c FROM t WHERE v > -9 LIMIT 2;
SELECT k, c FROM t WHERE v > -9 PER PARTITION LIMIT 1;
SELECT sum(v) FROM t WHERE v > 0;
SELECT k, count(*) FROM t WHERE v > 0 GROUP BY k, j;
SELECT DISTINCT k, j FROM t WHERE st = 1;
SELECT k, c FROM t WHERE v = 10 OR v = 20;
SELECT k, c FROM t WHERE t > 'a' ALLOW FILTERING;
SELECT k, c FROM t WHERE v IN (10, 20) ALLOW FILTERING;
SELECT k, c FROM t WHERE (c) > (1);
-- @page 1
-- @bind -9
-- @bind 20
-- @bind null
-- @bind unset
SELECT k, c FROM t WHERE v > ?;
-- @page 2
-- @bind -9
-- @bind 20
-- @bind null
-- @bind unset
SELECT k, c FROM t WHERE v > ?;
-- @page 4
-- @bind -9
-- @bind 20
-- @bind null
-- @bind unset
SELECT k, c FROM t WHERE v > ?;
UPDATE t SET v = 0 WHERE k = 1 AND j = 1 AND c = 2;
SELECT k, c FROM t WHERE v > 5;
DELETE v FROM t WHERE k = 3 AND j = 2 AND c = 3;
SELECT k, c FROM t WHERE v > 5;
DELETE FROM t WHERE k = 1 AND j = 1;
SELECT k, c FROM t WHERE v > 5;
