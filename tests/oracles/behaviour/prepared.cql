-- Markers: their names, types and routing key, and what null and unset mean in each place.
CREATE TABLE t (a int, b text, c int, d int, v text, w bigint, PRIMARY KEY ((a, b), c, d));
-- @bind 1, 'x', 1, 1, 'one', 10
-- @bind 1, 'x', 1, 2, 'two', 20
-- @bind 1, 'x', 2, 1, 'three', 30
-- @bind 2, 'y', 1, 1, 'four', 40
-- @bind 1, 'x', 1, 1, unset, 11
-- @bind 1, 'x', 1, 2, null, unset
-- @bind 1, 'x', 3, 3, unset, unset
-- @bind null, 'x', 1, 1, 'v', 1
-- @bind unset, 'x', 1, 1, 'v', 1
-- @bind 1, 'x', null, 1, 'v', 1
-- @bind 1, 'x', 1, unset, 'v', 1
-- @bind 1, 'x', 1, 1, 'v'
-- @bind 1, 'x', 1, 1, 'v', 1, 0x01
-- @bind 0x01, 'x', 1, 1, 'v', 1
-- @bind 1, 'x', 1, 1, 0xff, 1
-- @bind 1, 'x', 1, 1, 'v', 0x00000001
INSERT INTO t (a, b, c, d, v, w) VALUES (?, ?, ?, ?, ?, ?);
-- @bind
SELECT * FROM t;

-- The routing key is in partition-key order, and needs a marker for each column.
-- @bind 'x', 1
-- @bind null, 1
-- @bind 'x', unset
SELECT c, d FROM t WHERE b = ? AND a = ?;
-- @prepare
SELECT v FROM t WHERE a = 1 AND b = ?;
-- @prepare
SELECT v AS renamed, writetime(v), ttl(w) FROM t WHERE a = :first AND b = :"Second" AND c = :first;
-- @prepare
INSERT INTO t (v, d, c, b, a) VALUES (?, ?, ?, ?, ?);
-- @prepare
SELECT count(*), max(w) FROM t WHERE a = ? AND b = ? GROUP BY c;
-- @bind 1, 2, 'x'
-- @bind 1, null, 'x'
SELECT c, d FROM t WHERE a IN (?, ?) AND b = ?;
-- @bind [2, 1], ['x', 'y']
-- @bind [], ['x']
-- @bind null, ['x']
-- @bind unset, ['x']
SELECT a, b, c, d FROM t WHERE a IN ? AND b IN ?;
-- @bind [3, 1, 3]
-- @bind null
-- @bind unset
SELECT c, d FROM t WHERE a = 1 AND b = 'x' AND c IN ?;
-- @bind 1, 3
-- @bind null, 3
-- @bind 1, unset
SELECT c, d FROM t WHERE a = 1 AND b = 'x' AND c > ? AND c <= ?;
-- @bind 1, 1
-- @bind 1, null
-- @bind unset, 1
SELECT c, d FROM t WHERE a = 1 AND b = 'x' AND (c, d) > (?, ?);
-- @bind 0
-- @bind null
SELECT DISTINCT a, b FROM t WHERE token(a, b) > ?;
-- @bind 1, 'x'
SELECT DISTINCT a, b FROM t WHERE token(a, b) = token(?, ?);
-- @bind 'three'
-- @bind null
-- @bind unset
SELECT c, d FROM t WHERE v = ? ALLOW FILTERING;
-- @bind 1, 5
-- @bind unset, 2
-- @bind 2, unset
-- @bind null, 1
-- @bind 1, null
-- @bind 0, 1
-- @bind 1, -1
SELECT a, c, d FROM t PER PARTITION LIMIT ? LIMIT ?;
-- @page 2
-- @bind 1, 'x'
SELECT c, d FROM t WHERE a = ? AND b = ?;

-- @bind 1000, 5000, 'timed', 7, 'z', 1
-- @bind 1000, unset, 'no ttl', 7, 'z', 2
-- @bind 1000, null, 'null ttl', 7, 'z', 3
-- @bind null, 0, 'null timestamp', 7, 'z', 4
-- @bind 1000, -1, 'negative ttl', 7, 'z', 5
UPDATE t USING TIMESTAMP ? AND TTL ? SET v = ? WHERE a = ? AND b = ? AND c = ? AND d = 0;
-- @round ttl(v)
SELECT c, v, writetime(v), ttl(v) FROM t WHERE a = 7 AND b = 'z';
-- @bind 'now', 0, unset
INSERT INTO t (a, b, c, d, v) VALUES (7, 'z', 1, 0, ?) USING TTL ? AND TIMESTAMP ?;
-- @bind unset
UPDATE t SET v = ? WHERE a = 7 AND b = 'z' AND c = 9 AND d = 9;
-- @bind 1000, 7, 'z', 2
-- @bind 1000, 7, 'z', null
-- @bind 1000, 7, 'z', unset
DELETE FROM t USING TIMESTAMP ? WHERE a = ? AND b = ? AND c = ?;
SELECT c, v FROM t WHERE a = 7 AND b = 'z';
-- @bind 0x00000001
-- @bind 0x01
SELECT c FROM t WHERE a = blobAsInt(?) AND b = 'x';
-- @bind 5
SELECT (int) ? FROM t LIMIT 1;

-- Mistakes show when the statement is prepared.
-- @prepare
SELECT ? FROM t;
-- @prepare
SELECT nothing FROM t WHERE a = ? AND b = ?;
-- @prepare
SELECT * FROM missing WHERE a = ?;
-- @prepare
SELECT * FROM t WHERE v = ?;
-- @prepare
SELECT * FROM ?;
-- @prepare
INSERT INTO t (a, b) VALUES (?, ?);
SELECT * FROM t WHERE a = ? AND b = ?;
-- @bind
CREATE TABLE made (k int PRIMARY KEY);
-- @bind
TRUNCATE made;
-- A bad value is refused only if the statement gets as far as using it.
CREATE TABLE unused (k int, c int, s int static, l frozen<list<int>>, PRIMARY KEY (k, c));
SELECT c FROM unused WHERE token(k) < token(null) AND c < 0 AND c > 0 ALLOW FILTERING;
SELECT s, c FROM unused WHERE token(k) < token(null) AND c < 0 AND c > 0 ALLOW FILTERING;
SELECT c FROM unused WHERE token(k) < token(null) AND c < 0 ALLOW FILTERING;
-- @bind unset
-- @bind null
UPDATE unused SET l = [1] WHERE k = 1 AND c = 1 IF l[?] = 1;
