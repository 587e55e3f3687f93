-- Literals of text, bytes, booleans, ids and addresses. Row n holds the nth literal.
CREATE TABLE t (k int, n int, a_text text, a_varchar varchar, a_ascii ascii, a_blob blob, a_boolean boolean, a_uuid uuid, a_timeuuid timeuuid, a_inet inet, PRIMARY KEY (k, n));

INSERT INTO t (k, n, a_text) VALUES (1, 1, '');
INSERT INTO t (k, n, a_text) VALUES (1, 2, 'it''s');
INSERT INTO t (k, n, a_text) VALUES (1, 3, 'a\nb');
INSERT INTO t (k, n, a_text) VALUES (1, 4, 'ไทย é 😀');
INSERT INTO t (k, n, a_text) VALUES (1, 5, $$it's "so"$$);
INSERT INTO t (k, n, a_text) VALUES (1, 6, $$$$);
INSERT INTO t (k, n, a_text) VALUES (1, 7, 1);
INSERT INTO t (k, n, a_text) VALUES (1, 8, 1.5);
INSERT INTO t (k, n, a_text) VALUES (1, 9, true);
INSERT INTO t (k, n, a_text) VALUES (1, 10, 0x61);
INSERT INTO t (k, n, a_text) VALUES (1, 11, 123e4567-e89b-42d3-a456-426614174000);
INSERT INTO t (k, n, a_text) VALUES (1, 12, 1h);
SELECT n, a_text FROM t WHERE k = 1;

INSERT INTO t (k, n, a_varchar) VALUES (2, 1, 'a');
INSERT INTO t (k, n, a_varchar) VALUES (2, 2, 1);
SELECT n, a_varchar FROM t WHERE k = 2;

INSERT INTO t (k, n, a_ascii) VALUES (3, 1, '');
INSERT INTO t (k, n, a_ascii) VALUES (3, 2, 'plain ~');
-- @error code
INSERT INTO t (k, n, a_ascii) VALUES (3, 3, 'é');
INSERT INTO t (k, n, a_ascii) VALUES (3, 4, 1);
SELECT n, a_ascii FROM t WHERE k = 3;

INSERT INTO t (k, n, a_blob) VALUES (4, 1, 0x);
INSERT INTO t (k, n, a_blob) VALUES (4, 2, 0x00ff);
INSERT INTO t (k, n, a_blob) VALUES (4, 3, 0XABcd);
INSERT INTO t (k, n, a_blob) VALUES (4, 4, 0xabc);
INSERT INTO t (k, n, a_blob) VALUES (4, 5, 'ab');
INSERT INTO t (k, n, a_blob) VALUES (4, 6, 1);
INSERT INTO t (k, n, a_blob) VALUES (4, 7, 0xzz);
SELECT n, a_blob FROM t WHERE k = 4;

INSERT INTO t (k, n, a_boolean) VALUES (5, 1, true);
INSERT INTO t (k, n, a_boolean) VALUES (5, 2, FALSE);
INSERT INTO t (k, n, a_boolean) VALUES (5, 3, 'true');
INSERT INTO t (k, n, a_boolean) VALUES (5, 4, 1);
INSERT INTO t (k, n, a_boolean) VALUES (5, 5, 0x01);
SELECT n, a_boolean FROM t WHERE k = 5;

INSERT INTO t (k, n, a_uuid) VALUES (6, 1, 123e4567-e89b-42d3-a456-426614174000);
INSERT INTO t (k, n, a_uuid) VALUES (6, 2, 123E4567-E89B-42D3-A456-426614174000);
INSERT INTO t (k, n, a_uuid) VALUES (6, 3, 50554d6e-29bb-11e5-b345-feff819cdc9f);
INSERT INTO t (k, n, a_uuid) VALUES (6, 4, 00000000-0000-0000-0000-000000000000);
INSERT INTO t (k, n, a_uuid) VALUES (6, 5, '123e4567-e89b-42d3-a456-426614174000');
INSERT INTO t (k, n, a_uuid) VALUES (6, 6, 1);
INSERT INTO t (k, n, a_uuid) VALUES (6, 7, 0x123e4567e89b42d3a456426614174000);
INSERT INTO t (k, n, a_uuid) VALUES (6, 8, 123e4567-e89b-42d3-a456-42661417400);
SELECT n, a_uuid FROM t WHERE k = 6;

INSERT INTO t (k, n, a_timeuuid) VALUES (7, 1, 50554d6e-29bb-11e5-b345-feff819cdc9f);
INSERT INTO t (k, n, a_timeuuid) VALUES (7, 2, 123e4567-e89b-42d3-a456-426614174000);
INSERT INTO t (k, n, a_timeuuid) VALUES (7, 3, '50554d6e-29bb-11e5-b345-feff819cdc9f');
INSERT INTO t (k, n, a_timeuuid) VALUES (7, 4, '2020-01-01');
INSERT INTO t (k, n, a_timeuuid) VALUES (7, 5, 1);
SELECT n, a_timeuuid FROM t WHERE k = 7;

INSERT INTO t (k, n, a_inet) VALUES (8, 1, '127.0.0.1');
INSERT INTO t (k, n, a_inet) VALUES (8, 2, '255.255.255.255');
INSERT INTO t (k, n, a_inet) VALUES (8, 3, '::1');
INSERT INTO t (k, n, a_inet) VALUES (8, 4, '2001:DB8::ff00:42:8329');
INSERT INTO t (k, n, a_inet) VALUES (8, 5, '::ffff:1.2.3.4');
INSERT INTO t (k, n, a_inet) VALUES (8, 6, '');
INSERT INTO t (k, n, a_inet) VALUES (8, 7, ':::');
INSERT INTO t (k, n, a_inet) VALUES (8, 8, 1);
INSERT INTO t (k, n, a_inet) VALUES (8, 9, 127.0.0.1);
SELECT n, a_inet FROM t WHERE k = 8;
