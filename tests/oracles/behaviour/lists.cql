-- Lists: every operation, by value and by index.
CREATE TABLE t (k int PRIMARY KEY, l list<int>, n list<frozen<list<text>>>, f frozen<list<int>>, v int);
INSERT INTO t (k, l) VALUES (1, [3, 1, 2, 1]);
UPDATE t SET l = l + [4, 1] WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = [8, 9] + l WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = [6, 7] + l WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l += [5] WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = l - [1, 99] WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l -= [9] WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l[0] = 60 WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l[1] = null WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l[0] = 1, l[1] = 2 WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l[0] = 5, l[0] = 4 WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = l + [], v = 1 WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = l - [] WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = l + null WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = l - null WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = l + [10], l = [11] + l WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = l + [12], l = l - [12] WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = [1 + 1, (int) 3] WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = [] WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = [1] WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = null WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l = [0, 1, 2, 3, 4] WHERE k = 1;
DELETE l[0] FROM t WHERE k = 1;
SELECT l FROM t WHERE k = 1;
DELETE l[0], l[2] FROM t WHERE k = 1;
SELECT l FROM t WHERE k = 1;
DELETE l[2] FROM t WHERE k = 1;
SELECT l FROM t WHERE k = 1;
DELETE l[-1] FROM t WHERE k = 1;
SELECT l FROM t WHERE k = 1;
DELETE l[null] FROM t WHERE k = 1;
SELECT l FROM t WHERE k = 1;
DELETE l['a'] FROM t WHERE k = 1;
SELECT l FROM t WHERE k = 1;
DELETE l FROM t WHERE k = 1;
SELECT l FROM t WHERE k = 1;
DELETE l[0] FROM t WHERE k = 1;
SELECT l FROM t WHERE k = 1;
UPDATE t SET l[0] = 1 WHERE k = 1;
UPDATE t SET l[0] = 1 WHERE k = 404;
UPDATE t SET l = [1, 2] WHERE k IN (2, 3);
UPDATE t SET l[1] = 9 WHERE k IN (2, 3);
UPDATE t SET l[2] = 1 WHERE k = 2;
UPDATE t SET l[-1] = 1 WHERE k = 2;
UPDATE t SET l[null] = 1 WHERE k = 2;
UPDATE t SET l['a'] = 1 WHERE k = 2;
UPDATE t SET l[0] = 'a' WHERE k = 2;
UPDATE t SET l[0] = [1] WHERE k = 2;
UPDATE t SET l = [null] WHERE k = 2;
UPDATE t SET l = l + [1, null] WHERE k = 2;
UPDATE t SET l = l - [null] WHERE k = 2;
UPDATE t SET l = ['a'] WHERE k = 2;
UPDATE t SET l = {1} WHERE k = 2;
UPDATE t SET l = {} WHERE k = 2;
UPDATE t SET l = {1: 2} WHERE k = 2;
UPDATE t SET l = 1 WHERE k = 2;
UPDATE t SET l = (1, 2) WHERE k = 2;
UPDATE t SET l = l + 1 WHERE k = 2;
UPDATE t SET l = 1 + l WHERE k = 2;
UPDATE t SET l = l + {1} WHERE k = 2;
UPDATE t SET l = l - {1} WHERE k = 2;
UPDATE t SET l = f + [1] WHERE k = 2;
UPDATE t SET l = [1] + f WHERE k = 2;
UPDATE t SET l = [1], l = [2] WHERE k = 2;
UPDATE t SET l = [1], l[0] = 2 WHERE k = 2;
UPDATE t SET l = l + [1], l = [2] WHERE k = 2;
UPDATE t SET l.a = 1 WHERE k = 2;
UPDATE t SET v = v + 1 WHERE k = 2;
UPDATE t SET v = v - 1 WHERE k = 2;
UPDATE t SET v = [1] + v WHERE k = 2;
UPDATE t SET v[0] = 1 WHERE k = 2;
UPDATE t SET v = [1] WHERE k = 2;
UPDATE t SET f = f + [1] WHERE k = 2;
UPDATE t SET f = [1] + f WHERE k = 2;
UPDATE t SET f = f - [1] WHERE k = 2;
UPDATE t SET f[0] = 1 WHERE k = 2;
UPDATE t SET f = [null] WHERE k = 2;
UPDATE t SET n = [['a'], [null]] WHERE k = 2;
UPDATE t SET n = ['a'] WHERE k = 2;
UPDATE t SET n[0][0] = 'a' WHERE k = 2;
DELETE f[0] FROM t WHERE k = 2;
DELETE v[0] FROM t WHERE k = 2;
DELETE k[0] FROM t WHERE k = 2;
DELETE l.a FROM t WHERE k = 2;
DELETE nothing[0] FROM t WHERE k = 2;
UPDATE t SET n = [['b', 'a'], [], ['']], f = [] WHERE k = 2;
UPDATE t SET n = n - [[]] WHERE k = 2;
SELECT * FROM t;
SELECT l[0] FROM t;
SELECT l[0..1] FROM t;
SELECT f[0] FROM t;
SELECT v[0] FROM t;
SELECT l.a FROM t;

-- Markers.
-- @bind [1, 2], 5
-- @bind unset, 5
-- @bind 0x00, 5
-- @bind 0x0000000100000001ff, 5
-- @bind 0x0000000000, 5
-- @bind null, 7
-- @bind [], 7
UPDATE t SET l = ? WHERE k = ?;
SELECT k, l FROM t WHERE k IN (5, 6, 7);
-- @bind [1, 2], 5
-- @bind 0x00, 5
-- @bind 0x0000000100000001ff, 5
-- @bind 0x0000000000, 5
-- @bind null, 7
-- @bind [], 7
UPDATE t SET l = l + ? WHERE k = ?;
SELECT k, l FROM t WHERE k IN (5, 6, 7);
-- @bind [1, 2], 5
-- @bind unset, 5
-- @bind 0x00, 5
-- @bind 0x0000000100000001ff, 5
-- @bind 0x0000000000, 5
-- @bind null, 7
-- @bind [], 7
UPDATE t SET l = ? + l WHERE k = ?;
SELECT k, l FROM t WHERE k IN (5, 6, 7);
-- @bind 0, 7
-- @bind 1, unset
-- @bind 2, null
-- @bind unset, 1
-- @bind null, 1
-- @bind 99, 1
-- @bind 0x01, 1
-- @bind 1, 0x01
UPDATE t SET l[?] = ? WHERE k = 5;
-- @bind [2]
-- @bind null
-- @bind unset
UPDATE t SET l = l - ? WHERE k = 5;
-- @bind unset
-- @bind null
-- @bind 0
DELETE l[?] FROM t WHERE k = 5;
-- @bind 1, 2
-- @bind null, 2
-- @bind unset, 2
UPDATE t SET l = l + [?, :second] WHERE k = 5;
SELECT l FROM t WHERE k = 5;
