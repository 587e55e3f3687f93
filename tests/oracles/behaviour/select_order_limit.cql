-- ORDER BY, LIMIT, PER PARTITION LIMIT and DISTINCT.
CREATE TABLE t (k int, a int, b int, v int, PRIMARY KEY (k, a, b));
CREATE TABLE mixed (k int, a int, b int, PRIMARY KEY (k, a, b)) WITH CLUSTERING ORDER BY (a DESC, b ASC);
CREATE TABLE pair (p int, q int, c int, PRIMARY KEY ((p, q), c));
-- @bind 1, 1, 1
-- @bind 1, 1, 2
-- @bind 1, 3, 1
-- @bind 2, 1, 1
-- @bind 2, 2, 2
-- @bind 2, 4, 1
-- @bind 0, 5, 5
INSERT INTO t (k, a, b) VALUES (?, ?, ?);
-- @bind 1, 1, 1
-- @bind 1, 1, 2
-- @bind 1, 3, 1
-- @bind 2, 1, 1
-- @bind 2, 2, 2
-- @bind 2, 4, 1
-- @bind 0, 5, 5
INSERT INTO mixed (k, a, b) VALUES (?, ?, ?);
-- @bind 1, 1, 1
-- @bind 1, 1, 2
-- @bind 1, 3, 1
-- @bind 2, 1, 1
-- @bind 2, 2, 2
-- @bind 2, 4, 1
-- @bind 0, 5, 5
INSERT INTO pair (p, q, c) VALUES (?, ?, ?);

SELECT a, b FROM t WHERE k = 1 ORDER BY a ASC;
SELECT a, b FROM t WHERE k = 1 ORDER BY a DESC;
SELECT a, b FROM t WHERE k = 1 AND a < 3 ORDER BY a DESC, b DESC LIMIT 1;
SELECT a, b FROM t WHERE k = 1 AND a = 1 ORDER BY b DESC;
SELECT a, b FROM t WHERE k = 1 AND a IN (1, 3) ORDER BY a DESC;
SELECT a, b FROM t WHERE k = 1 AND a IN (1, 3) ORDER BY b DESC;
SELECT a, b FROM mixed WHERE k = 1;
SELECT a, b FROM mixed WHERE k = 1 AND a >= 1 AND a < 3;
SELECT a, b FROM mixed WHERE k = 1 ORDER BY a ASC;
SELECT a, b FROM mixed WHERE k = 1 ORDER BY a ASC, b DESC;
SELECT a, b FROM mixed WHERE k = 1 ORDER BY a DESC, b ASC;
SELECT a, b FROM mixed WHERE k = 1 ORDER BY a, b;
SELECT * FROM t WHERE k = 1 ORDER BY b, a;
SELECT * FROM t WHERE k = 1 ORDER BY a, a;
SELECT * FROM t WHERE k = 1 ORDER BY k;
SELECT * FROM t WHERE k = 1 ORDER BY v;
SELECT * FROM t WHERE k = 1 ORDER BY nothing;
SELECT * FROM t WHERE token(k) = token(1) ORDER BY a;
SELECT * FROM t WHERE a = 1 ORDER BY a ALLOW FILTERING;

-- Sorting across partitions needs the whole result, so paging must be off.
SELECT k, a, b FROM t WHERE k IN (1, 2) ORDER BY a;
SELECT k, a, b FROM t WHERE k IN (1) ORDER BY a DESC;
-- @page 0
SELECT k, a, b FROM t WHERE k IN (2, 1) ORDER BY a;
-- @page 0
SELECT k, a, b FROM t WHERE k IN (2, 1) ORDER BY a DESC, b DESC;
-- @page 0
SELECT k FROM t WHERE k IN (2, 1, 0) ORDER BY a DESC LIMIT 3;
-- @page 0
SELECT k, a, b FROM mixed WHERE k IN (2, 1) ORDER BY a ASC PER PARTITION LIMIT 2;
SELECT k, a, b FROM t WHERE k IN (2, 1) ORDER BY a DESC LIMIT 2;

SELECT k, a, b FROM t LIMIT 4;
SELECT k, a, b FROM t LIMIT 2147483647;
SELECT k, a, b FROM t WHERE k IN (2, 0, 1) LIMIT 2;
SELECT k, a, b FROM t PER PARTITION LIMIT 1;
SELECT k, a, b FROM t PER PARTITION LIMIT 2 LIMIT 4;
SELECT k, a, b FROM t WHERE k = 2 ORDER BY a DESC PER PARTITION LIMIT 2;
SELECT k, a, b FROM t WHERE b = 2 PER PARTITION LIMIT 1 ALLOW FILTERING;
SELECT * FROM t LIMIT 0;
SELECT * FROM t LIMIT -1;
SELECT * FROM t LIMIT 2147483648;
SELECT * FROM t LIMIT 1.5;
SELECT * FROM t LIMIT 'a';
SELECT * FROM t PER PARTITION LIMIT 0;
SELECT * FROM t LIMIT 1 PER PARTITION LIMIT 1;

SELECT DISTINCT k FROM t;
SELECT DISTINCT k FROM t LIMIT 2;
SELECT DISTINCT k, token(k) FROM t WHERE k IN (2, 9, 1);
SELECT DISTINCT k AS id FROM t WHERE token(k) > token(1);
SELECT DISTINCT q, p FROM pair;
SELECT DISTINCT p, q FROM pair WHERE p = 1 ALLOW FILTERING;
SELECT DISTINCT p FROM pair;
SELECT DISTINCT p FROM pair WHERE p = 1 AND q = 1;
SELECT DISTINCT * FROM t;
SELECT DISTINCT k, a FROM t;
SELECT DISTINCT k, writetime(v) FROM t;
SELECT DISTINCT k FROM t WHERE k = 1 AND a = 1;
SELECT DISTINCT k FROM t WHERE v = 1 ALLOW FILTERING;
SELECT DISTINCT k FROM t PER PARTITION LIMIT 1;
DELETE FROM t WHERE k = 0 AND a = 5 AND b = 5;
DELETE FROM t WHERE k = 1 AND a = 1;
SELECT DISTINCT k FROM t;
