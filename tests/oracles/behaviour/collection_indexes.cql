-- Queries through legacy indexes on collections and static columns.
CREATE TABLE t (k int, c int, l list<int>, s set<text>, m map<text, int>, f frozen<list<int>>, st int STATIC, ss set<int> STATIC, PRIMARY KEY (k, c));
INSERT INTO t (k, c, l, s, m, f, st, ss) VALUES (1, 1, [1, 2, 2], {'a', ''}, {'a': 1, 'b': 2}, [1, 2], 5, {1});
CREATE INDEX ON t (l);
CREATE INDEX ON t (s);
CREATE INDEX ON t (KEYS(m));
CREATE INDEX ON t (ENTRIES(m));
CREATE INDEX ON t (FULL(f));
CREATE INDEX ON t (st);
CREATE INDEX ON t (ss);
INSERT INTO t (k, c, l, s, m, f) VALUES (1, 2, [2], {'b'}, {'a': 2}, []);
INSERT INTO t (k, c, l, s, m, f) VALUES (2, 2, [2], {'b'}, {'a': 2}, []);
INSERT INTO t (k, st, ss) VALUES (3, 5, {1, 2});
-- @page 1
SELECT k, c FROM t WHERE l CONTAINS 2;
-- @page 1
SELECT k, c FROM t WHERE l CONTAINS 2 AND k = 1;
-- @page 1
SELECT k, c FROM t WHERE l CONTAINS 2 AND s CONTAINS 'b';
-- @page 1
SELECT k, c FROM t WHERE l CONTAINS 2 AND s CONTAINS 'b' ALLOW FILTERING;
-- @page 1
SELECT k, c FROM t WHERE s CONTAINS '';
-- @page 1
SELECT k, c FROM t WHERE s CONTAINS '' AND k = 1;
-- @page 1
SELECT k, c FROM t WHERE s CONTAINS '' AND s CONTAINS 'b';
-- @page 1
SELECT k, c FROM t WHERE s CONTAINS '' AND s CONTAINS 'b' ALLOW FILTERING;
-- @page 1
SELECT k, c FROM t WHERE m CONTAINS KEY 'a';
-- @page 1
SELECT k, c FROM t WHERE m CONTAINS KEY 'a' AND k = 1;
-- @page 1
SELECT k, c FROM t WHERE m CONTAINS KEY 'a' AND s CONTAINS 'b';
-- @page 1
SELECT k, c FROM t WHERE m CONTAINS KEY 'a' AND s CONTAINS 'b' ALLOW FILTERING;
-- @page 1
SELECT k, c FROM t WHERE m CONTAINS 2;
-- @page 1
SELECT k, c FROM t WHERE m CONTAINS 2 AND k = 1;
-- @page 1
SELECT k, c FROM t WHERE m CONTAINS 2 AND s CONTAINS 'b';
-- @page 1
SELECT k, c FROM t WHERE m CONTAINS 2 AND s CONTAINS 'b' ALLOW FILTERING;
-- @page 1
SELECT k, c FROM t WHERE m['a'] = 2;
-- @page 1
SELECT k, c FROM t WHERE m['a'] = 2 AND k = 1;
-- @page 1
SELECT k, c FROM t WHERE m['a'] = 2 AND s CONTAINS 'b';
-- @page 1
SELECT k, c FROM t WHERE m['a'] = 2 AND s CONTAINS 'b' ALLOW FILTERING;
-- @page 1
SELECT k, c FROM t WHERE f = [];
-- @page 1
SELECT k, c FROM t WHERE f = [] AND k = 1;
-- @page 1
SELECT k, c FROM t WHERE f = [] AND s CONTAINS 'b';
-- @page 1
SELECT k, c FROM t WHERE f = [] AND s CONTAINS 'b' ALLOW FILTERING;
-- @page 1
SELECT k, c FROM t WHERE f CONTAINS 1;
-- @page 1
SELECT k, c FROM t WHERE f CONTAINS 1 AND k = 1;
-- @page 1
SELECT k, c FROM t WHERE f CONTAINS 1 AND s CONTAINS 'b';
-- @page 1
SELECT k, c FROM t WHERE f CONTAINS 1 AND s CONTAINS 'b' ALLOW FILTERING;
-- @page 1
SELECT k, c FROM t WHERE f > [1];
-- @page 1
SELECT k, c FROM t WHERE f > [1] AND k = 1;
-- @page 1
SELECT k, c FROM t WHERE f > [1] AND s CONTAINS 'b';
-- @page 1
SELECT k, c FROM t WHERE f > [1] AND s CONTAINS 'b' ALLOW FILTERING;
-- @page 1
SELECT k, c FROM t WHERE st = 5;
SELECT k, c FROM t WHERE st = 5 AND k = 1;
-- @page 1
SELECT k, c FROM t WHERE st = 5 AND s CONTAINS 'b';
-- @page 1
SELECT k, c FROM t WHERE st = 5 AND s CONTAINS 'b' ALLOW FILTERING;
-- @page 1
SELECT k, c FROM t WHERE st > 4;
-- @page 1
SELECT k, c FROM t WHERE st > 4 AND k = 1;
-- @page 1
SELECT k, c FROM t WHERE st > 4 AND s CONTAINS 'b';
-- @page 1
SELECT k, c FROM t WHERE st > 4 AND s CONTAINS 'b' ALLOW FILTERING;
-- @page 1
SELECT k, c FROM t WHERE ss CONTAINS 1;
SELECT k, c FROM t WHERE ss CONTAINS 1 AND k = 1;
-- @page 1
SELECT k, c FROM t WHERE ss CONTAINS 1 AND s CONTAINS 'b';
-- @page 1
SELECT k, c FROM t WHERE ss CONTAINS 1 AND s CONTAINS 'b' ALLOW FILTERING;
-- @page 1
SELECT k, c FROM t WHERE l CONTAINS null;
-- @page 1
SELECT k, c FROM t WHERE l CONTAINS null AND k = 1;
-- @page 1
SELECT k, c FROM t WHERE l CONTAINS null AND s CONTAINS 'b';
-- @page 1
SELECT k, c FROM t WHERE l CONTAINS null AND s CONTAINS 'b' ALLOW FILTERING;
SELECT DISTINCT k FROM t WHERE st = 5;
SELECT count(*) FROM t WHERE l CONTAINS 2;
SELECT k FROM t WHERE k IN (1, 2) AND l CONTAINS 2;
SELECT k FROM t WHERE k = 1 AND l CONTAINS 2 ORDER BY c DESC;
SELECT k, c FROM t WHERE st = 5 LIMIT 1;
UPDATE t SET l[1] = 9, m['a'] = 2 WHERE k = 1 AND c = 1;
SELECT k, c FROM t WHERE l CONTAINS 2;
SELECT k, c FROM t WHERE m['a'] = 2;
SELECT k, c FROM t WHERE st = 5;
UPDATE t SET l = l - [2], m = m - {'a'}, st = 6 WHERE k = 1 AND c = 2;
SELECT k, c FROM t WHERE l CONTAINS 2;
SELECT k, c FROM t WHERE m['a'] = 2;
SELECT k, c FROM t WHERE st = 5;
UPDATE t SET l = [3], m = {}, st = 5 WHERE k = 2 AND c = 2;
SELECT k, c FROM t WHERE l CONTAINS 2;
SELECT k, c FROM t WHERE m['a'] = 2;
SELECT k, c FROM t WHERE st = 5;
DELETE FROM t WHERE k = 1;
SELECT k, c FROM t WHERE l CONTAINS 2;
SELECT k, c FROM t WHERE m['a'] = 2;
SELECT k, c FROM t WHERE st = 5;
