-- How the types that are not numbers sort as clustering columns.
-- Each type has one table, whose column `up` ascends and `down` descends; token() shows each value's token as a key.

CREATE TABLE of_text (k text, side int, up text, down text, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 'b'
-- @bind 'B'
-- @bind ''
-- @bind 'ab'
-- @bind 'a'
-- @bind 'é'
-- @bind '😀'
-- @bind '～'
-- @bind 'z'
-- @bind 0x6100
INSERT INTO of_text (k, side, up, down) VALUES ('k', 1, ?, 'k');
-- @bind 'b'
-- @bind 'B'
-- @bind ''
-- @bind 'ab'
-- @bind 'a'
-- @bind 'é'
-- @bind '😀'
-- @bind '～'
-- @bind 'z'
-- @bind 0x6100
INSERT INTO of_text (k, side, up, down) VALUES ('k', 2, 'k', ?);
SELECT up, token(up) FROM of_text WHERE k = 'k' AND side = 1;
SELECT down FROM of_text WHERE k = 'k' AND side = 2;
SELECT down FROM of_text WHERE k = 'k' AND side = 2 AND up = 'k' AND down > 'k';

CREATE TABLE of_ascii (k ascii, side int, up ascii, down ascii, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 'b'
-- @bind 'B'
-- @bind ''
-- @bind '~'
-- @bind '10'
-- @bind '9'
INSERT INTO of_ascii (k, side, up, down) VALUES ('k', 1, ?, 'k');
-- @bind 'b'
-- @bind 'B'
-- @bind ''
-- @bind '~'
-- @bind '10'
-- @bind '9'
INSERT INTO of_ascii (k, side, up, down) VALUES ('k', 2, 'k', ?);
SELECT up, token(up) FROM of_ascii WHERE k = 'k' AND side = 1;
SELECT down FROM of_ascii WHERE k = 'k' AND side = 2;
SELECT down FROM of_ascii WHERE k = 'k' AND side = 2 AND up = 'k' AND down > 'k';

CREATE TABLE of_blob (k blob, side int, up blob, down blob, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 0xff
-- @bind 0x
-- @bind 0x00
-- @bind 0x0000
-- @bind 0x7f
-- @bind 0x80
-- @bind 0x00ff
INSERT INTO of_blob (k, side, up, down) VALUES (0x00, 1, ?, 0x00);
-- @bind 0xff
-- @bind 0x
-- @bind 0x00
-- @bind 0x0000
-- @bind 0x7f
-- @bind 0x80
-- @bind 0x00ff
INSERT INTO of_blob (k, side, up, down) VALUES (0x00, 2, 0x00, ?);
SELECT up, token(up) FROM of_blob WHERE k = 0x00 AND side = 1;
SELECT down FROM of_blob WHERE k = 0x00 AND side = 2;
SELECT down FROM of_blob WHERE k = 0x00 AND side = 2 AND up = 0x00 AND down > 0x00;

CREATE TABLE of_boolean (k boolean, side int, up boolean, down boolean, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 1
-- @bind 0
-- @bind 0x
INSERT INTO of_boolean (k, side, up, down) VALUES (true, 1, ?, true);
-- @bind 1
-- @bind 0
-- @bind 0x
INSERT INTO of_boolean (k, side, up, down) VALUES (true, 2, true, ?);
SELECT up, token(up) FROM of_boolean WHERE k = true AND side = 1;
SELECT down FROM of_boolean WHERE k = true AND side = 2;
SELECT down FROM of_boolean WHERE k = true AND side = 2 AND up = true AND down > true;

CREATE TABLE of_uuid (k uuid, side int, up uuid, down uuid, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind ffffffff-0000-1000-8000-000000000000
-- @bind 00000000-0001-1000-8000-000000000000
-- @bind 00000000-0001-1000-7f00-000000000000
-- @bind 00000000-0001-1000-8080-000000000000
-- @bind ffffffff-0000-4000-8000-000000000000
-- @bind 00000000-0001-4000-8000-000000000000
-- @bind 00000000-0001-4000-7f00-000000000000
-- @bind ffffffff-ffff-3fff-8000-000000000000
-- @bind 00000000-0000-0000-0000-000000000000
-- @bind 0x
INSERT INTO of_uuid (k, side, up, down) VALUES (123e4567-e89b-42d3-a456-426614174000, 1, ?, 123e4567-e89b-42d3-a456-426614174000);
-- @bind ffffffff-0000-1000-8000-000000000000
-- @bind 00000000-0001-1000-8000-000000000000
-- @bind 00000000-0001-1000-7f00-000000000000
-- @bind 00000000-0001-1000-8080-000000000000
-- @bind ffffffff-0000-4000-8000-000000000000
-- @bind 00000000-0001-4000-8000-000000000000
-- @bind 00000000-0001-4000-7f00-000000000000
-- @bind ffffffff-ffff-3fff-8000-000000000000
-- @bind 00000000-0000-0000-0000-000000000000
-- @bind 0x
INSERT INTO of_uuid (k, side, up, down) VALUES (123e4567-e89b-42d3-a456-426614174000, 2, 123e4567-e89b-42d3-a456-426614174000, ?);
SELECT up, token(up) FROM of_uuid WHERE k = 123e4567-e89b-42d3-a456-426614174000 AND side = 1;
SELECT down FROM of_uuid WHERE k = 123e4567-e89b-42d3-a456-426614174000 AND side = 2;
SELECT down FROM of_uuid WHERE k = 123e4567-e89b-42d3-a456-426614174000 AND side = 2 AND up = 123e4567-e89b-42d3-a456-426614174000 AND down > 123e4567-e89b-42d3-a456-426614174000;

CREATE TABLE of_timeuuid (k timeuuid, side int, up timeuuid, down timeuuid, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind ffffffff-0000-1000-8000-000000000000
-- @bind 00000000-0001-1000-8000-000000000000
-- @bind 00000000-0001-1000-7f00-000000000000
-- @bind 00000000-0001-1000-8080-000000000000
-- @bind 00000000-0001-1000-807f-000000000000
-- @bind 00000000-0000-1fff-8000-000000000000
-- @bind 0x
INSERT INTO of_timeuuid (k, side, up, down) VALUES (50554d6e-29bb-11e5-b345-feff819cdc9f, 1, ?, 50554d6e-29bb-11e5-b345-feff819cdc9f);
-- @bind ffffffff-0000-1000-8000-000000000000
-- @bind 00000000-0001-1000-8000-000000000000
-- @bind 00000000-0001-1000-7f00-000000000000
-- @bind 00000000-0001-1000-8080-000000000000
-- @bind 00000000-0001-1000-807f-000000000000
-- @bind 00000000-0000-1fff-8000-000000000000
-- @bind 0x
INSERT INTO of_timeuuid (k, side, up, down) VALUES (50554d6e-29bb-11e5-b345-feff819cdc9f, 2, 50554d6e-29bb-11e5-b345-feff819cdc9f, ?);
SELECT up, token(up) FROM of_timeuuid WHERE k = 50554d6e-29bb-11e5-b345-feff819cdc9f AND side = 1;
SELECT down FROM of_timeuuid WHERE k = 50554d6e-29bb-11e5-b345-feff819cdc9f AND side = 2;
SELECT down FROM of_timeuuid WHERE k = 50554d6e-29bb-11e5-b345-feff819cdc9f AND side = 2 AND up = 50554d6e-29bb-11e5-b345-feff819cdc9f AND down > 50554d6e-29bb-11e5-b345-feff819cdc9f;

CREATE TABLE of_inet (k inet, side int, up inet, down inet, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 0xc8000001
-- @bind 0x0a000001
-- @bind 0x00000000000000000000000000000001
-- @bind 0x20010db8000000000000000000000001
-- @bind 0x
INSERT INTO of_inet (k, side, up, down) VALUES ('127.0.0.1', 1, ?, '127.0.0.1');
-- @bind 0xc8000001
-- @bind 0x0a000001
-- @bind 0x00000000000000000000000000000001
-- @bind 0x20010db8000000000000000000000001
-- @bind 0x
INSERT INTO of_inet (k, side, up, down) VALUES ('127.0.0.1', 2, '127.0.0.1', ?);
SELECT up, token(up) FROM of_inet WHERE k = '127.0.0.1' AND side = 1;
SELECT down FROM of_inet WHERE k = '127.0.0.1' AND side = 2;
SELECT down FROM of_inet WHERE k = '127.0.0.1' AND side = 2 AND up = '127.0.0.1' AND down > '127.0.0.1';

CREATE TABLE of_timestamp (k timestamp, side int, up timestamp, down timestamp, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 1
-- @bind -1
-- @bind 0
-- @bind 1700000000000
-- @bind -9223372036854775808
-- @bind 0x
INSERT INTO of_timestamp (k, side, up, down) VALUES (0, 1, ?, 0);
-- @bind 1
-- @bind -1
-- @bind 0
-- @bind 1700000000000
-- @bind -9223372036854775808
-- @bind 0x
INSERT INTO of_timestamp (k, side, up, down) VALUES (0, 2, 0, ?);
SELECT up, token(up) FROM of_timestamp WHERE k = 0 AND side = 1;
SELECT down FROM of_timestamp WHERE k = 0 AND side = 2;
SELECT down FROM of_timestamp WHERE k = 0 AND side = 2 AND up = 0 AND down > 0;

CREATE TABLE of_date (k date, side int, up date, down date, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 0x80000000
-- @bind 0x7fffffff
-- @bind 0x80004d46
-- @bind 0x00000000
-- @bind 0xffffffff
INSERT INTO of_date (k, side, up, down) VALUES (0, 1, ?, 0);
-- @bind 0x80000000
-- @bind 0x7fffffff
-- @bind 0x80004d46
-- @bind 0x00000000
-- @bind 0xffffffff
INSERT INTO of_date (k, side, up, down) VALUES (0, 2, 0, ?);
SELECT up, token(up) FROM of_date WHERE k = 0 AND side = 1;
SELECT down FROM of_date WHERE k = 0 AND side = 2;
SELECT down FROM of_date WHERE k = 0 AND side = 2 AND up = 0 AND down > 0;

CREATE TABLE of_time (k time, side int, up time, down time, PRIMARY KEY (k, side, up, down)) WITH CLUSTERING ORDER BY (side ASC, up ASC, down DESC);
-- @bind 1
-- @bind 0
-- @bind 86399999999999
-- @bind 3600000000000
INSERT INTO of_time (k, side, up, down) VALUES (0, 1, ?, 0);
-- @bind 1
-- @bind 0
-- @bind 86399999999999
-- @bind 3600000000000
INSERT INTO of_time (k, side, up, down) VALUES (0, 2, 0, ?);
SELECT up, token(up) FROM of_time WHERE k = 0 AND side = 1;
SELECT down FROM of_time WHERE k = 0 AND side = 2;
SELECT down FROM of_time WHERE k = 0 AND side = 2 AND up = 0 AND down > 0;
