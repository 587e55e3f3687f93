-- Corners of expressions and types, of the kinds that generated statements reach.
CREATE TABLE t (k int PRIMARY KEY, u tuple<int, text, set<int>>, du duration, ld list<duration>, ls list<frozen<set<int>>>, ss frozen<set<frozen<set<int>>>>, ms map<int, frozen<list<frozen<map<int, int>>>>>, lu list<tuple<set<int>, int>>);
-- A constant may stand for a tuple.
INSERT INTO t (k, u) VALUES (1, 1);
INSERT INTO t (k, u) VALUES (2, '2:a\:b\@');
INSERT INTO t (k, u) VALUES (3, '@:@:000000010000000400000007');
INSERT INTO t (k, u) VALUES (4, 0x0000000400000004);
INSERT INTO t (k, u) VALUES (5, '');
INSERT INTO t (k, u) VALUES (6, '6:');
INSERT INTO t (k, u) VALUES (7, 'a');
INSERT INTO t (k, u) VALUES (7, true);
INSERT INTO t (k, u) VALUES (7, '1:a:@:@');
INSERT INTO t (k, u) VALUES (7, '1:a:x');
SELECT k, u FROM t;
-- Bound sets and maps are put in order inside collections, but not inside tuples.
-- @bind [{2, 1, 2}], {{2, 1}, {1, 3}, {1, 2}}, {1: [{2: 2, 1: 1}]}, [({2, 1}, 1)], {2, 1}
UPDATE t SET ls = ?, ss = ?, ms = ?, lu = ?, u = (1, 'a', ?) WHERE k = 8;
SELECT ls, ss, ms, lu, u FROM t WHERE k = 8;
-- A bad duration has the same error in JSON as outside it.
INSERT INTO t JSON '{"k": 9, "ld": ["1d1d"]}';
INSERT INTO t (k, du) VALUES (9, from_json('"x"'));
INSERT INTO t (k, ld) VALUES (9, from_json('["1h1d"]'));
-- A function that fails inside an aggregate is named.
CREATE TABLE n (k int PRIMARY KEY, i int);
INSERT INTO n (k, i) VALUES (1, 1);
INSERT INTO n (k, i) VALUES (2, 1);
INSERT INTO n (k, i) VALUES (3, 1);
SELECT sum(i / 0) FROM n;
SELECT k, max(i % 0) FROM n GROUP BY k;
SELECT sum(i / 0) FROM n WHERE k = 3;
-- All the fields of a tuple's constant are read before any is checked.
CREATE TABLE f (k int PRIMARY KEY, u tuple<bigint, map<int, int>, boolean>);
INSERT INTO f (k, u) VALUES (1, '::1');
-- Months are counted in the Julian calendar until 15 October 1582.
CREATE TABLE days (k int PRIMARY KEY, d date, u tuple<blob, frozen<list<int>>, int>, l list<int>);
INSERT INTO days (k, d) VALUES (1, 1);
INSERT INTO days (k, d) VALUES (2, 4294967295);
INSERT INTO days (k, d) VALUES (3, '1500-02-09');
INSERT INTO days (k, d) VALUES (4, '1582-09-20');
INSERT INTO days (k, d) VALUES (5, '1582-10-31');
SELECT k, d + 1mo, d - 1mo, d + 100y FROM days;
-- Other mistakes are reported before a constant that is no valid tuple.
SELECT k FROM days WHERE u <= '::1' AND l > [1] ALLOW FILTERING;
