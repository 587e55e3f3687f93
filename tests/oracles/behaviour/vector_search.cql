-- ORDER BY ... ANN OF. The tables are so small that Cassandra's search misses nothing.
CREATE TABLE t (k int, c int, v vector<float, 2>, e vector<float, 2>, d vector<float, 2>, plain vector<float, 2>, tag text, n int, old int, other int, m map<text, text>, PRIMARY KEY (k, c));
CREATE INDEX ON t (v) USING 'sai';
-- @quiet
CREATE INDEX ON t (e) USING 'sai' WITH OPTIONS = {'similarity_function': 'euclidean'};
-- @quiet
CREATE INDEX ON t (d) USING 'sai' WITH OPTIONS = {'similarity_function': 'dot_product'};
CREATE INDEX ON t (tag) USING 'sai';
-- @quiet
CREATE INDEX ON t (n) USING 'sai';
-- @quiet
CREATE INDEX ON t (ENTRIES(m)) USING 'sai';
-- @quiet
CREATE INDEX ON t (old);
SELECT k, c FROM t ORDER BY v ANN OF [1, 0] LIMIT 3;
INSERT INTO t (k, c, v, e, d, tag, n, old, other, m) VALUES (1, 1, [1, 0.1], [1, 0.1], [1, 0.1], 'a', 1, 1, 1, {'x': '1'});
INSERT INTO t (k, c, v, e, d, tag, n, old, other, m) VALUES (1, 2, [5, 2], [5, 2], [5, 2], 'b', 2, 1, 1, {'x': '2'});
INSERT INTO t (k, c, v, e, d, tag, n, old, other, m) VALUES (1, 3, [-1, 0.5], [-1, 0.5], [-1, 0.5], 'a', 3, 2, 1, {'x': '1', 'y': '1'});
INSERT INTO t (k, c, v, e, d, tag, n, old, other) VALUES (2, 1, [9, 0.2], [9, 0.2], [9, 0.2], 'b', 4, 2, 1);
INSERT INTO t (k, c, v, e, d, tag, n, old, other) VALUES (3, 1, [0.5, 3], [0.5, 3], [0.5, 3], 'a', 5, 1, 1);
INSERT INTO t (k, c, tag) VALUES (4, 1, 'a');
SELECT k, c, v FROM t ORDER BY v ANN OF [1, 0] LIMIT 10;
SELECT k, c, similarity_cosine(v, [1, 0]) FROM t ORDER BY v ANN OF [1, 0] ASC LIMIT 2;
SELECT k, c, similarity_euclidean(e, [1, 0]) FROM t ORDER BY e ANN OF [1, 0] LIMIT 4;
SELECT k, c, similarity_dot_product(d, [1, 0]) FROM t ORDER BY d ANN OF [1, 0] LIMIT 4;
SELECT * FROM t ORDER BY v ANN OF [0, 1] LIMIT 1;
SELECT JSON k FROM t ORDER BY v ANN OF [0, 1] LIMIT 2;
-- @prepare
SELECT k FROM t WHERE tag = ? ORDER BY v ANN OF ? LIMIT ?;
-- @bind 'a', 0x3f80000000000000, 2
SELECT k, c FROM t WHERE tag = ? ORDER BY v ANN OF ? LIMIT ?;

-- Filters.
SELECT k, c FROM t WHERE k = 1 ORDER BY v ANN OF [0, 1] LIMIT 2;
SELECT k, c FROM t WHERE k = 1 AND c > 1 ORDER BY v ANN OF [1, 0] LIMIT 5;
SELECT k, c FROM t WHERE k = 1 AND c = 2 ORDER BY v ANN OF [1, 0] LIMIT 5;
SELECT k, c FROM t WHERE k = 1 AND c IN (1, 3) ORDER BY v ANN OF [0, 1] LIMIT 5;
SELECT k, c FROM t WHERE k = 1 AND tag = 'a' ORDER BY v ANN OF [0, 1] LIMIT 5;
SELECT k, c FROM t WHERE k = 9 ORDER BY v ANN OF [0, 1] LIMIT 5;
SELECT k, c FROM t WHERE tag = 'a' AND n > 1 ORDER BY v ANN OF [1, 0] LIMIT 5;
SELECT k, c FROM t WHERE m['x'] = '1' ORDER BY v ANN OF [0, 1] LIMIT 5;
SELECT k, c FROM t WHERE m['x'] = '1' AND m['y'] = '1' ORDER BY v ANN OF [1, 0] LIMIT 5;
SELECT k, c FROM t WHERE token(k) > token(1) ORDER BY v ANN OF [1, 0] LIMIT 5;
SELECT k, c FROM t WHERE k IN (1, 2) ORDER BY v ANN OF [1, 0] LIMIT 5;
SELECT k, c FROM t WHERE k > 1 ORDER BY v ANN OF [1, 0] LIMIT 5 ALLOW FILTERING;
SELECT k, c FROM t WHERE c = 1 ORDER BY v ANN OF [1, 0] LIMIT 5 ALLOW FILTERING;
SELECT k, c FROM t WHERE other = 1 ORDER BY v ANN OF [1, 0] LIMIT 5;
SELECT k, c FROM t WHERE other = 1 ORDER BY v ANN OF [1, 0] LIMIT 5 ALLOW FILTERING;
SELECT k, c FROM t WHERE old = 1 ORDER BY v ANN OF [1, 0] LIMIT 5;
SELECT k, c FROM t WHERE tag > 'a' ORDER BY v ANN OF [1, 0] LIMIT 5;
SELECT k, c FROM t WHERE v = [1, 0] ORDER BY v ANN OF [1, 0] LIMIT 5;
SELECT k, c FROM t WHERE v > [1, 0] ORDER BY v ANN OF [1, 0] LIMIT 5;

