-- Conditional statements, and the rows that they answer with.
CREATE TYPE pair (a int, b text);
CREATE TABLE t (k int PRIMARY KEY, v int, w text, d duration, l list<int>, s set<int>, m map<text, int>, f frozen<list<int>>, fm frozen<map<text, int>>, p pair, fp frozen<pair>, x int);
INSERT INTO t (k, v, d, l, s, m, f, fm, p, fp) VALUES (1, 5, 1h, [1, 2], {1, 2}, {'a': 1}, [1, 2], {'a': 1}, {a: 1}, {a: 1}) IF NOT EXISTS;
INSERT INTO t (k) VALUES (1) IF NOT EXISTS;
INSERT INTO t JSON '{"k": 1}' IF NOT EXISTS;
INSERT INTO t JSON '{"k": 2}' IF NOT EXISTS;
UPDATE t SET x = 1 WHERE k = 1 IF v = null;
UPDATE t SET x = 1 WHERE k = 1 IF v != null;
UPDATE t SET x = 1 WHERE k = 1 IF v < null;
UPDATE t SET x = 1 WHERE k = 1 IF v >= null;
UPDATE t SET x = 1 WHERE k = 1 IF w = null;
UPDATE t SET x = 1 WHERE k = 1 IF w != null;
UPDATE t SET x = 1 WHERE k = 1 IF w < null;
UPDATE t SET x = 1 WHERE k = 1 IF w >= null;
UPDATE t SET x = 1 WHERE k = 1 IF v = 5;
UPDATE t SET x = 1 WHERE k = 1 IF v = 6;
UPDATE t SET x = 1 WHERE k = 1 IF v != 5;
UPDATE t SET x = 1 WHERE k = 1 IF v != 6;
UPDATE t SET x = 1 WHERE k = 1 IF v < 5;
UPDATE t SET x = 1 WHERE k = 1 IF v < 6;
UPDATE t SET x = 1 WHERE k = 1 IF v <= 5;
UPDATE t SET x = 1 WHERE k = 1 IF v <= 6;
UPDATE t SET x = 1 WHERE k = 1 IF v > 5;
UPDATE t SET x = 1 WHERE k = 1 IF v > 6;
UPDATE t SET x = 1 WHERE k = 1 IF v >= 5;
UPDATE t SET x = 1 WHERE k = 1 IF v >= 6;
UPDATE t SET x = 1 WHERE k = 1 IF v IN (4, 5);
UPDATE t SET x = 1 WHERE k = 1 IF v IN ();
UPDATE t SET x = 1 WHERE k = 1 IF v IN (null);
UPDATE t SET x = 1 WHERE k = 1 IF w IN ('a', null);
UPDATE t SET x = 1 WHERE k = 1 IF w < 'a';
UPDATE t SET x = 1 WHERE k = 1 IF w != 'a';
UPDATE t SET x = 1 WHERE k = 1 IF w = '';
UPDATE t SET x = 1 WHERE k = 1 IF v > 1 AND v < 5;
UPDATE t SET x = 1 WHERE k = 1 IF w = null AND v = 4;
UPDATE t SET x = 1 WHERE k = 1 IF v = 5 AND v = 6;
UPDATE t SET x = 1 WHERE k = 1 IF v = 2 + 3;
UPDATE t SET x = 1 WHERE k = 1 IF v = 'a';
UPDATE t SET x = 1 WHERE k = 1 IF k = 1;
UPDATE t SET x = 1 WHERE k = 1 IF nothing = 1;
UPDATE t SET x = 1 WHERE k = 1 IF v CONTAINS 1;
UPDATE t SET x = 1 WHERE k = 1 IF v[0] = 1;
UPDATE t SET x = 1 WHERE k = 1 IF d = 60m;
UPDATE t SET x = 1 WHERE k = 1 IF d > 1h;
UPDATE t SET x = 1 WHERE k = 1 IF d != 1d;
UPDATE t SET x = 1 WHERE k = 1 IF EXISTS;
UPDATE t SET x = 1 WHERE k = 1 IF NOT EXISTS;
UPDATE t SET x = 1 WHERE k = 1 IF EXISTS AND v = 5;
UPDATE t SET x = 1 WHERE k = 1 IF s[1] = 1;
UPDATE t SET x = 1 WHERE k = 1 IF l = [1, 2];
UPDATE t SET x = 1 WHERE k = 1 IF l = [];
UPDATE t SET x = 1 WHERE k = 1 IF l = null;
UPDATE t SET x = 1 WHERE k = 1 IF l != null;
UPDATE t SET x = 1 WHERE k = 1 IF l > [1];
UPDATE t SET x = 1 WHERE k = 1 IF l <= [];
UPDATE t SET x = 1 WHERE k = 1 IF l < null;
UPDATE t SET x = 1 WHERE k = 1 IF l IN ([1], [1, 2]);
UPDATE t SET x = 1 WHERE k = 1 IF l IN (null, []);
UPDATE t SET x = 1 WHERE k = 1 IF l CONTAINS 2;
UPDATE t SET x = 1 WHERE k = 1 IF l CONTAINS null;
UPDATE t SET x = 1 WHERE k = 1 IF l CONTAINS KEY 1;
UPDATE t SET x = 1 WHERE k = 1 IF l[1] = 2;
UPDATE t SET x = 1 WHERE k = 1 IF l[5] = null;
UPDATE t SET x = 1 WHERE k = 1 IF l[-1] = 1;
UPDATE t SET x = 1 WHERE k = 1 IF l[null] = 1;
UPDATE t SET x = 1 WHERE k = 1 IF l[0] > 1;
UPDATE t SET x = 1 WHERE k = 1 IF l[0] IN (1, null);
UPDATE t SET x = 1 WHERE k = 1 IF f = [1, 2];
UPDATE t SET x = 1 WHERE k = 1 IF f = [];
UPDATE t SET x = 1 WHERE k = 1 IF f = null;
UPDATE t SET x = 1 WHERE k = 1 IF f != null;
UPDATE t SET x = 1 WHERE k = 1 IF f > [1];
UPDATE t SET x = 1 WHERE k = 1 IF f <= [];
UPDATE t SET x = 1 WHERE k = 1 IF f < null;
UPDATE t SET x = 1 WHERE k = 1 IF f IN ([1], [1, 2]);
UPDATE t SET x = 1 WHERE k = 1 IF f IN (null, []);
UPDATE t SET x = 1 WHERE k = 1 IF f CONTAINS 2;
UPDATE t SET x = 1 WHERE k = 1 IF f CONTAINS null;
UPDATE t SET x = 1 WHERE k = 1 IF f CONTAINS KEY 1;
UPDATE t SET x = 1 WHERE k = 1 IF f[1] = 2;
UPDATE t SET x = 1 WHERE k = 1 IF f[5] = null;
UPDATE t SET x = 1 WHERE k = 1 IF f[-1] = 1;
UPDATE t SET x = 1 WHERE k = 1 IF f[null] = 1;
UPDATE t SET x = 1 WHERE k = 1 IF f[0] > 1;
UPDATE t SET x = 1 WHERE k = 1 IF f[0] IN (1, null);
UPDATE t SET x = 1 WHERE k = 2 IF l = [1, 2];
UPDATE t SET x = 1 WHERE k = 2 IF l = [];
UPDATE t SET x = 1 WHERE k = 2 IF l = null;
UPDATE t SET x = 1 WHERE k = 2 IF l != null;
UPDATE t SET x = 1 WHERE k = 2 IF l > [1];
UPDATE t SET x = 1 WHERE k = 2 IF l <= [];
UPDATE t SET x = 1 WHERE k = 2 IF l < null;
UPDATE t SET x = 1 WHERE k = 2 IF l IN ([1], [1, 2]);
UPDATE t SET x = 1 WHERE k = 2 IF l IN (null, []);
UPDATE t SET x = 1 WHERE k = 2 IF l CONTAINS 2;
UPDATE t SET x = 1 WHERE k = 2 IF l CONTAINS null;
UPDATE t SET x = 1 WHERE k = 2 IF l CONTAINS KEY 1;
UPDATE t SET x = 1 WHERE k = 2 IF l[1] = 2;
UPDATE t SET x = 1 WHERE k = 2 IF l[5] = null;
UPDATE t SET x = 1 WHERE k = 2 IF l[-1] = 1;
UPDATE t SET x = 1 WHERE k = 2 IF l[null] = 1;
UPDATE t SET x = 1 WHERE k = 2 IF l[0] > 1;
UPDATE t SET x = 1 WHERE k = 2 IF l[0] IN (1, null);
UPDATE t SET x = 1 WHERE k = 2 IF f = [1, 2];
UPDATE t SET x = 1 WHERE k = 2 IF f = [];
UPDATE t SET x = 1 WHERE k = 2 IF f = null;
UPDATE t SET x = 1 WHERE k = 2 IF f != null;
UPDATE t SET x = 1 WHERE k = 2 IF f > [1];
UPDATE t SET x = 1 WHERE k = 2 IF f <= [];
UPDATE t SET x = 1 WHERE k = 2 IF f < null;
UPDATE t SET x = 1 WHERE k = 2 IF f IN ([1], [1, 2]);
UPDATE t SET x = 1 WHERE k = 2 IF f IN (null, []);
UPDATE t SET x = 1 WHERE k = 2 IF f CONTAINS 2;
UPDATE t SET x = 1 WHERE k = 2 IF f CONTAINS null;
UPDATE t SET x = 1 WHERE k = 2 IF f CONTAINS KEY 1;
UPDATE t SET x = 1 WHERE k = 2 IF f[1] = 2;
UPDATE t SET x = 1 WHERE k = 2 IF f[5] = null;
UPDATE t SET x = 1 WHERE k = 2 IF f[-1] = 1;
UPDATE t SET x = 1 WHERE k = 2 IF f[null] = 1;
UPDATE t SET x = 1 WHERE k = 2 IF f[0] > 1;
UPDATE t SET x = 1 WHERE k = 2 IF f[0] IN (1, null);
UPDATE t SET x = 1 WHERE k = 1 IF m = {'a': 1};
UPDATE t SET x = 1 WHERE k = 1 IF m != {};
UPDATE t SET x = 1 WHERE k = 1 IF m < {'a': 2};
UPDATE t SET x = 1 WHERE k = 1 IF m CONTAINS 1;
UPDATE t SET x = 1 WHERE k = 1 IF m CONTAINS KEY 'b';
UPDATE t SET x = 1 WHERE k = 1 IF m['a'] = 1;
UPDATE t SET x = 1 WHERE k = 1 IF m['b'] = null;
UPDATE t SET x = 1 WHERE k = 1 IF m['b'] != 1;
UPDATE t SET x = 1 WHERE k = 1 IF m['b'] < 1;
UPDATE t SET x = 1 WHERE k = 1 IF m['a'] > null;
UPDATE t SET x = 1 WHERE k = 1 IF m[null] = 1;
UPDATE t SET x = 1 WHERE k = 1 IF m[1] = 1;
UPDATE t SET x = 1 WHERE k = 1 IF fm = {'a': 1};
UPDATE t SET x = 1 WHERE k = 1 IF fm != {};
UPDATE t SET x = 1 WHERE k = 1 IF fm < {'a': 2};
UPDATE t SET x = 1 WHERE k = 1 IF fm CONTAINS 1;
UPDATE t SET x = 1 WHERE k = 1 IF fm CONTAINS KEY 'b';
UPDATE t SET x = 1 WHERE k = 1 IF fm['a'] = 1;
UPDATE t SET x = 1 WHERE k = 1 IF fm['b'] = null;
UPDATE t SET x = 1 WHERE k = 1 IF fm['b'] != 1;
UPDATE t SET x = 1 WHERE k = 1 IF fm['b'] < 1;
UPDATE t SET x = 1 WHERE k = 1 IF fm['a'] > null;
UPDATE t SET x = 1 WHERE k = 1 IF fm[null] = 1;
UPDATE t SET x = 1 WHERE k = 1 IF fm[1] = 1;
UPDATE t SET x = 1 WHERE k = 1 IF s = {2, 1};
UPDATE t SET x = 1 WHERE k = 1 IF s > {1, 3};
UPDATE t SET x = 1 WHERE k = 1 IF s != {};
UPDATE t SET x = 1 WHERE k = 1 IF s CONTAINS 3;
UPDATE t SET x = 1 WHERE k = 1 IF s = [1];
UPDATE t SET x = 1 WHERE k = 1 IF p = {a: 1};
UPDATE t SET x = 1 WHERE k = 1 IF p = {a: null};
UPDATE t SET x = 1 WHERE k = 1 IF p = null;
UPDATE t SET x = 1 WHERE k = 1 IF p > {a: 0, b: 'z'};
UPDATE t SET x = 1 WHERE k = 1 IF p IN ({a: 1, b: null});
UPDATE t SET x = 1 WHERE k = 1 IF p.a = 1;
UPDATE t SET x = 1 WHERE k = 1 IF p.b = null;
UPDATE t SET x = 1 WHERE k = 1 IF p.a < 1;
UPDATE t SET x = 1 WHERE k = 1 IF p.a IN (2, 1);
UPDATE t SET x = 1 WHERE k = 1 IF p.c = 1;
UPDATE t SET x = 1 WHERE k = 1 IF fp = {a: 1};
UPDATE t SET x = 1 WHERE k = 1 IF fp = {a: null};
UPDATE t SET x = 1 WHERE k = 1 IF fp = null;
UPDATE t SET x = 1 WHERE k = 1 IF fp > {a: 0, b: 'z'};
UPDATE t SET x = 1 WHERE k = 1 IF fp IN ({a: 1, b: null});
UPDATE t SET x = 1 WHERE k = 1 IF fp.a = 1;
UPDATE t SET x = 1 WHERE k = 1 IF fp.b = null;
UPDATE t SET x = 1 WHERE k = 1 IF fp.a < 1;
UPDATE t SET x = 1 WHERE k = 1 IF fp.a IN (2, 1);
UPDATE t SET x = 1 WHERE k = 1 IF fp.c = 1;
UPDATE t SET x = 1 WHERE k = 2 IF p = {a: 1};
UPDATE t SET x = 1 WHERE k = 2 IF p = {a: null};
UPDATE t SET x = 1 WHERE k = 2 IF p = null;
UPDATE t SET x = 1 WHERE k = 2 IF p > {a: 0, b: 'z'};
UPDATE t SET x = 1 WHERE k = 2 IF p IN ({a: 1, b: null});
UPDATE t SET x = 1 WHERE k = 2 IF p.a = 1;
UPDATE t SET x = 1 WHERE k = 2 IF p.b = null;
UPDATE t SET x = 1 WHERE k = 2 IF p.a < 1;
UPDATE t SET x = 1 WHERE k = 2 IF p.a IN (2, 1);
UPDATE t SET x = 1 WHERE k = 2 IF p.c = 1;
UPDATE t SET x = 1 WHERE k = 2 IF fp = {a: 1};
UPDATE t SET x = 1 WHERE k = 2 IF fp = {a: null};
UPDATE t SET x = 1 WHERE k = 2 IF fp = null;
UPDATE t SET x = 1 WHERE k = 2 IF fp > {a: 0, b: 'z'};
UPDATE t SET x = 1 WHERE k = 2 IF fp IN ({a: 1, b: null});
UPDATE t SET x = 1 WHERE k = 2 IF fp.a = 1;
UPDATE t SET x = 1 WHERE k = 2 IF fp.b = null;
UPDATE t SET x = 1 WHERE k = 2 IF fp.a < 1;
UPDATE t SET x = 1 WHERE k = 2 IF fp.a IN (2, 1);
UPDATE t SET x = 1 WHERE k = 2 IF fp.c = 1;
UPDATE t SET x = 1 WHERE k = 404 IF EXISTS;
UPDATE t SET x = 1 WHERE k = 404 IF v = 1;
UPDATE t SET x = 1 WHERE k = 404 IF v != null;
UPDATE t SET x = 1 WHERE k = 404 IF v < 1;
UPDATE t SET x = 1 WHERE k = 404 IF v = null;
DELETE x FROM t WHERE k = 404 IF x = 2;
DELETE x FROM t WHERE k = 404 IF x = 1;
DELETE x FROM t WHERE k = 404 IF EXISTS;
DELETE FROM t WHERE k = 404 IF x = 2;
DELETE FROM t WHERE k = 404 IF x = 1;
DELETE FROM t WHERE k = 404 IF EXISTS;
UPDATE t USING TIMESTAMP 1 SET x = 1 WHERE k = 1 IF EXISTS;
INSERT INTO t (k) VALUES (1) IF NOT EXISTS USING TIMESTAMP 1;
DELETE FROM t USING TIMESTAMP 1 WHERE k = 1 IF v = 5;
UPDATE t SET x = 1 WHERE k IN (1, 2) IF EXISTS;
UPDATE t SET x = 1 WHERE k IN (1) IF EXISTS;
DELETE FROM t WHERE k IN () IF EXISTS;
INSERT INTO t (k) VALUES (1) IF EXISTS;
INSERT INTO t (k, v) VALUES (3, 1) IF NOT EXISTS USING TTL 5000;
UPDATE t SET l[0] = 9, l = l + [3], s = s - {1} WHERE k = 1 IF v = 5;
UPDATE t SET l[7] = 9 WHERE k = 1 IF v = 5;
UPDATE t SET l[7] = 9 WHERE k = 1 IF v = 6;
-- @round left
SELECT k, ttl(v) AS left, l, s, x FROM t;
-- @bind 5
-- @bind 6
-- @bind null
-- @bind unset
-- @bind 0x
UPDATE t SET x = 1 WHERE k = 1 IF v = ?;
-- @bind 5
-- @bind 6
-- @bind null
-- @bind unset
-- @bind 0x
UPDATE t SET x = 1 WHERE k = 1 IF v > ?;
-- @bind 5
-- @bind 6
-- @bind null
-- @bind unset
-- @bind 0x
UPDATE t SET x = 1 WHERE k = 1 IF v IN (?, 7);
-- @bind 5
-- @bind 6
-- @bind null
UPDATE t SET x = 1 WHERE k = 1 IF l[?] = 9;
-- @bind 5
-- @bind 6
-- @bind null
-- @bind unset
-- @bind 0x
UPDATE t SET x = 1 WHERE k = 1 IF m['a'] = ?;
-- @bind 5
-- @bind 6
-- @bind null
-- @bind unset
-- @bind 0x
UPDATE t SET x = 1 WHERE k = 1 IF p.a = ?;
-- @bind 5
-- @bind 6
-- @bind null
-- @bind unset
-- @bind 0x
UPDATE t SET x = 1 WHERE k = 1 IF s CONTAINS ?;
-- @bind [5, 6]
-- @bind []
-- @bind unset
UPDATE t SET x = 1 WHERE k = 1 IF v IN ?;
-- @bind [5, 6]
-- @bind []
UPDATE t SET x = 1 WHERE k = 1 IF l = ?;
-- @bind [5, 6]
-- @bind []
-- @bind unset
UPDATE t SET x = 1 WHERE k = 1 IF l[0] IN ?;
-- @consistency ANY
UPDATE t SET x = 1 WHERE k = 1 IF v = 5;
-- @consistency ANY
UPDATE t SET x = 1 WHERE k = 1 IF v = 6;
-- @consistency QUORUM
UPDATE t SET x = 1 WHERE k = 1 IF v = 5;
-- @consistency QUORUM
UPDATE t SET x = 1 WHERE k = 1 IF v = 6;
-- @consistency TWO
UPDATE t SET x = 1 WHERE k = 1 IF v = 5;
-- @consistency TWO
UPDATE t SET x = 1 WHERE k = 1 IF v = 6;
-- @consistency SERIAL
UPDATE t SET x = 1 WHERE k = 1 IF v = 5;
-- @consistency SERIAL
UPDATE t SET x = 1 WHERE k = 1 IF v = 6;
-- @consistency LOCAL_SERIAL
UPDATE t SET x = 1 WHERE k = 1 IF v = 5;
-- @consistency LOCAL_SERIAL
UPDATE t SET x = 1 WHERE k = 1 IF v = 6;
-- @serial SERIAL
UPDATE t SET x = 1 WHERE k = 1 IF v = 5;
-- @serial SERIAL
UPDATE t SET x = 1 WHERE k = 1;
-- @serial LOCAL_SERIAL
UPDATE t SET x = 1 WHERE k = 1 IF v = 5;
-- @serial LOCAL_SERIAL
UPDATE t SET x = 1 WHERE k = 1;
-- @serial QUORUM
UPDATE t SET x = 1 WHERE k = 1 IF v = 5;
-- @serial QUORUM
UPDATE t SET x = 1 WHERE k = 1;
-- @consistency SERIAL
SELECT v FROM t WHERE k = 1;
-- @consistency SERIAL
SELECT v FROM t WHERE k = 404;
-- @consistency SERIAL
SELECT v FROM t WHERE k IN (1, 2);
-- @consistency SERIAL
SELECT v FROM t;
-- @consistency SERIAL
SELECT count(*) FROM t WHERE k = 1;
-- @consistency LOCAL_SERIAL
SELECT v FROM t WHERE k = 1;
-- @consistency LOCAL_SERIAL
SELECT v FROM t WHERE k = 404;
-- @consistency LOCAL_SERIAL
SELECT v FROM t WHERE k IN (1, 2);
-- @consistency LOCAL_SERIAL
SELECT v FROM t;
-- @consistency LOCAL_SERIAL
SELECT count(*) FROM t WHERE k = 1;
