-- Finding partitions: by key, by IN and by token.
CREATE TABLE t (k int, c int, v text, PRIMARY KEY (k, c));
CREATE TABLE pair (a int, b text, v int, PRIMARY KEY ((a, b)));
SELECT * FROM t;
-- @bind 0, 1
-- @bind 1, 1
-- @bind 1, 2
-- @bind 2, 1
-- @bind 3, 1
-- @bind 4, 1
-- @bind -1, 1
-- @bind 200, 1
INSERT INTO t (k, c, v) VALUES (?, ?, 'v');
-- @bind 1, 'a'
-- @bind 1, 'b'
-- @bind 2, 'a'
-- @bind 2, ''
-- @bind -7, 'ไทย'
INSERT INTO pair (a, b, v) VALUES (?, ?, 0);
SELECT token(k), k, c FROM t;
SELECT token(a, b), a, b FROM pair;
SELECT * FROM t WHERE k = 1;
SELECT * FROM t WHERE k = 99;
SELECT k, c FROM t WHERE k IN (4, 200, -1, 1, 4, 99);
SELECT k, c FROM t WHERE k IN ();
SELECT k, c FROM t WHERE k IN (2, 1) AND c = 1;
SELECT a, b FROM pair WHERE a IN (2, 1) AND b IN ('b', 'a', '');
SELECT a, b FROM pair WHERE b = 'a' AND a IN (2, 1);

SELECT k FROM t WHERE token(k) > token(2);
SELECT k FROM t WHERE token(k) >= token(2);
SELECT k FROM t WHERE token(k) < token(0);
SELECT k FROM t WHERE token(k) <= token(0);
SELECT k FROM t WHERE token(k) = token(2);
SELECT k FROM t WHERE token(k) = -4069959284402364209;
SELECT k FROM t WHERE token(k) > token(1) AND token(k) <= token(4);
SELECT k FROM t WHERE token(k) >= token(2) AND token(k) <= token(2);
SELECT k FROM t WHERE token(k) > token(2) AND token(k) <= token(2);
SELECT k FROM t WHERE token(k) > token(3) AND token(k) < token(1);
SELECT k FROM t WHERE token(k) > -9223372036854775808 AND token(k) <= 9223372036854775807;
SELECT k FROM t WHERE token(k) > 9223372036854775807;
-- As an upper bound, the smallest token stands for the end of the ring.
SELECT k FROM t WHERE token(k) > 0 AND token(k) <= -9223372036854775808;
SELECT k FROM t WHERE token(k) < -9223372036854775808;
SELECT k FROM t WHERE token(k) > token(0) AND k IN (1, 2, 3);
SELECT k FROM t WHERE k = 1 AND token(k) > 0;
SELECT a, b FROM pair WHERE token(a, b) > token(1, 'a');

SELECT * FROM t WHERE k > 1;
SELECT * FROM t WHERE k = 1 AND k = 2;
SELECT * FROM t WHERE k IN (1, 2) AND k = 2;
SELECT * FROM t WHERE k = null;
SELECT * FROM t WHERE k IN (1, null);
SELECT * FROM t WHERE token(c) > 0;
SELECT * FROM t WHERE token(k, c) > 0;
SELECT * FROM t WHERE token(k, k) > 0;
SELECT * FROM t WHERE token(nothing) > 0;
SELECT * FROM t WHERE token(k) > 'a';
SELECT * FROM t WHERE token(k) > 9223372036854775808;
SELECT * FROM t WHERE token(k) > token('a');
SELECT * FROM t WHERE token(k) > token(1, 2);
SELECT * FROM t WHERE token(k) != 0;
SELECT * FROM t WHERE token(k) IN (0, 1);
SELECT * FROM t WHERE token(k) > 0 AND token(k) > 1;
SELECT * FROM t WHERE token(k) = 0 AND token(k) > 1;
SELECT * FROM t WHERE token(k) > 0 AND c = 1;
SELECT * FROM pair WHERE a = 1;
SELECT * FROM pair WHERE b = 'a';
SELECT * FROM pair WHERE token(a) > 0;
SELECT * FROM pair WHERE token(b, a) > 0;
SELECT * FROM pair WHERE token(a, b) > token(1);
