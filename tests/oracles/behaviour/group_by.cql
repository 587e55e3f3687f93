-- GROUP BY takes a leading part of the primary key that covers the partition key.
CREATE TABLE t (p int, q int, a int, b int, v int, PRIMARY KEY ((p, q), a, b));
SELECT p, q, count(*) FROM t GROUP BY p, q;
-- @bind 1, 1, 1, 1, 10
-- @bind 1, 1, 1, 2, 20
-- @bind 1, 1, 2, 1, 35
-- @bind 1, 1, 3, 1, null
-- @bind 1, 2, 1, 1, 5
-- @bind 2, 1, 1, 1, -7
-- @bind 2, 1, 4, 1, 2
-- @bind 2, 1, 4, 2, 3
INSERT INTO t (p, q, a, b, v) VALUES (?, ?, ?, ?, ?);
SELECT p, q, count(*), count(v), sum(v), min(v), max(v), avg(v) FROM t GROUP BY p, q;
SELECT p, q, a, count(*), sum(v), max(v) FROM t GROUP BY p, q, a;
SELECT p, q, a, b, count(*) FROM t GROUP BY p, q, a, b LIMIT 3;
SELECT * FROM t GROUP BY p, q;
SELECT b, v FROM t GROUP BY p, q, a;
SELECT a, b, sum(v) FROM t WHERE p = 1 AND q = 1 GROUP BY a;
SELECT a, b, sum(v) FROM t WHERE p = 1 AND q = 1 GROUP BY a ORDER BY a DESC;
SELECT a, sum(v) FROM t WHERE p = 1 AND q = 1 GROUP BY a ORDER BY a DESC LIMIT 2;
SELECT b, sum(v) FROM t WHERE p = 1 AND q = 1 AND a = 1 GROUP BY b;
SELECT a, sum(v) FROM t WHERE p = 1 AND q = 1 AND a > 1 GROUP BY p, q, a;
SELECT count(*) FROM t WHERE p = 1 AND q = 1 GROUP BY p;
SELECT count(*) FROM t WHERE p = 1 AND q = 1 GROUP BY q;
SELECT count(*) FROM t WHERE p = 1 AND q = 1 GROUP BY p, a;
SELECT count(*) FROM t WHERE p = 9 AND q = 9 GROUP BY a;
SELECT p, count(*) FROM t WHERE p IN (2, 1) AND q = 1 GROUP BY p, q;
SELECT p, a, count(*) FROM t WHERE p IN (2, 1) AND q = 1 GROUP BY p, a;
SELECT p, a, count(*) FROM t WHERE p IN (2, 1) AND q = 1 GROUP BY a;
-- @page 0
SELECT p, a, count(*) FROM t WHERE p IN (2, 1) AND q = 1 GROUP BY p, q, a ORDER BY a DESC;
SELECT q, count(*) FROM t WHERE p = 1 GROUP BY q ALLOW FILTERING;
SELECT p, q, b, count(*) FROM t WHERE a = 1 GROUP BY p, q, b ALLOW FILTERING;
SELECT p, q, count(*) FROM t WHERE v > 4 GROUP BY p, q ALLOW FILTERING;
SELECT p, q, count(*) FROM t WHERE token(p, q) > token(1, 2) GROUP BY p, q;
SELECT p, q, count(*) FROM t GROUP BY p, q LIMIT 2;
SELECT p, q, count(*) FROM t GROUP BY p, q PER PARTITION LIMIT 1;
SELECT p, q, a, count(*) FROM t GROUP BY p, q, a PER PARTITION LIMIT 1;
SELECT p, q, a, count(*) FROM t GROUP BY p, q, a PER PARTITION LIMIT 2 LIMIT 4;
SELECT DISTINCT p, q, count(p) FROM t GROUP BY p, q;
SELECT DISTINCT p, q FROM t GROUP BY p, q, a;
SELECT count(*) FROM t GROUP BY p;
SELECT count(*) FROM t GROUP BY q, p;
SELECT count(*) FROM t GROUP BY p, q, b;
SELECT count(*) FROM t GROUP BY p, p;
SELECT count(*) FROM t GROUP BY a;
SELECT count(*) FROM t GROUP BY p, q, v;
SELECT count(*) FROM t GROUP BY nothing;
SELECT p AS x, count(*) FROM t GROUP BY x, q;
SELECT count(*) FROM t LIMIT 1 GROUP BY p, q;
DELETE FROM t WHERE p = 1 AND q = 2 AND a = 1;
DELETE FROM t WHERE p = 1 AND q = 1 AND a = 1 AND b = 1;
SELECT p, q, b, count(*) FROM t GROUP BY p, q;
