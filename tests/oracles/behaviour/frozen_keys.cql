-- Frozen values as keys: their order, their tokens and ranges of them.
CREATE TYPE pair (a int, b text);
CREATE TABLE lists (k int, c frozen<list<int>>, PRIMARY KEY (k, c));
CREATE TABLE maps (k int, c frozen<map<text, int>>, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
CREATE TABLE pairs (k int, c frozen<pair>, d tuple<int, int>, PRIMARY KEY (k, c, d)) WITH CLUSTERING ORDER BY (c ASC, d DESC);
CREATE TABLE sets (k frozen<set<int>> PRIMARY KEY, v int);
INSERT INTO lists (k, c) VALUES (1, []);
INSERT INTO lists (k, c) VALUES (1, [1]);
INSERT INTO lists (k, c) VALUES (1, [-1]);
INSERT INTO lists (k, c) VALUES (1, [1, 0]);
INSERT INTO lists (k, c) VALUES (1, [1, -5, 2]);
INSERT INTO lists (k, c) VALUES (1, [2]);
INSERT INTO lists (k, c) VALUES (1, null);
SELECT c FROM lists WHERE k = 1;
SELECT c FROM lists WHERE k = 1 ORDER BY c DESC;
SELECT c FROM lists WHERE k = 1 AND c > [1];
SELECT c FROM lists WHERE k = 1 AND c <= [];
SELECT c FROM lists WHERE k = 1 AND c IN ([2], [], [7]);
SELECT c FROM lists WHERE k = 1 AND (c) >= ([1, 0]);
SELECT c FROM lists WHERE k = 1 AND c CONTAINS 1;
SELECT c FROM lists WHERE k = 1 AND c CONTAINS 1 ALLOW FILTERING;
SELECT c FROM lists WHERE k = 1 AND c[0] = 1 ALLOW FILTERING;
INSERT INTO maps (k, c) VALUES (1, {'a': 1});
INSERT INTO maps (k, c) VALUES (1, {'a': -1});
INSERT INTO maps (k, c) VALUES (1, {'b': 0, 'a': 1});
INSERT INTO maps (k, c) VALUES (1, {'a': 1, 'b': 0});
INSERT INTO maps (k, c) VALUES (1, {'': 9});
-- @page 2
SELECT c, c['a'] FROM maps WHERE k = 1;
-- @page 2
SELECT c, c['a'] FROM maps WHERE k = 1 ORDER BY c ASC;
-- @page 2
SELECT c, c['a'] FROM maps WHERE k = 1 AND c < {'a': 1};
-- @page 2
SELECT c, c['a'] FROM maps WHERE k = 1 AND c CONTAINS KEY 'b' ALLOW FILTERING;
-- @page 2
SELECT c, c['a'] FROM maps WHERE k = 1 AND c CONTAINS 1 ALLOW FILTERING;
-- @page 2
SELECT c, c['a'] FROM maps WHERE k = 1 AND c['a'] = 1 ALLOW FILTERING;
INSERT INTO pairs (k, c, d) VALUES (1, {a: 1}, (1, 2));
INSERT INTO pairs (k, c, d) VALUES (1, {a: 1}, (null, 3));
INSERT INTO pairs (k, c, d) VALUES (1, {a: 1}, (1, null));
INSERT INTO pairs (k, c, d) VALUES (1, {b: 'x'}, (1, 2));
INSERT INTO pairs (k, c, d) VALUES (1, {b: 'x'}, (null, 3));
INSERT INTO pairs (k, c, d) VALUES (1, {b: 'x'}, (1, null));
INSERT INTO pairs (k, c, d) VALUES (1, {a: -1, b: ''}, (1, 2));
INSERT INTO pairs (k, c, d) VALUES (1, {a: -1, b: ''}, (null, 3));
INSERT INTO pairs (k, c, d) VALUES (1, {a: -1, b: ''}, (1, null));
-- @page 4
SELECT c, c.a, d FROM pairs WHERE k = 1;
-- @page 4
SELECT c, c.a, d FROM pairs WHERE k = 1 ORDER BY c DESC;
-- @page 4
SELECT c, c.a, d FROM pairs WHERE k = 1 AND c = {a: 1} AND d > (1, null);
-- @page 4
SELECT c, c.a, d FROM pairs WHERE k = 1 AND (c, d) > ({a: -1, b: ''}, (1, 0));
-- @page 4
SELECT c, c.a, d FROM pairs WHERE k = 1 AND (c, d) IN (({a: 1}, (1, 2)));
-- @page 4
SELECT c, c.a, d FROM pairs WHERE k = 1 GROUP BY c;
DELETE FROM pairs WHERE k = 1 AND c >= {a: -1};
SELECT c, d FROM pairs;
INSERT INTO sets (k, v) VALUES ({}, 0);
INSERT INTO sets (k, v) VALUES ({1}, 0);
INSERT INTO sets (k, v) VALUES ({2, 1}, 0);
INSERT INTO sets (k, v) VALUES ({1, 2, 2}, 0);
SELECT k, token(k) FROM sets;
SELECT k, token(k) FROM sets WHERE k = {2, 1};
SELECT k, token(k) FROM sets WHERE k IN ({1, 2}, {1}, {});
SELECT k, token(k) FROM sets WHERE token(k) > token({1});
SELECT k, token(k) FROM sets WHERE k CONTAINS 2;
SELECT k, token(k) FROM sets WHERE k CONTAINS 2 ALLOW FILTERING;
-- @bind {2, 1, 2}
-- @bind {}
-- @bind {null}
SELECT * FROM sets WHERE k = ?;
