-- An index on a vector column refuses vectors that it could not search, and answers no restriction.
CREATE TABLE t (k int PRIMARY KEY, cosine vector<float, 2>, unsaid vector<float, 2>, euclid vector<float, 2>, plain vector<float, 2>, n int);
INSERT INTO t (k, cosine) VALUES (9, [0, 0]);
-- @quiet
CREATE INDEX ON t (cosine) USING 'sai' WITH OPTIONS = {'similarity_function': 'cosine'};
-- @quiet
CREATE INDEX ON t (unsaid) USING 'sai';
-- @quiet
CREATE INDEX ON t (euclid) USING 'sai' WITH OPTIONS = {'similarity_function': 'euclidean'};
INSERT INTO t (k, cosine, unsaid, euclid) VALUES (1, [1.0, 0.5], [1.0, 0.5], [0, 0]);
-- @hide  from /.*
INSERT INTO t (k, cosine) VALUES (2, [0, 0]);
-- @hide  from /.*
INSERT INTO t (k, cosine) VALUES (2, [-0.0, 0]);
-- @hide  from /.*
INSERT INTO t (k, unsaid) VALUES (2, [0, 0]);
-- @hide  from /.*
INSERT INTO t (k, euclid) VALUES (2, [NaN, 1]);
-- @hide  from /.*
INSERT INTO t (k, euclid) VALUES (2, [1, -Infinity]);
-- @hide  from /.*
INSERT INTO t (k, cosine) VALUES (2, [1, 2e17]);
-- @hide  from /.*
UPDATE t SET cosine = [0, 0] WHERE k = 1;
-- @hide  from /.*
BEGIN UNLOGGED BATCH UPDATE t SET cosine = [0, 0] WHERE k = 3; APPLY BATCH;
INSERT INTO t (k, cosine, plain) VALUES (4, [1e17, 0], [0, NaN]);
INSERT INTO t (k, cosine) VALUES (5, null);
SELECT * FROM t;
SELECT k FROM t WHERE unsaid = [1.0, 0.5];
SELECT k FROM t WHERE unsaid = [1.0, 0.5] ALLOW FILTERING;
SELECT k FROM t WHERE k = 1 AND n = 1 AND unsaid > [1.0, 0.5] ALLOW FILTERING;
SELECT k FROM t WHERE unsaid IN ([1.0, 0.5], [1, 1]) ALLOW FILTERING;
SELECT k FROM t WHERE k IN (1, 2) AND unsaid = [1.0, 0.5];
SELECT k FROM t WHERE plain = [1.0, 0.5] ALLOW FILTERING;
CREATE TABLE old (k int PRIMARY KEY, v vector<float, 2>);
CREATE INDEX ON old (v);
INSERT INTO old (k, v) VALUES (1, [0, 0]);
SELECT k FROM old WHERE v = [0, 0];
CREATE TABLE lwt (k int PRIMARY KEY, v vector<float, 2>);
-- @quiet
CREATE INDEX ON lwt (v) USING 'sai';
-- @hide  from /.*
INSERT INTO lwt (k, v) VALUES (1, [0, 0]) IF NOT EXISTS;
