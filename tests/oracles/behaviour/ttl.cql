-- Time to live belongs to each cell, and to the row's own liveness.
CREATE TABLE t (k int PRIMARY KEY, v int, w int);
CREATE TABLE fading (k int PRIMARY KEY, v int) WITH default_time_to_live = 7000;
INSERT INTO t (k, v, w) VALUES (1, 1, 1) USING TTL 5000;
INSERT INTO t (k, v, w) VALUES (2, 1, 1) USING TTL 5000;
UPDATE t SET v = 2 WHERE k = 2;
INSERT INTO t (k, v) VALUES (3, 1) USING TTL 0;
INSERT INTO t (k, v) VALUES (4, 1) USING TTL 1000 AND TTL 2000;
UPDATE t USING TTL 3000 SET v = 1, w = null WHERE k = 5;
-- @round ttl(v)
-- @round ttl(w)
SELECT k, ttl(v), ttl(w) FROM t;

INSERT INTO fading (k, v) VALUES (1, 1);
INSERT INTO fading (k, v) VALUES (2, 1) USING TTL 0;
UPDATE fading USING TTL 2000 SET v = 1 WHERE k = 3;
-- @bind 4, unset
-- @bind 5, null
INSERT INTO fading (k, v) VALUES (?, 1) USING TTL ?;
ALTER TABLE fading WITH default_time_to_live = 0;
INSERT INTO fading (k, v) VALUES (6, 1);
-- @round ttl(v)
SELECT k, ttl(v) FROM fading;

INSERT INTO t (k) VALUES (0) USING TTL -1;
INSERT INTO t (k) VALUES (0) USING TTL 630720001;
INSERT INTO t (k) VALUES (0) USING TTL 2147483648;
INSERT INTO t (k) VALUES (0) USING TTL 1.5;
INSERT INTO t (k) VALUES (0) USING TTL '1';
INSERT INTO t (k) VALUES (0) USING TTL 1, TIMESTAMP 1;

-- What is left after expiry. An expired cell still hides older writes.
INSERT INTO t (k, v) VALUES (11, 1) USING TTL 1;
INSERT INTO t (k, v) VALUES (12, 1);
UPDATE t USING TTL 1 SET v = 2 WHERE k = 12;
INSERT INTO t (k, v) VALUES (13, 1) USING TTL 1;
UPDATE t SET w = 2 WHERE k = 13;
INSERT INTO t (k, v) VALUES (14, 1);
INSERT INTO t (k) VALUES (14) USING TTL 1;
INSERT INTO t (k) VALUES (15);
INSERT INTO t (k) VALUES (15) USING TTL 1;
UPDATE t USING TTL 1 AND TIMESTAMP 20 SET v = 2 WHERE k = 16;
-- @wait 1
UPDATE t USING TIMESTAMP 10 SET v = 1 WHERE k = 16;
SELECT k, v, w, ttl(v) FROM t WHERE k IN (11, 12, 13, 14, 15, 16);
SELECT DISTINCT k FROM t WHERE k IN (11, 12);
SELECT count(*), count(v) FROM t WHERE k IN (11, 12, 13, 14, 15, 16);
