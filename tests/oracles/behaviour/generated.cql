-- What generated statements have found in WHERE clauses, writes and conditions.
CREATE TABLE t (k text, c int, d int, s int STATIC, l list<int> STATIC, v int, m map<text, int>, n map<int, frozen<set<int>>>, f frozen<list<int>>, PRIMARY KEY (k, c, d));
CREATE TABLE plain (k text, c int, v int, PRIMARY KEY (k, c));
CREATE TABLE counts (k int, c int, s counter STATIC, v counter, PRIMARY KEY (k, c));

-- A static column is written once for each row.
UPDATE t SET l = l + [1, 2], v = 1 WHERE k = 'a' AND c IN (1, 2, 2) AND d = 1;
UPDATE t SET l = [3], v = 0 WHERE k = 'b' AND c IN (1, 2) AND d IN (1, 2);
SELECT DISTINCT k, l FROM t;
UPDATE counts SET s = s + 1, v = v + 1 WHERE k = 1 AND c IN (1, 2, 3);
SELECT * FROM counts;

-- A query that can have no rows is neither paged nor checked further.
SELECT v FROM t WHERE k IN () ORDER BY c DESC;
SELECT v FROM t WHERE k IN ('a', 'b') AND c > 1 AND c < 1 ORDER BY c DESC;
SELECT v FROM t WHERE k IN ('a', 'b') AND c IN () AND d = 1 ORDER BY c DESC;
SELECT * FROM t WHERE k IN ('a', 'b') AND c IN () AND d = 1 ORDER BY c DESC;
SELECT v FROM t WHERE k = '' AND c IN () AND d = 1;
SELECT k FROM t WHERE k = '' AND c IN () AND d = 1;
SELECT k FROM plain WHERE k = '' AND c IN ();
SELECT v FROM t WHERE k IN () AND c = null;
SELECT v FROM t WHERE k = 'a' AND c IN () AND d > null;
DELETE v FROM t WHERE k = 'a' AND c IN () AND d IN (null, 1);
DELETE v FROM t WHERE k = '' AND c IN () AND d = 1;
BEGIN BATCH DELETE FROM plain WHERE k = 'a' AND c = null; DELETE FROM plain WHERE k = '' AND c = 1; APPLY BATCH;

-- Warnings come with errors too.
SELECT min(v) FROM t WHERE k IN ('a', 'b') ORDER BY c ASC;
SELECT v / v FROM t GROUP BY k;

-- Which of two mistakes is named.
SELECT nothing FROM plain WHERE v = 1;
SELECT nothing FROM t WHERE v = 1;
SELECT s, v, nothing FROM t WHERE v = 1;
SELECT CAST(m AS text) FROM t WHERE v = 1;

-- @bind unset
SELECT k, c FROM t WHERE v IN (?, 1) ALLOW FILTERING;

-- A serial read of several partitions is refused only if it fits one page.
-- @consistency SERIAL
SELECT v FROM t WHERE k IN ('a', 'b') LIMIT 3;
-- @consistency SERIAL
-- @page 2
SELECT v FROM t WHERE k IN ('a', 'b') LIMIT 3;

-- A map's value is compared by the type of the key.
UPDATE t SET m = {'a': 1}, n = {1: {1}} WHERE k = 'a' AND c = 1 AND d = 1;
UPDATE t SET v = 1 WHERE k = 'a' AND c = 1 AND d = 1 IF m['a'] > -1;
UPDATE t SET v = 1 WHERE k = 'a' AND c = 1 AND d = 1 IF m['a'] > 0;
UPDATE t SET v = 1 WHERE k = 'a' AND c = 1 AND d = 1 IF n[1] >= {-1};
UPDATE t SET v = 1 WHERE k = 'a' AND c = 1 AND d = 1 IF f[-1] = 1;

-- A static condition shows the first row that is alive in the columns that it reads.
INSERT INTO t (k, c, d) VALUES ('a', 3, 1);
INSERT INTO t (k, s) VALUES ('a', 1) IF NOT EXISTS;
UPDATE t SET s = 1 WHERE k = 'a' IF s = 5;

-- A token range with an index leaves a slice of rows to need no filtering.
CREATE INDEX ON t (v);
SELECT k, c FROM t WHERE token(k) > -9000000000000000000 AND v = 1 AND c > 1;
SELECT k, c FROM t WHERE v = 1 AND c > 1;

-- Null is a place before the first row.
SELECT v FROM t WHERE k IN ('a', 'b') AND c <= null ORDER BY c DESC;
SELECT c FROM t WHERE k = 'a' AND c <= null;
DELETE FROM t WHERE k = 'a' AND c < null AND c > 1;

-- A batch's mistakes are met statement by statement.
BEGIN BATCH DELETE l[0] FROM t WHERE k = 'z'; DELETE FROM t WHERE k = 'z' AND c = null AND d = 1; APPLY BATCH;
BEGIN BATCH DELETE v FROM t WHERE k = 'z' AND c = 1 AND d = 1; DELETE FROM t WHERE k = 'z' AND c = null AND d = 1; APPLY BATCH;
BEGIN BATCH UPDATE plain SET v = 1 WHERE k = 'a' AND c IN (1, 2) IF v = 1; DELETE FROM plain WHERE k = 'a' AND c = null; APPLY BATCH;

-- A set that is bound to a descending column is not sorted, and Java spells a large float its own way.
CREATE TABLE u (k int, c frozen<set<int>>, f float, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO u (k, c, f) VALUES (1, {1}, 2147483647);
INSERT INTO u (k, c, f) VALUES (1, {2}, 1e10);
INSERT INTO u (k, c, f) VALUES (1, {3}, -9.223372e18);
INSERT INTO u (k, c, f) VALUES (1, {4}, 123456789);
INSERT INTO u (k, c, f) VALUES (1, {5}, 3e10);
INSERT INTO u (k, c, f) VALUES (1, {6}, 1.2345678e17);
INSERT INTO u (k, c, f) VALUES (1, {7}, 33554436);
-- @bind {9, 8}
INSERT INTO u (k, c, f) VALUES (1, ?, 16777216);
SELECT c, toJson(f), CAST(f AS text), CAST(f AS decimal) FROM u;

-- An unset element of a set is the empty one.
CREATE TABLE sets (k int PRIMARY KEY, s set<text>, n set<int>);
INSERT INTO sets (k, s, n) VALUES (1, {'', 'a'}, {0});
-- @bind unset, unset
DELETE s[?], n[?] FROM sets WHERE k = 1;
SELECT * FROM sets;

-- Java spells a large double its own way too.
CREATE TABLE doubles (k int PRIMARY KEY, d double);
INSERT INTO doubles (k, d) VALUES (1, 6.148914691236517E18);
INSERT INTO doubles (k, d) VALUES (2, -1.2345678901234567E17);
SELECT toJson(d), CAST(d AS text) FROM doubles;

-- An unset key in a condition is the empty one.
CREATE TABLE keyed (k int PRIMARY KEY, m map<text, int>, n map<int, int>, f frozen<map<text, int>>, v int);
INSERT INTO keyed (k, m, n, f) VALUES (1, {'': 1, 'a': 2}, {0: 1}, {'': 1});
-- @bind unset, 1
-- @bind unset, 2
UPDATE keyed SET v = 1 WHERE k = 1 IF m[?] = ?;
-- @bind unset, 1
UPDATE keyed SET v = 2 WHERE k = 1 IF n[?] != ?;
-- @bind unset, 1
UPDATE keyed SET v = 3 WHERE k = 1 IF f[?] = ?;
