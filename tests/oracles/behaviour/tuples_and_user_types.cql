-- Values of tuples and user types, frozen or not.
CREATE TYPE point (x int, "Y" text, z frozen<list<int>>);
CREATE TYPE line (a frozen<point>, b tuple<int, int>);
CREATE TABLE t (k int PRIMARY KEY, p point, f frozen<point>, n line, u tuple<int, text, frozen<set<int>>>, l list<frozen<point>>, one tuple<int>);
UPDATE t SET u = (1, 'a', {2, 1}) WHERE k = 1;
SELECT u, toJson(u) FROM t WHERE k = 1;
UPDATE t SET u = (1) WHERE k = 1;
UPDATE t SET u = (1, 'a') WHERE k = 1;
UPDATE t SET u = (null, null, null) WHERE k = 1;
SELECT u, toJson(u) FROM t WHERE k = 1;
UPDATE t SET u = (1, '', {}) WHERE k = 1;
SELECT u, toJson(u) FROM t WHERE k = 1;
UPDATE t SET u = (1 + 1, (text) 'b') WHERE k = 1;
UPDATE t SET u = null WHERE k = 1;
SELECT u, toJson(u) FROM t WHERE k = 1;
UPDATE t SET p = {x: 1, "Y": 'a', z: [1]}, f = {z: [], x: 2}, n = {a: {x: 3}, b: (4, 5)}, l = [{x: 1}, {"Y": ''}], one = (1) WHERE k = 1;
INSERT INTO t (k, p, f) VALUES (2, {x: null}, {x: null});
SELECT * FROM t;
SELECT p.x FROM t;
SELECT p."Y" FROM t;
SELECT p.y FROM t;
SELECT f.z FROM t;
SELECT n.a.x FROM t;
SELECT n.a FROM t;
SELECT n.b FROM t;
SELECT n.b.x FROM t;
SELECT p.x + f.x FROM t;
SELECT p.x AS across FROM t;
SELECT k.x FROM t;
SELECT l.x FROM t;
SELECT u.x FROM t;
SELECT sum(p.x) FROM t;
SELECT toJson(p), toJson(f), toJson(n), toJson(l) FROM t;
SELECT (k, p.x) FROM t;
SELECT (point) {x: k} FROM t;
SELECT {x: k} FROM t;
SELECT (tuple<int, text>) (1, 'a') FROM t;
SELECT ((point) {x: 7}).x FROM t;
UPDATE t SET p.x = 9 WHERE k = 1;
SELECT p FROM t WHERE k = 1;
UPDATE t SET p."Y" = null, p.z = [2] WHERE k = 1;
SELECT p FROM t WHERE k = 1;
UPDATE t SET p = {"Y": 'only'} WHERE k = 1;
SELECT p FROM t WHERE k = 1;
UPDATE t SET p.x = 1, p.x = 2 WHERE k = 1;
SELECT p FROM t WHERE k = 1;
UPDATE t SET p = null WHERE k = 1;
SELECT p FROM t WHERE k = 1;
UPDATE t SET p.z = [] WHERE k = 1;
SELECT p FROM t WHERE k = 1;
UPDATE t SET p = {x: 1, x: 2} WHERE k = 1;
SELECT p FROM t WHERE k = 1;
SELECT p FROM t WHERE k = 1;
UPDATE t USING TIMESTAMP 5 SET p = {x: 1, z: [1]}, f = {x: 1} WHERE k = 3;
UPDATE t USING TIMESTAMP 7 SET p.x = 2 WHERE k = 3;
SELECT writetime(p) FROM t WHERE k = 3;
SELECT writetime(p.x) FROM t WHERE k = 3;
SELECT writetime(p."Y") FROM t WHERE k = 3;
SELECT writetime(f) FROM t WHERE k = 3;
SELECT writetime(f.x) FROM t WHERE k = 3;
SELECT writetime(n) FROM t WHERE k = 3;
SELECT maxwritetime(p) FROM t WHERE k = 3;
SELECT maxwritetime(p.x) FROM t WHERE k = 3;
SELECT maxwritetime(p."Y") FROM t WHERE k = 3;
SELECT maxwritetime(f) FROM t WHERE k = 3;
SELECT maxwritetime(f.x) FROM t WHERE k = 3;
SELECT maxwritetime(n) FROM t WHERE k = 3;
SELECT ttl(p) FROM t WHERE k = 3;
SELECT ttl(p.x) FROM t WHERE k = 3;
SELECT ttl(p."Y") FROM t WHERE k = 3;
SELECT ttl(f) FROM t WHERE k = 3;
SELECT ttl(f.x) FROM t WHERE k = 3;
SELECT ttl(n) FROM t WHERE k = 3;
DELETE p.x FROM t WHERE k = 3;
SELECT p FROM t WHERE k = 3;
DELETE p.z FROM t WHERE k = 3;
SELECT p FROM t WHERE k = 3;
DELETE p.nothing FROM t WHERE k = 3;
SELECT p FROM t WHERE k = 3;
DELETE f.x FROM t WHERE k = 3;
SELECT p FROM t WHERE k = 3;
DELETE u.x FROM t WHERE k = 3;
SELECT p FROM t WHERE k = 3;
DELETE p[0] FROM t WHERE k = 3;
SELECT p FROM t WHERE k = 3;
UPDATE t SET p = {nothing: 1} WHERE k = 1;
UPDATE t SET p = {x: 'a'} WHERE k = 1;
UPDATE t SET p = {'x': 1} WHERE k = 1;
UPDATE t SET p = {} WHERE k = 1;
UPDATE t SET p = 1 WHERE k = 1;
UPDATE t SET p = [1] WHERE k = 1;
UPDATE t SET p.nothing = 1 WHERE k = 1;
UPDATE t SET p.x = 'a' WHERE k = 1;
UPDATE t SET f.x = 1 WHERE k = 1;
UPDATE t SET n.a.x = 1 WHERE k = 1;
UPDATE t SET p = p + {x: 1} WHERE k = 1;
UPDATE t SET p = {x: 1}, p.x = 2 WHERE k = 1;
UPDATE t SET p[0] = 1 WHERE k = 1;
UPDATE t SET u = (1, 'a', {1}, 4) WHERE k = 1;
UPDATE t SET u = ('a') WHERE k = 1;
UPDATE t SET u = ('a', 'a') WHERE k = 1;
UPDATE t SET u = () WHERE k = 1;
UPDATE t SET u = 1 WHERE k = 1;
UPDATE t SET u = [1] WHERE k = 1;
UPDATE t SET u = {x: 1} WHERE k = 1;
UPDATE t SET u.x = 1 WHERE k = 1;
UPDATE t SET u[0] = 1 WHERE k = 1;
UPDATE t SET one = (1, 2) WHERE k = 1;
UPDATE t SET l = [{x: 'a'}] WHERE k = 1;
UPDATE t SET n = {a: {w: 1}} WHERE k = 1;
-- @bind (1, null)
-- @bind unset
UPDATE t SET p = ? WHERE k = 4;
-- @bind (1, null)
-- @bind unset
UPDATE t SET f = ? WHERE k = 4;
-- @bind (1, 'a', [1], 1)
-- @bind (0x01)
-- @bind 0x00
-- @bind 0x0000000800
-- @bind (1, null)
-- @bind unset
UPDATE t SET u = ? WHERE k = 4;
-- @bind 5, unset
-- @bind 6, null
UPDATE t SET p.x = ?, p."Y" = ? WHERE k = 5;
-- @bind 5, unset
-- @bind 6, null
UPDATE t SET f = {x: ?, "Y": ?} WHERE k = 5;
-- @bind 5, unset
-- @bind 6, null
UPDATE t SET u = (?, ?) WHERE k = 5;
SELECT k, p, f, u FROM t WHERE k IN (4, 5);
SELECT k FROM t WHERE f = {x: 2, z: []} ALLOW FILTERING;
SELECT k FROM t WHERE f > {x: 1} ALLOW FILTERING;
SELECT k FROM t WHERE f IN ({x: 1}, {x: 6}) ALLOW FILTERING;
SELECT k FROM t WHERE p = {x: 6} ALLOW FILTERING;
SELECT k FROM t WHERE p.x = 6 ALLOW FILTERING;
SELECT k FROM t WHERE u = (6) ALLOW FILTERING;
SELECT k FROM t WHERE u = (6, null) ALLOW FILTERING;
SELECT k FROM t WHERE u >= (1, 'a') ALLOW FILTERING;
SELECT k FROM t WHERE l CONTAINS {x: 1} ALLOW FILTERING;
SELECT k FROM t WHERE u CONTAINS 1 ALLOW FILTERING;
SELECT k FROM t WHERE f CONTAINS 1 ALLOW FILTERING;
ALTER TYPE point ADD w double;
UPDATE t SET p.w = 0.5 WHERE k = 5;
SELECT p, f, f.w, toJson(f) FROM t WHERE k IN (4, 5);
SELECT k FROM t WHERE f = {x: 6} ALLOW FILTERING;
