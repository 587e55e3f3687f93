-- How numbers sort as clustering columns.
-- Each type has one table, whose column `up` ascends and `down` descends; token() shows each value's token as a key.

CREATE TABLE of_tinyint (k tinyint, side int, up tinyint, down tinyint, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 1
-- @bind -128
-- @bind 127
-- @bind 0
-- @bind -1
INSERT INTO of_tinyint (k, side, up, down) VALUES (0, 1, ?, 0);
-- @bind 1
-- @bind -128
-- @bind 127
-- @bind 0
-- @bind -1
INSERT INTO of_tinyint (k, side, up, down) VALUES (0, 2, 0, ?);
SELECT up, token(up) FROM of_tinyint WHERE k = 0 AND side = 1;
SELECT down FROM of_tinyint WHERE k = 0 AND side = 2;
SELECT down FROM of_tinyint WHERE k = 0 AND side = 2 AND up = 0 AND down > 0;

CREATE TABLE of_smallint (k smallint, side int, up smallint, down smallint, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 256
-- @bind -32768
-- @bind 32767
-- @bind 1
-- @bind -1
INSERT INTO of_smallint (k, side, up, down) VALUES (0, 1, ?, 0);
-- @bind 256
-- @bind -32768
-- @bind 32767
-- @bind 1
-- @bind -1
INSERT INTO of_smallint (k, side, up, down) VALUES (0, 2, 0, ?);
SELECT up, token(up) FROM of_smallint WHERE k = 0 AND side = 1;
SELECT down FROM of_smallint WHERE k = 0 AND side = 2;
SELECT down FROM of_smallint WHERE k = 0 AND side = 2 AND up = 0 AND down > 0;

CREATE TABLE of_int (k int, side int, up int, down int, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 256
-- @bind -2147483648
-- @bind 2147483647
-- @bind 1
-- @bind -1
-- @bind 0x
INSERT INTO of_int (k, side, up, down) VALUES (0, 1, ?, 0);
-- @bind 256
-- @bind -2147483648
-- @bind 2147483647
-- @bind 1
-- @bind -1
-- @bind 0x
INSERT INTO of_int (k, side, up, down) VALUES (0, 2, 0, ?);
SELECT up, token(up) FROM of_int WHERE k = 0 AND side = 1;
SELECT down FROM of_int WHERE k = 0 AND side = 2;
SELECT down FROM of_int WHERE k = 0 AND side = 2 AND up = 0 AND down > 0;

CREATE TABLE of_bigint (k bigint, side int, up bigint, down bigint, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 4294967296
-- @bind -9223372036854775808
-- @bind 9223372036854775807
-- @bind 1
-- @bind -1
-- @bind 0x
INSERT INTO of_bigint (k, side, up, down) VALUES (0, 1, ?, 0);
-- @bind 4294967296
-- @bind -9223372036854775808
-- @bind 9223372036854775807
-- @bind 1
-- @bind -1
-- @bind 0x
INSERT INTO of_bigint (k, side, up, down) VALUES (0, 2, 0, ?);
SELECT up, token(up) FROM of_bigint WHERE k = 0 AND side = 1;
SELECT down FROM of_bigint WHERE k = 0 AND side = 2;
SELECT down FROM of_bigint WHERE k = 0 AND side = 2 AND up = 0 AND down > 0;

CREATE TABLE of_varint (k varint, side int, up varint, down varint, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 128
-- @bind -129
-- @bind 127
-- @bind 0
-- @bind -1
-- @bind -128
-- @bind 100000000000000000000
-- @bind -100000000000000000000
-- @bind 0x
INSERT INTO of_varint (k, side, up, down) VALUES (0, 1, ?, 0);
-- @bind 128
-- @bind -129
-- @bind 127
-- @bind 0
-- @bind -1
-- @bind -128
-- @bind 100000000000000000000
-- @bind -100000000000000000000
-- @bind 0x
INSERT INTO of_varint (k, side, up, down) VALUES (0, 2, 0, ?);
SELECT up, token(up) FROM of_varint WHERE k = 0 AND side = 1;
SELECT down FROM of_varint WHERE k = 0 AND side = 2;
SELECT down FROM of_varint WHERE k = 0 AND side = 2 AND up = 0 AND down > 0;

CREATE TABLE of_float (k float, side int, up float, down float, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 1.5
-- @bind nan
-- @bind -inf
-- @bind 0.0
-- @bind -0.0
-- @bind inf
-- @bind -1.5
-- @bind 1e-45
-- @bind 0x
INSERT INTO of_float (k, side, up, down) VALUES (0, 1, ?, 0);
-- @bind 1.5
-- @bind nan
-- @bind -inf
-- @bind 0.0
-- @bind -0.0
-- @bind inf
-- @bind -1.5
-- @bind 1e-45
-- @bind 0x
INSERT INTO of_float (k, side, up, down) VALUES (0, 2, 0, ?);
SELECT up, token(up) FROM of_float WHERE k = 0 AND side = 1;
SELECT down FROM of_float WHERE k = 0 AND side = 2;
SELECT down FROM of_float WHERE k = 0 AND side = 2 AND up = 0 AND down > 0;

CREATE TABLE of_double (k double, side int, up double, down double, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 1.5
-- @bind nan
-- @bind -inf
-- @bind 0.0
-- @bind -0.0
-- @bind inf
-- @bind -1.5
-- @bind -1e300
-- @bind 0x
INSERT INTO of_double (k, side, up, down) VALUES (0, 1, ?, 0);
-- @bind 1.5
-- @bind nan
-- @bind -inf
-- @bind 0.0
-- @bind -0.0
-- @bind inf
-- @bind -1.5
-- @bind -1e300
-- @bind 0x
INSERT INTO of_double (k, side, up, down) VALUES (0, 2, 0, ?);
SELECT up, token(up) FROM of_double WHERE k = 0 AND side = 1;
SELECT down FROM of_double WHERE k = 0 AND side = 2;
SELECT down FROM of_double WHERE k = 0 AND side = 2 AND up = 0 AND down > 0;

CREATE TABLE of_decimal (k decimal, side int, up decimal, down decimal, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 10
-- @bind 9.99
-- @bind -0.001
-- @bind 0
-- @bind 1e3
-- @bind -1e3
-- @bind 0.5
-- @bind 0x
INSERT INTO of_decimal (k, side, up, down) VALUES (0, 1, ?, 0);
-- @bind 10
-- @bind 9.99
-- @bind -0.001
-- @bind 0
-- @bind 1e3
-- @bind -1e3
-- @bind 0.5
-- @bind 0x
INSERT INTO of_decimal (k, side, up, down) VALUES (0, 2, 0, ?);
SELECT up, token(up) FROM of_decimal WHERE k = 0 AND side = 1;
SELECT down FROM of_decimal WHERE k = 0 AND side = 2;
SELECT down FROM of_decimal WHERE k = 0 AND side = 2 AND up = 0 AND down > 0;
