-- Relations on several clustering columns at once compare values, whatever order the table keeps them in.
CREATE TABLE t (k int, a int, b int, c int, v int, PRIMARY KEY (k, a, b, c));
CREATE TABLE mixed (k int, a int, b int, c int, PRIMARY KEY (k, a, b, c)) WITH CLUSTERING ORDER BY (a DESC, b ASC, c DESC);
-- @bind 1, 1, 1
-- @bind 1, 1, 2
-- @bind 1, 2, 1
-- @bind 2, 1, 1
-- @bind 2, 1, 2
-- @bind 2, 2, 1
-- @bind 2, 2, 2
-- @bind 3, 1, 1
INSERT INTO t (k, a, b, c) VALUES (0, ?, ?, ?);
SELECT a, b, c FROM t WHERE k = 0 AND (a) = (1);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) = (2, 1);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) > (2, 1);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) <= (2, 1);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b, c) >= (2, 1, 2);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b, c) < (2, 2, 2);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b, c) > (1, 1, 1) AND (a, b) < (2, 2);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) >= (1, 2) AND a < 3;
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) > (2, 2) AND (a, b) < (1, 1);
SELECT a, b, c FROM t WHERE k = 0 AND a = 2 AND (b, c) > (1, 1);
SELECT a, b, c FROM t WHERE k = 0 AND a IN (2, 1) AND (b, c) <= (1, 1);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) = (2, 2) AND c > 1;
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) IN ((3, 1), (1, 1), (3, 1), (9, 9));
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) IN ((2, 2), (1, 1)) AND c = 2;
SELECT a, b, c FROM t WHERE k = 0 AND (a, b, c) > (1, 1, 2) ORDER BY a DESC LIMIT 4;
SELECT a, b, c FROM t WHERE k = 0 AND (a, b, c) > (1, 1, 2) ORDER BY a ASC LIMIT 4;

-- @bind 1, 1, 1
-- @bind 1, 1, 2
-- @bind 1, 2, 1
-- @bind 2, 1, 1
-- @bind 2, 1, 2
-- @bind 2, 2, 1
-- @bind 2, 2, 2
-- @bind 3, 1, 1
INSERT INTO mixed (k, a, b, c) VALUES (0, ?, ?, ?);
SELECT a, b, c FROM mixed WHERE k = 0 AND (a) = (1);
SELECT a, b, c FROM mixed WHERE k = 0 AND (a, b) = (2, 1);
SELECT a, b, c FROM mixed WHERE k = 0 AND (a, b) > (2, 1);
SELECT a, b, c FROM mixed WHERE k = 0 AND (a, b) <= (2, 1);
SELECT a, b, c FROM mixed WHERE k = 0 AND (a, b, c) >= (2, 1, 2);
SELECT a, b, c FROM mixed WHERE k = 0 AND (a, b, c) < (2, 2, 2);
SELECT a, b, c FROM mixed WHERE k = 0 AND (a, b, c) > (1, 1, 1) AND (a, b) < (2, 2);
SELECT a, b, c FROM mixed WHERE k = 0 AND (a, b) >= (1, 2) AND a < 3;
SELECT a, b, c FROM mixed WHERE k = 0 AND (a, b) > (2, 2) AND (a, b) < (1, 1);
SELECT a, b, c FROM mixed WHERE k = 0 AND a = 2 AND (b, c) > (1, 1);
SELECT a, b, c FROM mixed WHERE k = 0 AND a IN (2, 1) AND (b, c) <= (1, 1);
SELECT a, b, c FROM mixed WHERE k = 0 AND (a, b) = (2, 2) AND c > 1;
SELECT a, b, c FROM mixed WHERE k = 0 AND (a, b) IN ((3, 1), (1, 1), (3, 1), (9, 9));
SELECT a, b, c FROM mixed WHERE k = 0 AND (a, b) IN ((2, 2), (1, 1)) AND c = 2;
SELECT a, b, c FROM mixed WHERE k = 0 AND (a, b, c) > (1, 1, 2) ORDER BY a DESC LIMIT 4;
SELECT a, b, c FROM mixed WHERE k = 0 AND (a, b, c) > (1, 1, 2) ORDER BY a ASC LIMIT 4;

SELECT a, b, c FROM t WHERE k = 0 AND (a, b) IN ();
SELECT a, b, c FROM t WHERE k = 0 AND (b, a) = (1, 1);
SELECT a, b, c FROM t WHERE k = 0 AND (a, c) = (1, 1);
SELECT a, b, c FROM t WHERE k = 0 AND (a, a) = (1, 1);
SELECT a, b, c FROM t WHERE k = 0 AND (b, c) = (1, 1);
SELECT a, b, c FROM t WHERE k = 0 AND (b, c) > (1, 1);
SELECT a, b, c FROM t WHERE (k, a) = (0, 1);
SELECT a, b, c FROM t WHERE k = 0 AND (c, v) = (1, 1);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) = (1, 1, 1);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) = (1);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) > (1, 'x');
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) = (1, null);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) IN ((1, 1), (1, 1, 1));
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) != (1, 1);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) = (1, 1) AND a = 1;
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) > (1, 1) AND (a, b) > (1, 2);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) > (1, 1) AND (b, c) < (2, 2);
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) > (1, 1) AND c = 1;
SELECT a, b, c FROM t WHERE k = 0 AND (a, b) > (1, 1) AND b < 2;
SELECT a, b, c FROM t WHERE (a, b) = (1, 1);
SELECT a, b, c FROM t WHERE (a, b) > (2, 1) ALLOW FILTERING;
SELECT a, b, c FROM t WHERE k = 0 AND (b, c) = (1, 1) ALLOW FILTERING;
SELECT a, b, c FROM t WHERE k = 0 AND (b, c) > (1, 1) ALLOW FILTERING;
