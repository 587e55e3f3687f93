-- A tombstone hides what is no newer than itself, even if that is written later.
CREATE TABLE t (k int, c int, v int, w int, PRIMARY KEY (k, c));

DELETE v FROM t USING TIMESTAMP 20 WHERE k = 1 AND c = 1;
INSERT INTO t (k, c, v, w) VALUES (1, 1, 1, 1) USING TIMESTAMP 19;
SELECT * FROM t WHERE k = 1;
UPDATE t USING TIMESTAMP 21 SET v = 2 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;
DELETE FROM t USING TIMESTAMP 20 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;
DELETE FROM t USING TIMESTAMP 5 WHERE k = 1 AND c = 1;
UPDATE t USING TIMESTAMP 20 SET w = 3 WHERE k = 1 AND c = 1;
SELECT * FROM t WHERE k = 1;

-- Where ranges overlap, the newest counts.
DELETE FROM t USING TIMESTAMP 30 WHERE k = 2 AND c >= 3 AND c < 5;
DELETE FROM t USING TIMESTAMP 10 WHERE k = 2 AND c > 1 AND c <= 7;
DELETE FROM t USING TIMESTAMP 20 WHERE k = 2 AND c > 3 AND c <= 6;
-- @bind 1
-- @bind 2
-- @bind 3
-- @bind 4
-- @bind 5
-- @bind 6
-- @bind 7
-- @bind 8
INSERT INTO t (k, c, v) VALUES (2, ?, 10) USING TIMESTAMP 10;
SELECT c, v FROM t WHERE k = 2;
-- @bind 1
-- @bind 2
-- @bind 3
-- @bind 4
-- @bind 5
-- @bind 6
-- @bind 7
-- @bind 8
INSERT INTO t (k, c, v) VALUES (2, ?, 20) USING TIMESTAMP 20;
SELECT c, v FROM t WHERE k = 2;
-- @bind 1
-- @bind 2
-- @bind 3
-- @bind 4
-- @bind 5
-- @bind 6
-- @bind 7
-- @bind 8
INSERT INTO t (k, c, v) VALUES (2, ?, 30) USING TIMESTAMP 30;
SELECT c, v FROM t WHERE k = 2;
-- @bind 1
-- @bind 2
-- @bind 3
-- @bind 4
-- @bind 5
-- @bind 6
-- @bind 7
-- @bind 8
INSERT INTO t (k, c, v) VALUES (2, ?, 31) USING TIMESTAMP 31;
SELECT c, v FROM t WHERE k = 2;

INSERT INTO t (k, c, v) VALUES (3, 1, 1) USING TIMESTAMP 10;
INSERT INTO t (k, c, v) VALUES (3, 2, 1) USING TIMESTAMP 30;
INSERT INTO t (k, c, v) VALUES (3, 3, 1) USING TIMESTAMP 10;
UPDATE t USING TIMESTAMP 30 SET w = 1 WHERE k = 3 AND c = 3;
DELETE FROM t USING TIMESTAMP 20 WHERE k = 3;
DELETE FROM t USING TIMESTAMP 1 WHERE k = 3;
INSERT INTO t (k, c, v) VALUES (3, 4, 1) USING TIMESTAMP 20;
SELECT * FROM t WHERE k = 3;
SELECT * FROM t WHERE k = 3 LIMIT 1;
SELECT * FROM t WHERE k = 3 AND c IN (1, 4);
SELECT count(*), count(v) FROM t WHERE k = 3;

-- INSERT keeps a row alive by itself; a row that UPDATE made lives only through its cells.
INSERT INTO t (k, c, v) VALUES (4, 1, 1);
UPDATE t SET v = 1 WHERE k = 4 AND c = 2;
UPDATE t SET v = null WHERE k = 4 AND c = 3;
INSERT INTO t (k, c, v) VALUES (4, 4, null);
SELECT c, w FROM t WHERE k = 4;
DELETE v FROM t WHERE k = 4 AND c IN (1, 2);
SELECT * FROM t WHERE k = 4;
INSERT INTO t (k, c) VALUES (5, 1) USING TIMESTAMP 10;
DELETE FROM t USING TIMESTAMP 20 WHERE k = 5 AND c = 1;
UPDATE t USING TIMESTAMP 30 SET v = 1 WHERE k = 5 AND c = 1;
SELECT * FROM t WHERE k = 5;
DELETE v FROM t USING TIMESTAMP 40 WHERE k = 5 AND c = 1;
SELECT * FROM t WHERE k = 5;
SELECT DISTINCT k FROM t;
