-- Static columns: one value for a partition, with or without rows.
CREATE TABLE t (k int, c int, s int STATIC, ss set<int> STATIC, v int, PRIMARY KEY (k, c));
INSERT INTO t (k, s) VALUES (1, 10);
INSERT INTO t (k, s) VALUES (2, 10);
INSERT INTO t (k, s) VALUES (5, 10);
INSERT INTO t (k, c, v) VALUES (2, 1, 7);
INSERT INTO t (k, c, v) VALUES (2, 2, 7);
INSERT INTO t (k, c, v) VALUES (2, 3, 7);
INSERT INTO t (k, c, v) VALUES (3, 1, 7);
INSERT INTO t (k, c, v) VALUES (3, 2, 7);
INSERT INTO t (k, c, v) VALUES (3, 3, 7);
INSERT INTO t (k, c, s, ss) VALUES (4, 1, 40, {4});
UPDATE t SET ss = ss + {6} WHERE k = 6;
SELECT * FROM t;
SELECT * FROM t WHERE k = 1;
SELECT * FROM t WHERE k = 2;
SELECT * FROM t WHERE k IN (1, 3, 4);
SELECT * FROM t WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 2 AND c > 5;
SELECT * FROM t WHERE k = 1 ORDER BY c DESC;
SELECT * FROM t LIMIT 3;
SELECT * FROM t PER PARTITION LIMIT 1;
SELECT * FROM t WHERE s = 10;
SELECT * FROM t WHERE s = 10 ALLOW FILTERING;
SELECT * FROM t WHERE s = 10 AND v = 7 ALLOW FILTERING;
SELECT * FROM t WHERE ss CONTAINS 6 ALLOW FILTERING;
SELECT * FROM t WHERE c < 2 ALLOW FILTERING;
SELECT * FROM t GROUP BY k;
SELECT * FROM t GROUP BY k, c;
SELECT s FROM t;
SELECT s FROM t WHERE k = 1;
SELECT s FROM t WHERE k = 2;
SELECT s FROM t WHERE k IN (1, 3, 4);
SELECT s FROM t WHERE k = 1 AND c = 1;
SELECT s FROM t WHERE k = 2 AND c > 5;
SELECT s FROM t WHERE k = 1 ORDER BY c DESC;
SELECT s FROM t LIMIT 3;
SELECT s FROM t PER PARTITION LIMIT 1;
SELECT s FROM t WHERE s = 10;
SELECT s FROM t WHERE s = 10 ALLOW FILTERING;
SELECT s FROM t WHERE s = 10 AND v = 7 ALLOW FILTERING;
SELECT s FROM t WHERE ss CONTAINS 6 ALLOW FILTERING;
SELECT s FROM t WHERE c < 2 ALLOW FILTERING;
SELECT s FROM t GROUP BY k;
SELECT s FROM t GROUP BY k, c;
SELECT count(*), count(s), count(c), sum(s) FROM t;
SELECT count(*), count(s), count(c), sum(s) FROM t WHERE k = 1;
SELECT count(*), count(s), count(c), sum(s) FROM t WHERE k = 2;
SELECT count(*), count(s), count(c), sum(s) FROM t WHERE k IN (1, 3, 4);
SELECT count(*), count(s), count(c), sum(s) FROM t WHERE k = 1 AND c = 1;
SELECT count(*), count(s), count(c), sum(s) FROM t WHERE k = 2 AND c > 5;
SELECT count(*), count(s), count(c), sum(s) FROM t WHERE k = 1 ORDER BY c DESC;
SELECT count(*), count(s), count(c), sum(s) FROM t LIMIT 3;
SELECT count(*), count(s), count(c), sum(s) FROM t PER PARTITION LIMIT 1;
SELECT count(*), count(s), count(c), sum(s) FROM t WHERE s = 10;
SELECT count(*), count(s), count(c), sum(s) FROM t WHERE s = 10 ALLOW FILTERING;
SELECT count(*), count(s), count(c), sum(s) FROM t WHERE s = 10 AND v = 7 ALLOW FILTERING;
SELECT count(*), count(s), count(c), sum(s) FROM t WHERE ss CONTAINS 6 ALLOW FILTERING;
SELECT count(*), count(s), count(c), sum(s) FROM t WHERE c < 2 ALLOW FILTERING;
SELECT count(*), count(s), count(c), sum(s) FROM t GROUP BY k;
SELECT count(*), count(s), count(c), sum(s) FROM t GROUP BY k, c;
SELECT DISTINCT k, s, ss FROM t;
SELECT DISTINCT k, s, ss FROM t WHERE k = 1;
SELECT DISTINCT k, s, ss FROM t WHERE k = 2;
SELECT DISTINCT k, s, ss FROM t WHERE k IN (1, 3, 4);
SELECT DISTINCT k, s, ss FROM t WHERE k = 1 AND c = 1;
SELECT DISTINCT k, s, ss FROM t WHERE k = 2 AND c > 5;
SELECT DISTINCT k, s, ss FROM t WHERE k = 1 ORDER BY c DESC;
SELECT DISTINCT k, s, ss FROM t LIMIT 3;
SELECT DISTINCT k, s, ss FROM t PER PARTITION LIMIT 1;
SELECT DISTINCT k, s, ss FROM t WHERE s = 10;
SELECT DISTINCT k, s, ss FROM t WHERE s = 10 ALLOW FILTERING;
SELECT DISTINCT k, s, ss FROM t WHERE s = 10 AND v = 7 ALLOW FILTERING;
SELECT DISTINCT k, s, ss FROM t WHERE ss CONTAINS 6 ALLOW FILTERING;
SELECT DISTINCT k, s, ss FROM t WHERE c < 2 ALLOW FILTERING;
SELECT DISTINCT k, s, ss FROM t GROUP BY k;
SELECT DISTINCT k, s, ss FROM t GROUP BY k, c;
-- @page 1
SELECT * FROM t;
-- @page 1
SELECT DISTINCT k, s FROM t;
-- @page 1
SELECT * FROM t WHERE k IN (1, 2, 5) LIMIT 4;
-- @page 1
SELECT * FROM t WHERE k = 2 ORDER BY c DESC;
-- @page 1
SELECT * FROM t PER PARTITION LIMIT 2;
-- @page 1
SELECT k, s, count(*) FROM t GROUP BY k;
-- @page 1
SELECT * FROM t WHERE s = 10 ALLOW FILTERING;
-- @page 2
SELECT * FROM t;
-- @page 2
SELECT DISTINCT k, s FROM t;
-- @page 2
SELECT * FROM t WHERE k IN (1, 2, 5) LIMIT 4;
-- @page 2
SELECT * FROM t WHERE k = 2 ORDER BY c DESC;
-- @page 2
SELECT * FROM t PER PARTITION LIMIT 2;
-- @page 2
SELECT k, s, count(*) FROM t GROUP BY k;
-- @page 2
SELECT * FROM t WHERE s = 10 ALLOW FILTERING;
-- @page 3
SELECT * FROM t;
-- @page 3
SELECT DISTINCT k, s FROM t;
-- @page 3
SELECT * FROM t WHERE k IN (1, 2, 5) LIMIT 4;
-- @page 3
SELECT * FROM t WHERE k = 2 ORDER BY c DESC;
-- @page 3
SELECT * FROM t PER PARTITION LIMIT 2;
-- @page 3
SELECT k, s, count(*) FROM t GROUP BY k;
-- @page 3
SELECT * FROM t WHERE s = 10 ALLOW FILTERING;
SELECT DISTINCT s FROM t;
SELECT DISTINCT s FROM t WHERE k = 2;
SELECT DISTINCT k, v FROM t;
SELECT k, c FROM t WHERE k = 1;
SELECT v FROM t WHERE k = 1;
SELECT * FROM t WHERE k IN (1, 2) ORDER BY c DESC LIMIT 9;
SELECT * FROM t WHERE k = 2 ORDER BY s;
SELECT * FROM t GROUP BY k, s;
SELECT ttl(s), ttl(v) FROM t WHERE k = 1;
INSERT INTO t (k) VALUES (9);
INSERT INTO t (k, s, v) VALUES (9, 1, 1);
INSERT INTO t (c, s) VALUES (9, 1);
INSERT INTO t (k, c, s) VALUES (9, null, 1);
UPDATE t SET s = 1 WHERE k = 9 AND c = 1;
UPDATE t SET s = 1, v = 1 WHERE k = 9;
UPDATE t SET v = 1 WHERE k = 9 AND c = 1 AND s = 1;
DELETE s FROM t WHERE k = 9 AND c = 1;
DELETE s, v FROM t WHERE k = 9;
DELETE s FROM t WHERE k = 9 AND c > 1;
DELETE FROM t WHERE k = 9 AND s = 1;
UPDATE t SET s = 11, v = 8 WHERE k = 2 AND c = 1;
SELECT * FROM t WHERE k = 2;
UPDATE t SET s = 12, v = 8 WHERE k = 2 AND c IN ();
SELECT * FROM t WHERE k = 2;
DELETE s, v FROM t WHERE k = 2 AND c = 2;
SELECT * FROM t WHERE k = 2;
UPDATE t SET s = 13 WHERE k IN (2, 3);
SELECT * FROM t WHERE k = 2;
DELETE FROM t WHERE k = 2 AND c = 1;
SELECT * FROM t WHERE k = 2;
DELETE FROM t WHERE k = 2 AND c >= 0;
SELECT * FROM t WHERE k = 2;
DELETE s FROM t WHERE k = 2;
SELECT * FROM t WHERE k = 2;
INSERT INTO t JSON '{"k": 2, "s": 14}' DEFAULT UNSET;
SELECT * FROM t WHERE k = 2;
INSERT INTO t JSON '{"k": 2, "s": 15}';
SELECT * FROM t WHERE k = 2;
DELETE FROM t WHERE k = 2;
SELECT * FROM t WHERE k = 2;