-- Orderings.
SELECT k FROM t ORDER BY plain ANN OF [1, 0] LIMIT 5;
SELECT k FROM t ORDER BY n ANN OF 1 LIMIT 5;
SELECT k FROM t ORDER BY n ANN OF [1, 0] LIMIT 5;
SELECT k FROM t ORDER BY nothing ANN OF [1, 0] LIMIT 5;
SELECT k FROM t ORDER BY v ANN OF [1, 0, 0] LIMIT 5;
SELECT k FROM t ORDER BY v ANN OF [1, 0] DESC LIMIT 5;
SELECT k FROM t ORDER BY v ANN OF [1, 0], e ANN OF [1, 0] LIMIT 5;
SELECT k FROM t WHERE k = 1 ORDER BY c, v ANN OF [1, 0] LIMIT 5;
-- @hide  from /.*
SELECT k FROM t ORDER BY v ANN OF [0, 0] LIMIT 5;
-- @hide  from /.*
SELECT k FROM t ORDER BY e ANN OF [NaN, 0] LIMIT 5;
SELECT k, c FROM t ORDER BY e ANN OF [0, 0] LIMIT 1;

-- Limits, pages, levels and aggregates.
SELECT k FROM t ORDER BY v ANN OF [1, 0];
SELECT k FROM t ORDER BY v ANN OF [1, 0] LIMIT 1000;
SELECT k FROM t ORDER BY v ANN OF [1, 0] LIMIT 1001;
SELECT k FROM t ORDER BY v ANN OF [1, 0] PER PARTITION LIMIT 1;
SELECT k FROM t ORDER BY v ANN OF [1, 0] PER PARTITION LIMIT 1 LIMIT 3;
SELECT count(*) FROM t ORDER BY v ANN OF [1, 0] LIMIT 3;
SELECT k FROM t GROUP BY k ORDER BY v ANN OF [1, 0] LIMIT 3;
SELECT DISTINCT k FROM t ORDER BY v ANN OF [1, 0] LIMIT 3;
-- @page 2
SELECT k, c FROM t ORDER BY v ANN OF [1, 0] LIMIT 3;
-- @page 3
SELECT k, c FROM t ORDER BY v ANN OF [1, 0] LIMIT 3;
-- @consistency ALL
-- @page 1
SELECT k, c FROM t ORDER BY v ANN OF [1, 0] LIMIT 2;
-- @consistency LOCAL_QUORUM
SELECT k, c FROM t ORDER BY v ANN OF [1, 0] LIMIT 1;
-- @consistency THREE
SELECT k, c FROM t ORDER BY v ANN OF [1, 0];
-- @consistency SERIAL
SELECT k, c FROM t WHERE k = 1 ORDER BY v ANN OF [1, 0] LIMIT 1;
-- @consistency ANY
SELECT k, c FROM t ORDER BY v ANN OF [1, 0] LIMIT 1;

-- Changes and ties.
UPDATE t SET v = [-9, 0] WHERE k = 2 AND c = 1;
DELETE FROM t WHERE k = 1 AND c = 1;
DELETE v FROM t WHERE k = 3 AND c = 1;
SELECT k, c FROM t ORDER BY v ANN OF [1, 0] LIMIT 5;
INSERT INTO t (k, c, v) VALUES (7, 2, [2, 0]);
INSERT INTO t (k, c, v) VALUES (7, 1, [4, 0]);
INSERT INTO t (k, c, v) VALUES (5, 1, [1, 0]);
INSERT INTO t (k, c, v) VALUES (6, 1, [8, 0]);
SELECT k, c FROM t ORDER BY v ANN OF [1, 0] LIMIT 5;

-- An indexed clustering column, and a vector in the primary key.
CREATE TABLE r (k int, c int, p vector<float, 2>, v vector<float, 2>, PRIMARY KEY (k, c, p));
CREATE INDEX ON r (c) USING 'sai';
-- @quiet
CREATE INDEX ON r (v) USING 'sai';
-- @hide  from /.*
SELECT k FROM r ORDER BY v ANN OF [0, 0] LIMIT 5;
INSERT INTO r (k, c, p, v) VALUES (1, 1, [1, 0], [1, 0]);
INSERT INTO r (k, c, p, v) VALUES (1, 2, [1, 2], [1, 2]);
INSERT INTO r (k, c, p, v) VALUES (2, 1, [1, 1], [1, 1]);
SELECT k, c FROM r WHERE c = 1 ORDER BY v ANN OF [0, 1] LIMIT 5;
SELECT k, c FROM r WHERE k = 1 AND c > 0 ORDER BY v ANN OF [0, 1] LIMIT 5;
-- @quiet
CREATE INDEX ON r (p) USING 'sai';
SELECT k, c FROM r ORDER BY p ANN OF [0, 1] LIMIT 5;

-- A static vector.
CREATE TABLE s (k int, c int, v vector<float, 2> static, PRIMARY KEY (k, c));
-- @quiet
CREATE INDEX ON s (v) USING 'sai';
INSERT INTO s (k, c, v) VALUES (1, 1, [1, 0]);
INSERT INTO s (k, c) VALUES (1, 2);
INSERT INTO s (k, c, v) VALUES (2, 1, [1, 1]);
SELECT * FROM s ORDER BY v ANN OF [0, 1] LIMIT 5;
INSERT INTO s (k, v) VALUES (3, [0, 1]);
SELECT * FROM s ORDER BY v ANN OF [0, 1] LIMIT 5;
