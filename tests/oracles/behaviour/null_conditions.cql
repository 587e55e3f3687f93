-- Null in each form of IF, against a row of nulls (1), a row of values (2) and no row (3).
CREATE TYPE box (n int);
CREATE TABLE t (k int PRIMARY KEY, w int, n int, x text, b blob, l list<int>, s set<int>, m map<int, int>, f frozen<list<int>>, p tuple<int, int>, u box, fu frozen<box>);
INSERT INTO t (k) VALUES (1);
INSERT INTO t (k, n, x, b, l, s, m, f, p, u, fu) VALUES (2, 1, 'a', 0x01, [1], {1}, {1: 1}, [1], (1, 1), {n: 1}, {n: 1});
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF n IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF x IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF b IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF l IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF s IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF m IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF f IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF p IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF u IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF fu IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF l[0] IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF m[1] IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF f[0] IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF u.n IN ?;
-- @bind 1, 0x00000001ffffffff
-- @bind 2, 0x00000001ffffffff
UPDATE t SET w = 1 WHERE k = ? IF fu.n IN ?;
-- @bind 1, null
-- @bind 2, null
UPDATE t SET w = 1 WHERE k = ? IF n IN (?);
-- @bind 1, null
-- @bind 2, null
UPDATE t SET w = 1 WHERE k = ? IF n != ?;
-- @bind 1, null
-- @bind 1, 0x00000000
UPDATE t SET w = 1 WHERE k = ? IF n IN ?;
-- @bind 1, null
UPDATE t SET w = 1 WHERE k = ? IF n < ?;
-- @bind 1, null
-- @bind 2, null
UPDATE t SET w = 1 WHERE k = ? IF l IN (?);
-- @bind 1, null
-- @bind 2, null
UPDATE t SET w = 1 WHERE k = ? IF l != ?;
-- @bind 1, null
-- @bind 1, 0x00000000
UPDATE t SET w = 1 WHERE k = ? IF l IN ?;
-- @bind 1, null
UPDATE t SET w = 1 WHERE k = ? IF l < ?;
-- @bind 1, null
-- @bind 2, null
UPDATE t SET w = 1 WHERE k = ? IF u IN (?);
-- @bind 1, null
-- @bind 2, null
UPDATE t SET w = 1 WHERE k = ? IF u != ?;
-- @bind 1, null
-- @bind 1, 0x00000000
UPDATE t SET w = 1 WHERE k = ? IF u IN ?;
-- @bind 1, null
UPDATE t SET w = 1 WHERE k = ? IF u < ?;
-- @bind 1, null
-- @bind 2, null
UPDATE t SET w = 1 WHERE k = ? IF m[1] IN (?);
-- @bind 1, null
-- @bind 2, null
UPDATE t SET w = 1 WHERE k = ? IF m[1] != ?;
-- @bind 1, null
-- @bind 1, 0x00000000
UPDATE t SET w = 1 WHERE k = ? IF m[1] IN ?;
-- @bind 1, null
UPDATE t SET w = 1 WHERE k = ? IF m[1] < ?;
-- @bind 1, null
-- @bind 2, null
UPDATE t SET w = 1 WHERE k = ? IF s CONTAINS ?;
-- @bind 1, null
-- @bind 2, null
UPDATE t SET w = 1 WHERE k = ? IF m CONTAINS KEY ?;
-- @bind 1, 0x000000020000000400000001ffffffff
-- @bind 2, 0x00000002ffffffff0000000400000001
-- @bind 1, 0x0000000100000000
-- @bind 3, 0x00000001ffffffff
DELETE w FROM t WHERE k = ? IF n IN ?;

-- An empty value in the list stays a value, for the types in which it means something.
-- @bind 1, 0x0000000100000000
UPDATE t SET w = 1 WHERE k = ? IF x IN ?;
-- @bind 1, 0x0000000100000000
UPDATE t SET w = 1 WHERE k = ? IF b IN ?;
-- @bind 1, 0x0000000100000000
UPDATE t SET w = 1 WHERE k = ? IF p IN ?;
-- @bind 1, 0x0000000100000000
UPDATE t SET w = 1 WHERE k = ? IF u IN ?;
-- @bind 1, 0x0000000100000000
UPDATE t SET w = 1 WHERE k = ? IF fu IN ?;
-- @bind 1, 0x0000000100000000
UPDATE t SET w = 1 WHERE k = ? IF l IN ?;

-- The list of a WHERE's IN may hold a null too.
CREATE TABLE c (k int, c int, v int, PRIMARY KEY (k, c));
INSERT INTO c (k, c) VALUES (1, 1);
-- @bind 0x00000001ffffffff
-- @bind 0x0000000100000000
SELECT * FROM c WHERE k IN ?;
-- @bind 0x00000001ffffffff
-- @bind 0x0000000100000000
SELECT * FROM c WHERE k = 1 AND c IN ?;
-- @bind 0x00000001ffffffff
-- @bind 0x0000000100000000
SELECT * FROM c WHERE v IN ? ALLOW FILTERING;
-- @bind 0x00000001ffffffff
-- @bind 0x0000000100000000
DELETE FROM c WHERE k IN ?;
