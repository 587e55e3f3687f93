-- A bound collection, tuple, user type or vector that is malformed is refused, and changes nothing.
CREATE TYPE box (n int, l frozen<list<int>>);
CREATE TABLE t (k int PRIMARY KEY, l list<int>, s set<int>, m map<int, int>, f frozen<list<int>>, ll list<frozen<list<int>>>, ms map<int, frozen<set<int>>>, p tuple<int, list<int>>, u box, lp list<frozen<tuple<int, list<int>>>>, v vector<int, 2>, vl vector<frozen<list<int>>, 1>);
INSERT INTO t (k, l, s, m, f, ll, ms, p, u, lp, v, vl) VALUES (1, [1], {1}, {1: 1}, [1], [[1]], {1: {1}}, (1, [1]), {n: 1, l: [1]}, [(1, [1])], [1, 1], [[1]]);
-- @bind 0xfffffffe
-- @bind 0x80000000
-- @bind 0x7fffffff
-- @bind 0x0000
-- @bind 0x
-- @bind 0x000000020000000400000001
-- @bind 0x0000000000
-- @bind 0x00000001000000050000
UPDATE t SET l = ? WHERE k = 1;
-- @bind 0xfffffffe
-- @bind 0x80000000
-- @bind 0x7fffffff
-- @bind 0x0000
-- @bind 0x
-- @bind 0x000000020000000400000001
-- @bind 0x0000000000
-- @bind 0x00000001000000050000
-- @bind 0x00000001ffffffff
UPDATE t SET s = ? WHERE k = 1;
-- @bind 0xfffffffe
-- @bind 0x80000000
-- @bind 0x7fffffff
-- @bind 0x0000
-- @bind 0x
-- @bind 0x000000020000000400000001
-- @bind 0x0000000000
-- @bind 0x00000001000000050000
-- @bind 0x00000001ffffffff
UPDATE t SET m = ? WHERE k = 1;
-- @bind 0xfffffffe
-- @bind 0x80000000
-- @bind 0x7fffffff
-- @bind 0x0000
-- @bind 0x
-- @bind 0x000000020000000400000001
-- @bind 0x0000000000
-- @bind 0x00000001000000050000
UPDATE t SET f = ? WHERE k = 1;
-- @bind 0xfffffffe
UPDATE t SET l = l + ? WHERE k = 1;
-- @bind 0xfffffffe
UPDATE t SET l = l - ? WHERE k = 1;
-- @bind 0xfffffffe
UPDATE t SET m = m - ? WHERE k = 1;
-- @bind 0x0000000100000004fffffffe
-- @bind 0x0000000100000000
-- @bind 0x000000010000000400000001
UPDATE t SET ll = ? WHERE k = 1;
-- @bind 0x00000001000000040000000100000004fffffffe
UPDATE t SET ms = ? WHERE k = 1;
-- @bind 0xfffffffe
UPDATE t SET ms[2] = ? WHERE k = 1;
-- @bind 0x000000040000000100
-- @bind 0x000000050000
UPDATE t SET p = ? WHERE k = 1;
-- @bind 0x0000000100
-- @bind 0x000000000000000000
-- @bind 0x
UPDATE t SET v = ? WHERE k = 1;
-- @bind 0x0400000001
UPDATE t SET vl = ? WHERE k = 1;
-- @bind 0xfffffffe
SELECT k FROM t WHERE k IN ?;
-- @bind 0xfffffffe
SELECT k FROM t WHERE f = ? ALLOW FILTERING;
-- @bind 0xfffffffe
UPDATE t SET l = [2] WHERE k = 1 IF s = ?;
-- @bind 0xfffffffe
UPDATE t SET l = [2] WHERE k = 1 IF s IN ?;
SELECT * FROM t;

-- Within a tuple, Cassandra lets a negative count stand, and reads it as zero.
-- @bind 0x000000040000000100000004fffffffe
UPDATE t SET p = ? WHERE k = 1;
SELECT toJson(p) FROM t;
