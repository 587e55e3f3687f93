-- Bound bytes are checked against the column's type. Most types also allow an empty value, which is not null.
CREATE TABLE t (k int PRIMARY KEY, a_ascii ascii, a_bigint bigint, a_blob blob, a_boolean boolean, a_date date, a_decimal decimal, a_double double, a_duration duration, a_float float, a_inet inet, a_int int, a_smallint smallint, a_text text, a_time time, a_timestamp timestamp, a_timeuuid timeuuid, a_tinyint tinyint, a_uuid uuid, a_varint varint);
-- @bind 1, 0x
-- @bind 2, 0x80
INSERT INTO t (k, a_ascii) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x01
INSERT INTO t (k, a_bigint) VALUES (?, ?);
-- @bind 1, 0x
INSERT INTO t (k, a_blob) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x0101
-- @bind 2, 0x02
INSERT INTO t (k, a_boolean) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x01
INSERT INTO t (k, a_date) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x01
INSERT INTO t (k, a_decimal) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x01
INSERT INTO t (k, a_double) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x02
-- @bind 2, 0x020100
INSERT INTO t (k, a_duration) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x01
INSERT INTO t (k, a_float) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x010203
INSERT INTO t (k, a_inet) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x01
INSERT INTO t (k, a_int) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x01
INSERT INTO t (k, a_smallint) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0xc328
INSERT INTO t (k, a_text) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x01
INSERT INTO t (k, a_time) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x01
INSERT INTO t (k, a_timestamp) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x01
-- @bind 2, 0x123e4567e89b42d3a456426614174000
INSERT INTO t (k, a_timeuuid) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x0101
INSERT INTO t (k, a_tinyint) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x01
INSERT INTO t (k, a_uuid) VALUES (?, ?);
-- @bind 1, 0x
-- @bind 2, 0x0001
INSERT INTO t (k, a_varint) VALUES (?, ?);
SELECT * FROM t;
SELECT count(a_int), count(a_text), min(a_text) FROM t WHERE k = 1;

-- A partition key may not be empty, though a part of one may.
CREATE TABLE named (k text PRIMARY KEY, v int);
INSERT INTO named (k) VALUES ('');
UPDATE named SET v = 1 WHERE k = '';
DELETE FROM named WHERE k = '';
SELECT * FROM named WHERE k = '';
SELECT * FROM named WHERE k IN ('a', '');
CREATE TABLE pair (a text, b text, PRIMARY KEY ((a, b)));
INSERT INTO pair (a, b) VALUES ('', '');
SELECT a, b, token(a, b) FROM pair;

-- Equal values with different bytes are one clustering key, but two partition keys.
CREATE TABLE prices (k decimal, c decimal, v int, PRIMARY KEY (k, c));
INSERT INTO prices (k, c, v) VALUES (1.0, 2.0, 1);
INSERT INTO prices (k, c, v) VALUES (1.0, 2.00, 2);
INSERT INTO prices (k, c, v) VALUES (1.00, 2.0, 3);
SELECT k, v FROM prices;
SELECT k, v FROM prices WHERE k = 1.0 AND c = 2;
