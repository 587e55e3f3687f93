-- Pages end inside partitions, between them and exactly at limits, and never lose or repeat a row.
CREATE TABLE t (k int, c int, v int, PRIMARY KEY (k, c));
CREATE TABLE flat (k int PRIMARY KEY, v int);
CREATE TABLE down (k int, a int, b text, PRIMARY KEY (k, a, b)) WITH CLUSTERING ORDER BY (a DESC, b ASC);
-- @page 1
SELECT * FROM t;
-- @bind 1, 1, 0
-- @bind 1, 2, 1
-- @bind 1, 3, 0
-- @bind 1, 4, 1
-- @bind 2, 1, 1
-- @bind 3, 1, 0
-- @bind 3, 2, 0
-- @bind 3, 3, 1
-- @bind 4, 1, 1
-- @bind 4, 2, 0
INSERT INTO t (k, c, v) VALUES (?, ?, ?);
-- @bind 1
-- @bind 2
-- @bind 3
-- @bind 4
-- @bind 5
INSERT INTO flat (k) VALUES (?);
-- @bind 1, ''
-- @bind 1, 'a'
-- @bind 2, ''
-- @bind 2, 'b'
-- @bind 3, 'a'
INSERT INTO down (k, a, b) VALUES (0, ?, ?);

-- @page 0
SELECT k, c FROM t;
-- @page 1
SELECT k, c FROM t;
-- @page 2
SELECT k, c FROM t;
-- @page 3
SELECT k, c FROM t;
-- @page 4
SELECT k, c FROM t;
-- @page 5
SELECT k, c FROM t;
-- @page 9
SELECT k, c FROM t;
-- @page 10
SELECT k, c FROM t;
-- @page 11
SELECT k, c FROM t;
-- @page 1
SELECT c FROM t WHERE k = 1;
-- @page 3
SELECT c FROM t WHERE k = 1;
-- @page 4
SELECT c FROM t WHERE k = 1;
-- @page 1
SELECT c FROM t WHERE k = 1 ORDER BY c DESC;
-- @page 3
SELECT c FROM t WHERE k = 1 ORDER BY c DESC;
-- @page 1
SELECT c FROM t WHERE k = 1 AND c > 1 AND c <= 3;
-- @page 2
SELECT c FROM t WHERE k = 1 AND c > 1 AND c <= 3;
-- @page 2
SELECT c FROM t WHERE k = 1 AND c IN (4, 1, 3, 9);
-- @page 1
SELECT c FROM t WHERE k = 1 AND c IN (4, 1, 3) ORDER BY c DESC;
-- @page 1
SELECT k, c FROM t WHERE k IN (4, 9, 1, 2);
-- @page 2
SELECT k, c FROM t WHERE k IN (4, 9, 1, 2);
-- @page 4
SELECT k, c FROM t WHERE k IN (4, 9, 1, 2);
-- @page 5
SELECT k, c FROM t WHERE k IN (4, 9, 1, 2);
-- @page 2
SELECT k, c FROM t WHERE k IN (4, 1, 3) AND c >= 2;
-- @page 2
SELECT k, c FROM t LIMIT 6;
-- @page 3
SELECT k, c FROM t LIMIT 6;
-- @page 6
SELECT k, c FROM t LIMIT 6;
-- @page 7
SELECT k, c FROM t LIMIT 6;
-- @page 2
SELECT k, c FROM t WHERE k IN (1, 3) LIMIT 5;
-- @page 1
SELECT k, c FROM t PER PARTITION LIMIT 2;
-- @page 2
SELECT k, c FROM t PER PARTITION LIMIT 2;
-- @page 3
SELECT k, c FROM t PER PARTITION LIMIT 2;
-- @page 1
SELECT k, c FROM t WHERE k IN (1, 2, 3) PER PARTITION LIMIT 2;
-- @page 3
SELECT k, c FROM t WHERE k IN (1, 2, 3) PER PARTITION LIMIT 2;
-- @page 2
SELECT k, c FROM t WHERE k = 1 PER PARTITION LIMIT 3;
-- @page 2
SELECT k, c FROM t PER PARTITION LIMIT 3 LIMIT 5;
-- @page 1
SELECT DISTINCT k FROM t;
-- @page 3
SELECT DISTINCT k FROM t;
-- @page 2
SELECT DISTINCT k FROM t LIMIT 3;
-- @page 1
SELECT DISTINCT k FROM t WHERE k IN (3, 1);
-- @page 2
SELECT k, c FROM t WHERE token(k) > token(1) AND token(k) <= token(3);
-- @page 1
SELECT k, c FROM t WHERE v = 1 ALLOW FILTERING;
-- @page 2
SELECT k, c FROM t WHERE v = 1 ALLOW FILTERING;
-- @page 2
SELECT k, c FROM t WHERE c = 2 ALLOW FILTERING;
-- @page 1
SELECT k, c FROM t WHERE v = 0 PER PARTITION LIMIT 1 ALLOW FILTERING;
-- @page 1
SELECT k FROM flat;
-- @page 2
SELECT k FROM flat;
-- @page 5
SELECT k FROM flat;
-- @page 2
SELECT k FROM flat WHERE k IN (5, 4, 3);
-- @page 1
SELECT a, b FROM down;
-- @page 2
SELECT a, b FROM down;
-- @page 2
SELECT a, b FROM down WHERE k = 0 ORDER BY a ASC;
-- @page 1
SELECT a, b FROM down WHERE k = 0 AND (a, b) > (1, '');

-- Pages of an aggregate count groups.
-- @page 1
SELECT count(*), sum(v) FROM t;
-- @page 3
SELECT count(*), sum(v) FROM t;
-- @page 1
SELECT k, count(*) FROM t GROUP BY k;
-- @page 3
SELECT k, count(*) FROM t GROUP BY k;
-- @page 4
SELECT k, count(*) FROM t GROUP BY k;
-- @page 2
SELECT k, count(*) FROM t GROUP BY k LIMIT 3;
-- @page 1
SELECT k, count(*) FROM t WHERE k IN (1, 3, 4) GROUP BY k;
-- @page 3
SELECT k, c, count(*) FROM t GROUP BY k, c PER PARTITION LIMIT 2;
-- @page 1
SELECT a, count(*) FROM down WHERE k = 0 GROUP BY a;
-- @page 2
SELECT a, count(*) FROM down WHERE k = 0 GROUP BY a;

-- What is deleted fills no page.
DELETE FROM t WHERE k = 1 AND c >= 2 AND c <= 3;
DELETE FROM t WHERE k = 2;
DELETE FROM t WHERE k = 3 AND c = 1;
-- @page 1
SELECT k, c FROM t;
-- @page 2
SELECT k, c FROM t;
-- @page 4
SELECT k, c FROM t;
-- @page 1
SELECT DISTINCT k FROM t;
