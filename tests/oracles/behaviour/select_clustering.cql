-- Restrictions on clustering columns.
CREATE TABLE t (k int, a int, b int, c int, v text, PRIMARY KEY (k, a, b, c));
-- @bind 1, 1, 1
-- @bind 1, 1, 2
-- @bind 1, 2, 1
-- @bind 2, 1, 1
-- @bind 2, 2, 1
-- @bind 2, 2, 2
-- @bind 3, 1, 1
INSERT INTO t (k, a, b, c, v) VALUES (0, ?, ?, ?, 'v');
SELECT a, b, c FROM t WHERE k = 0 AND a = 2;
SELECT a, b, c FROM t WHERE c = 2 AND b = 2 AND a = 2 AND k = 0;
SELECT a, b, c FROM t WHERE k = 0 AND a = 9;
SELECT a, b, c FROM t WHERE k = 0 AND a > 2;
SELECT a, b, c FROM t WHERE k = 0 AND a >= 2;
SELECT a, b, c FROM t WHERE k = 0 AND a < 2;
SELECT a, b, c FROM t WHERE k = 0 AND a <= 1;
SELECT a, b, c FROM t WHERE k = 0 AND a > 1 AND a < 3;
SELECT a, b, c FROM t WHERE k = 0 AND a >= 3 AND a <= 3;
SELECT a, b, c FROM t WHERE k = 0 AND a > 2 AND a <= 2;
SELECT a, b, c FROM t WHERE k = 0 AND a > 3 AND a < 1;
SELECT a, b, c FROM t WHERE k = 0 AND a = 2 AND b > 1;
SELECT a, b, c FROM t WHERE k = 0 AND a IN (3, 1, 3);
SELECT a, b, c FROM t WHERE k = 0 AND a IN ();
SELECT a, b, c FROM t WHERE k = 0 AND a IN (2, 1) AND b = 2;
SELECT a, b, c FROM t WHERE k = 0 AND a IN (2, 1) AND b IN (2, 1) AND c > 1;
SELECT a, b, c FROM t WHERE k = 0 AND a IN (2, 1) AND b IN (2, 1) AND c IN (1);

SELECT * FROM t WHERE k = 0 AND b = 1;
SELECT * FROM t WHERE k = 0 AND a = 1 AND c = 1;
SELECT * FROM t WHERE k = 0 AND a > 1 AND b = 1;
SELECT * FROM t WHERE k = 0 AND b = 1 AND a > 1;
SELECT * FROM t WHERE k = 0 AND a > 1 AND b > 1;
SELECT * FROM t WHERE k = 0 AND a = 1 AND a = 1;
SELECT * FROM t WHERE k = 0 AND a = 1 AND a > 0;
SELECT * FROM t WHERE k = 0 AND a > 0 AND a = 1;
SELECT * FROM t WHERE k = 0 AND a IN (1, 2) AND a = 1;
SELECT * FROM t WHERE k = 0 AND a > 0 AND a IN (1, 2);
SELECT * FROM t WHERE k = 0 AND a > 0 AND a >= 1;
SELECT * FROM t WHERE k = 0 AND a < 0 AND a < 1;
SELECT * FROM t WHERE k = 0 AND a != 1;
SELECT * FROM t WHERE k = 0 AND a = null;
SELECT * FROM t WHERE k = 0 AND a IN (1, null);
SELECT * FROM t WHERE k = 0 AND a = 'one';
SELECT * FROM t WHERE k = 0 AND a IS NOT NULL;
SELECT * FROM t WHERE k = 0 AND a CONTAINS 1;
SELECT * FROM t WHERE k = 0 AND a CONTAINS KEY 1;
SELECT * FROM t WHERE k = 0 AND v LIKE 'v%';
SELECT * FROM t WHERE k = 0 AND a = 1 OR a = 2;
SELECT * FROM t WHERE k = 0 AND a BETWEEN 1 AND 2;
SELECT * FROM t WHERE k = 0 AND a NOT IN (1);
SELECT * FROM t WHERE k = 0 AND nothing = 1;
SELECT * FROM t WHERE a = 1;
