-- Counters.
CREATE TABLE t (k int, c int, a counter, b counter, s counter STATIC, PRIMARY KEY (k, c));
UPDATE t SET a = a + 1 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;
UPDATE t SET a = a - 5 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;
UPDATE t SET a += 10 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;
UPDATE t SET a -= -2 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;
UPDATE t SET a = a -1 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;
UPDATE t SET a = a + 0, b = b + 0 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;
UPDATE t SET a = a + 1, a = a + 2 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;
UPDATE t SET b = b + 9223372036854775807 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;
UPDATE t SET b = b + 1 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;
UPDATE t SET a = a + 2 * 3 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;
UPDATE t SET a = a + 1, s = s + 4 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;
UPDATE t SET a = a + 3 WHERE k IN (2, 3, 3) AND c IN (1, 2);
UPDATE t SET s = s - 1 WHERE k = 4;
UPDATE t SET a = 1 WHERE k = 9 AND c = 1;
UPDATE t SET a = null WHERE k = 9 AND c = 1;
UPDATE t SET a = a + null WHERE k = 9 AND c = 1;
UPDATE t SET a = b + 1 WHERE k = 9 AND c = 1;
UPDATE t SET a = 1 + a WHERE k = 9 AND c = 1;
UPDATE t SET a = a + 1.5 WHERE k = 9 AND c = 1;
UPDATE t SET a = a + 'x' WHERE k = 9 AND c = 1;
UPDATE t SET a = a + [1] WHERE k = 9 AND c = 1;
UPDATE t SET a = a + 9223372036854775808 WHERE k = 9 AND c = 1;
UPDATE t SET a = a - -9223372036854775808 WHERE k = 9 AND c = 1;
UPDATE t SET a[0] = 1 WHERE k = 9 AND c = 1;
UPDATE t SET a = a + (int) 1 WHERE k = 9 AND c = 1;
UPDATE t SET a = a + (bigint) 1 WHERE k = 9 AND c = 1;
UPDATE t SET c = c + 1 WHERE k = 9 AND c = 1;
UPDATE t USING TTL 5 SET a = a + 1 WHERE k = 9 AND c = 1;
UPDATE t USING TTL 0 SET a = a + 1 WHERE k = 9 AND c = 1;
UPDATE t USING TIMESTAMP 5 SET a = a + 1 WHERE k = 9 AND c = 1;
UPDATE t SET a = a + 1 WHERE k = 9;
UPDATE t SET a = a + 1 WHERE k = 9 AND c = 1 IF EXISTS;
UPDATE t SET a = a + 1 WHERE k = 9 AND c = 1 IF a = 1;
INSERT INTO t (k, c, a) VALUES (9, 1, 1);
INSERT INTO t (k, c) VALUES (9, 1);
INSERT INTO t JSON '{"k": 9, "c": 1}';
DELETE FROM t USING TIMESTAMP 5 WHERE k = 9;
DELETE FROM t WHERE k = 9 AND c = 1 IF EXISTS;
-- @consistency ANY
UPDATE t SET a = a + 1 WHERE k = 5 AND c = 1;
-- @consistency QUORUM
UPDATE t SET a = a + 1 WHERE k = 5 AND c = 1;
-- @consistency ALL
UPDATE t SET a = a + 1 WHERE k = 5 AND c = 1;
-- @consistency LOCAL_ONE
UPDATE t SET a = a + 1 WHERE k = 5 AND c = 1;
-- @consistency EACH_QUORUM
UPDATE t SET a = a + 1 WHERE k = 5 AND c = 1;
-- @consistency SERIAL
UPDATE t SET a = a + 1 WHERE k = 5 AND c = 1;
-- @consistency TWO
UPDATE t SET a = a + 1 WHERE k = 5 AND c = 1;
-- @bind 5
-- @bind null
-- @bind unset
-- @bind 0x01
-- @bind -2
UPDATE t SET a = a + ? WHERE k = 6 AND c = 1;
SELECT a FROM t WHERE k = 6;
-- @bind 5
-- @bind null
-- @bind unset
-- @bind 0x01
-- @bind -2
UPDATE t SET a = a - ? WHERE k = 6 AND c = 1;
SELECT a FROM t WHERE k = 6;
DELETE FROM t WHERE k = 9;
SELECT * FROM t WHERE k IN (2, 4);
SELECT JSON * FROM t WHERE k IN (2, 4);
SELECT sum(a), avg(a), min(a), max(a), count(b) FROM t WHERE k IN (2, 4);
SELECT a + 1, a * 1.5, -a, a + a FROM t WHERE k IN (2, 4);
SELECT CAST(a AS int), CAST(a AS text), CAST(a AS double) FROM t WHERE k IN (2, 4);
SELECT counterAsBlob(a) FROM t WHERE k IN (2, 4);
SELECT abs(a) FROM t WHERE k IN (2, 4);
SELECT ttl(a) FROM t WHERE k IN (2, 4);
SELECT DISTINCT k, s FROM t WHERE k IN (2, 4);
SELECT k, c FROM t WHERE a = 3 ALLOW FILTERING;
SELECT k, c FROM t WHERE a > 3 ALLOW FILTERING;
SELECT k, c FROM t WHERE a IN (3, 4) ALLOW FILTERING;
SELECT k, c FROM t WHERE s < 0 ALLOW FILTERING;
-- @page 2
SELECT * FROM t;

-- A deleted counter stays deleted.
DELETE a FROM t WHERE k = 2 AND c = 1;
SELECT * FROM t WHERE k = 2;
UPDATE t SET a = a + 1, b = b + 1 WHERE k = 2 AND c = 1;
SELECT * FROM t WHERE k = 2;
DELETE FROM t WHERE k = 2 AND c > 1;
SELECT * FROM t WHERE k = 2;
DELETE FROM t WHERE k = 2;
SELECT * FROM t WHERE k = 2;
