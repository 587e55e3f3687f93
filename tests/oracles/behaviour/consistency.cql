-- Consistency levels with one replica.
CREATE TABLE t (k int PRIMARY KEY, v text);

-- @consistency ANY
INSERT INTO t (k, v) VALUES (1, 'ANY');
-- @consistency ANY
SELECT v FROM t WHERE k = 1;
-- @consistency ANY
SELECT v FROM t;

-- @consistency ONE
INSERT INTO t (k, v) VALUES (1, 'ONE');
-- @consistency ONE
SELECT v FROM t WHERE k = 1;
-- @consistency ONE
SELECT v FROM t;

-- @consistency TWO
INSERT INTO t (k, v) VALUES (1, 'TWO');
-- @consistency TWO
SELECT v FROM t WHERE k = 1;
-- @consistency TWO
SELECT v FROM t;

-- @consistency THREE
INSERT INTO t (k, v) VALUES (1, 'THREE');
-- @consistency THREE
SELECT v FROM t WHERE k = 1;
-- @consistency THREE
SELECT v FROM t;

-- @consistency QUORUM
INSERT INTO t (k, v) VALUES (1, 'QUORUM');
-- @consistency QUORUM
SELECT v FROM t WHERE k = 1;
-- @consistency QUORUM
SELECT v FROM t;

-- @consistency ALL
INSERT INTO t (k, v) VALUES (1, 'ALL');
-- @consistency ALL
SELECT v FROM t WHERE k = 1;
-- @consistency ALL
SELECT v FROM t;

-- @consistency LOCAL_ONE
INSERT INTO t (k, v) VALUES (1, 'LOCAL_ONE');
-- @consistency LOCAL_ONE
SELECT v FROM t WHERE k = 1;
-- @consistency LOCAL_ONE
SELECT v FROM t;

-- @consistency LOCAL_QUORUM
INSERT INTO t (k, v) VALUES (1, 'LOCAL_QUORUM');
-- @consistency LOCAL_QUORUM
SELECT v FROM t WHERE k = 1;
-- @consistency LOCAL_QUORUM
SELECT v FROM t;

-- @consistency EACH_QUORUM
INSERT INTO t (k, v) VALUES (1, 'EACH_QUORUM');
-- @consistency EACH_QUORUM
SELECT v FROM t WHERE k = 1;
-- @consistency EACH_QUORUM
SELECT v FROM t;

-- @consistency SERIAL
INSERT INTO t (k, v) VALUES (1, 'SERIAL');

-- @consistency LOCAL_SERIAL
INSERT INTO t (k, v) VALUES (1, 'LOCAL_SERIAL');

-- @consistency TWO
DELETE FROM t WHERE k = 1;
-- @consistency TWO
SELECT count(*) FROM t WHERE k = 1;
-- @consistency TWO
SELECT v FROM t WHERE k IN ();
-- The level counts even for a node's own tables, but not for a schema change.
-- @consistency THREE
SELECT key FROM system.local;
-- @consistency THREE
CREATE TABLE u (k int PRIMARY KEY);
