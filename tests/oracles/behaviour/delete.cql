-- DELETE of cells, rows, ranges and partitions.
CREATE TABLE t (k int, a int, b int, v int, w int, PRIMARY KEY (k, a, b));
CREATE TABLE down (k int, a int, b int, PRIMARY KEY (k, a, b)) WITH CLUSTERING ORDER BY (a DESC, b ASC);
-- @bind 1, 1
-- @bind 1, 2
-- @bind 1, 3
-- @bind 2, 1
-- @bind 2, 2
-- @bind 2, 3
-- @bind 3, 1
-- @bind 3, 2
-- @bind 3, 3
-- @bind 4, 1
-- @bind 4, 2
-- @bind 4, 3
-- @bind 5, 1
-- @bind 5, 2
-- @bind 5, 3
INSERT INTO t (k, a, b, v, w) VALUES (1, ?, ?, 0, 0);
-- @bind 1, 1
-- @bind 1, 2
-- @bind 1, 3
-- @bind 2, 1
-- @bind 2, 2
-- @bind 2, 3
-- @bind 3, 1
-- @bind 3, 2
-- @bind 3, 3
-- @bind 4, 1
-- @bind 4, 2
-- @bind 4, 3
-- @bind 5, 1
-- @bind 5, 2
-- @bind 5, 3
INSERT INTO down (k, a, b) VALUES (1, ?, ?);
DELETE v FROM t WHERE k = 1 AND a = 1 AND b = 1;
DELETE v, w FROM t WHERE k = 1 AND a = 1 AND b IN (2, 9);
DELETE FROM t WHERE k = 1 AND a = 1 AND b = 3;
SELECT * FROM t WHERE k = 1 AND a = 1;
DELETE FROM t WHERE k = 1 AND a = 1;
DELETE FROM t WHERE k = 1 AND a = 2 AND b > 1 AND b <= 2;
DELETE FROM t WHERE k = 1 AND a IN (3, 4) AND b >= 3;
DELETE FROM t WHERE k = 1 AND a > 4 AND a < 2;
DELETE FROM t WHERE k = 1 AND a IN ();
DELETE FROM t WHERE k IN ();
SELECT a, b FROM t;
DELETE FROM t WHERE k = 1 AND (a, b) > (3, 1) AND (a, b) <= (4, 1);
DELETE FROM t WHERE k = 1 AND (a, b) IN ((5, 1), (2, 3));
SELECT a, b FROM t;
DELETE FROM t WHERE k = 1 AND a < 3;
DELETE FROM t WHERE k = 1 AND a >= 5;
SELECT a, b FROM t WHERE k = 1 ORDER BY a DESC;
DELETE FROM t WHERE k IN (1, 2);
SELECT * FROM t;

DELETE FROM down WHERE k = 1 AND a > 4;
DELETE FROM down WHERE k = 1 AND a <= 1;
DELETE FROM down WHERE k = 1 AND (a, b) >= (2, 3) AND (a, b) < (4, 2);
SELECT a, b FROM down;

DELETE FROM t;
DELETE * FROM t WHERE k = 1;
DELETE FROM t WHERE a = 1;
DELETE FROM t WHERE k > 1;
DELETE FROM t WHERE token(k) > 1;
DELETE FROM t WHERE k = null;
DELETE FROM t WHERE k = 1 AND a = null;
DELETE FROM t WHERE k = 1 AND b = 1;
DELETE FROM t WHERE k = 1 AND a > 1 AND b = 1;
DELETE FROM t WHERE k = 1 AND a != 1;
DELETE FROM t WHERE k = 1 AND v = 1;
DELETE FROM t WHERE k = 1 AND a = 1 AND b = 1 AND v = 1;
DELETE v FROM t WHERE k = 1;
DELETE v FROM t WHERE k = 1 AND a = 1;
DELETE v FROM t WHERE k = 1 AND a = 1 AND b > 1;
DELETE v, v FROM t WHERE k = 1 AND a = 1 AND b = 1;
DELETE k FROM t WHERE k = 1 AND a = 1 AND b = 1;
DELETE b FROM t WHERE k = 1 AND a = 1 AND b = 1;
DELETE nothing FROM t WHERE k = 1 AND a = 1 AND b = 1;
DELETE FROM t USING TTL 5 WHERE k = 1;
DELETE FROM t WHERE k = 1 LIMIT 1;
DELETE FROM missing WHERE k = 1;
