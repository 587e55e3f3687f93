-- Sets and maps: every operation, and the selection of elements.
CREATE TABLE t (k int PRIMARY KEY, s set<int>, m map<text, int>, fs frozen<set<int>>, fm frozen<map<text, int>>, n map<frozen<set<int>>, frozen<map<int, text>>>);
INSERT INTO t (k, s, m, fs, fm) VALUES (1, {3, -1, 3, 2}, {'b': 3, 'a': 2, '': 0}, {3, -1, 3, 2}, {'b': 3, 'a': 2, '': 0});
INSERT INTO t (k, s, m, fs, fm) VALUES (2, {}, {}, {}, {});
INSERT INTO t (k, n) VALUES (3, {{2, 1}: {2: 'b', 1: 'a'}, {}: {}, {1}: {1: ''}});
SELECT * FROM t;
SELECT s[2] FROM t WHERE k IN (1, 2);
SELECT s[7] FROM t WHERE k IN (1, 2);
SELECT s[2..] FROM t WHERE k IN (1, 2);
SELECT s[..2] FROM t WHERE k IN (1, 2);
SELECT s[0..2] FROM t WHERE k IN (1, 2);
SELECT s[3..0] FROM t WHERE k IN (1, 2);
SELECT s[7..9] FROM t WHERE k IN (1, 2);
SELECT s[..] FROM t WHERE k IN (1, 2);
SELECT s['a'] FROM t WHERE k IN (1, 2);
SELECT s[1 + 1] FROM t WHERE k IN (1, 2);
SELECT s[2][2] FROM t WHERE k IN (1, 2);
SELECT s[0..][3] FROM t WHERE k IN (1, 2);
SELECT fs[2] FROM t WHERE k IN (1, 2);
SELECT fs[7] FROM t WHERE k IN (1, 2);
SELECT fs[2..] FROM t WHERE k IN (1, 2);
SELECT fs[..2] FROM t WHERE k IN (1, 2);
SELECT fs[0..2] FROM t WHERE k IN (1, 2);
SELECT fs[3..0] FROM t WHERE k IN (1, 2);
SELECT fs[7..9] FROM t WHERE k IN (1, 2);
SELECT fs[..] FROM t WHERE k IN (1, 2);
SELECT fs['a'] FROM t WHERE k IN (1, 2);
SELECT fs[null] FROM t WHERE k IN (1, 2);
SELECT fs[null..2] FROM t WHERE k IN (1, 2);
SELECT fs[1 + 1] FROM t WHERE k IN (1, 2);
SELECT fs[2][2] FROM t WHERE k IN (1, 2);
SELECT fs[0..][3] FROM t WHERE k IN (1, 2);
SELECT m['a'] FROM t WHERE k IN (1, 2);
SELECT m[''] FROM t WHERE k IN (1, 2);
SELECT m['z'] FROM t WHERE k IN (1, 2);
SELECT m['a'..] FROM t WHERE k IN (1, 2);
SELECT m[..'a'] FROM t WHERE k IN (1, 2);
SELECT m['a'..'a'] FROM t WHERE k IN (1, 2);
SELECT m['x'..'z'] FROM t WHERE k IN (1, 2);
SELECT m[1] FROM t WHERE k IN (1, 2);
SELECT m['a'] AS first FROM t WHERE k IN (1, 2);
SELECT m['a'] + 1 FROM t WHERE k IN (1, 2);
SELECT m['a'..]['b'] FROM t WHERE k IN (1, 2);
SELECT fm['a'] FROM t WHERE k IN (1, 2);
SELECT fm[''] FROM t WHERE k IN (1, 2);
SELECT fm['z'] FROM t WHERE k IN (1, 2);
SELECT fm['a'..] FROM t WHERE k IN (1, 2);
SELECT fm[..'a'] FROM t WHERE k IN (1, 2);
SELECT fm['a'..'a'] FROM t WHERE k IN (1, 2);
SELECT fm['x'..'z'] FROM t WHERE k IN (1, 2);
SELECT fm[1] FROM t WHERE k IN (1, 2);
SELECT fm['a'] AS first FROM t WHERE k IN (1, 2);
SELECT fm['a'] + 1 FROM t WHERE k IN (1, 2);
SELECT fm['a'..]['b'] FROM t WHERE k IN (1, 2);
SELECT n[{1, 2}] FROM t;
SELECT n[{2, 1}][2] FROM t;
SELECT n[{}] FROM t;
SELECT n[{1}..] FROM t;
SELECT n[{1, 2}][..1] FROM t;
SELECT m['a'], m['b'], m FROM t;
SELECT s[2], s[3..] FROM t;
SELECT max(m['a']) FROM t;
SELECT count(s[2]) FROM t;
SELECT k[1] FROM t;
SELECT m[k] FROM t;
UPDATE t SET s = s + {9, 0} WHERE k = 1;
SELECT s FROM t WHERE k = 1;
UPDATE t SET s += {1} WHERE k = 1;
SELECT s FROM t WHERE k = 1;
UPDATE t SET s = s - {3, 77} WHERE k = 1;
SELECT s FROM t WHERE k = 1;
UPDATE t SET s -= {-1} WHERE k = 1;
SELECT s FROM t WHERE k = 1;
UPDATE t SET s = s + {} WHERE k = 1;
SELECT s FROM t WHERE k = 1;
UPDATE t SET s = s - {} WHERE k = 1;
SELECT s FROM t WHERE k = 1;
UPDATE t SET s = s + null WHERE k = 1;
SELECT s FROM t WHERE k = 1;
UPDATE t SET s = s + {5}, s = s - {5} WHERE k = 1;
SELECT s FROM t WHERE k = 1;
UPDATE t SET s = {4} WHERE k = 1;
SELECT s FROM t WHERE k = 1;
UPDATE t SET s = {} WHERE k = 1;
SELECT s FROM t WHERE k = 1;
UPDATE t SET m = m + {'c': 1, 'a': 9} WHERE k = 1;
SELECT m FROM t WHERE k = 1;
UPDATE t SET m['d'] = 4 WHERE k = 1;
SELECT m FROM t WHERE k = 1;
UPDATE t SET m['a'] = null WHERE k = 1;
SELECT m FROM t WHERE k = 1;
UPDATE t SET m = m - {'b', 'nothing'} WHERE k = 1;
SELECT m FROM t WHERE k = 1;
UPDATE t SET m -= {''} WHERE k = 1;
SELECT m FROM t WHERE k = 1;
UPDATE t SET m = m + {} WHERE k = 1;
SELECT m FROM t WHERE k = 1;
UPDATE t SET m = m - {} WHERE k = 1;
SELECT m FROM t WHERE k = 1;
UPDATE t SET m = m - null WHERE k = 1;
SELECT m FROM t WHERE k = 1;
UPDATE t SET m['e'] = 2, m['e'] = 1 WHERE k = 1;
SELECT m FROM t WHERE k = 1;
UPDATE t SET m['e'] = 7, m = m - {'e'} WHERE k = 1;
SELECT m FROM t WHERE k = 1;
UPDATE t SET m = {'z': 1} WHERE k = 1;
SELECT m FROM t WHERE k = 1;
UPDATE t SET m = null WHERE k = 1;
SELECT m FROM t WHERE k = 1;
UPDATE t SET s = {1, 2, 3}, m = {'a': 1, 'b': 2} WHERE k = 1;
DELETE s[2] FROM t WHERE k = 1;
SELECT s, m FROM t WHERE k = 1;
DELETE m['a'] FROM t WHERE k = 1;
SELECT s, m FROM t WHERE k = 1;
DELETE m['x'], s[1] FROM t WHERE k = 1;
SELECT s, m FROM t WHERE k = 1;
DELETE s[null] FROM t WHERE k = 1;
SELECT s, m FROM t WHERE k = 1;
DELETE m[null] FROM t WHERE k = 1;
SELECT s, m FROM t WHERE k = 1;
DELETE m[1] FROM t WHERE k = 1;
SELECT s, m FROM t WHERE k = 1;
DELETE fs[2] FROM t WHERE k = 1;
SELECT s, m FROM t WHERE k = 1;
DELETE fm['a'] FROM t WHERE k = 1;
SELECT s, m FROM t WHERE k = 1;
DELETE s, m['b'] FROM t WHERE k = 1;
SELECT s, m FROM t WHERE k = 1;
UPDATE t SET s = {null} WHERE k = 1;
UPDATE t SET s = {'a'} WHERE k = 1;
UPDATE t SET s = [1] WHERE k = 1;
UPDATE t SET s = {1: 1} WHERE k = 1;
UPDATE t SET s[1] = 1 WHERE k = 1;
UPDATE t SET s = {1} + s WHERE k = 1;
UPDATE t SET s = [1] + s WHERE k = 1;
UPDATE t SET s = s + [1] WHERE k = 1;
UPDATE t SET s = s + 1 WHERE k = 1;
UPDATE t SET s = s - {'a'} WHERE k = 1;
UPDATE t SET m = {'a': null} WHERE k = 1;
UPDATE t SET m = {null: 1} WHERE k = 1;
UPDATE t SET m = {1: 1} WHERE k = 1;
UPDATE t SET m = {'a': 'a'} WHERE k = 1;
UPDATE t SET m = {'a'} WHERE k = 1;
UPDATE t SET m = {a: 1} WHERE k = 1;
UPDATE t SET m[null] = 1 WHERE k = 1;
UPDATE t SET m[1] = 1 WHERE k = 1;
UPDATE t SET m['a'] = 'a' WHERE k = 1;
UPDATE t SET m = m + {'a'} WHERE k = 1;
UPDATE t SET m = m - {'a': 1} WHERE k = 1;
UPDATE t SET m = m - ['a'] WHERE k = 1;
UPDATE t SET m = m - {1} WHERE k = 1;
UPDATE t SET m = {'a': 1} + m WHERE k = 1;
UPDATE t SET m = {}, m['a'] = 1 WHERE k = 1;
UPDATE t SET fs = fs + {1} WHERE k = 1;
UPDATE t SET fs = fs - {1} WHERE k = 1;
UPDATE t SET fm['a'] = 1 WHERE k = 1;
UPDATE t SET fm = fm + {'a': 1} WHERE k = 1;
UPDATE t SET fm = fm - {'a'} WHERE k = 1;
UPDATE t SET n[{1}] = {1} WHERE k = 1;

-- Markers. What is bound need not be sorted.
-- @bind {3, 1, 3}, {'b': 1, 'a': 2, 'b': 3}
-- @bind unset, unset
-- @bind {null}, unset
-- @bind unset, {'a': null}
-- @bind unset, {null: 1}
-- @bind {0x01}, unset
-- @bind unset, {0xff: 1}
-- @bind 0x000000, unset
-- @bind unset, 0x0000000000
UPDATE t SET s = ?, m = ? WHERE k = 4;
SELECT * FROM t WHERE k = 4;
-- @bind {3, 1, 3}, {'b': 1, 'a': 2, 'b': 3}
-- @bind unset, unset
-- @bind {null}, unset
-- @bind unset, {'a': null}
-- @bind unset, {null: 1}
-- @bind {0x01}, unset
-- @bind unset, {0xff: 1}
-- @bind 0x000000, unset
-- @bind unset, 0x0000000000
UPDATE t SET fs = ?, fm = ? WHERE k = 4;
SELECT * FROM t WHERE k = 4;
-- @bind {3, 1, 3}, {'b': 1, 'a': 2, 'b': 3}
-- @bind unset, unset
-- @bind {null}, unset
-- @bind unset, {'a': null}
-- @bind unset, {null: 1}
-- @bind {0x01}, unset
-- @bind unset, {0xff: 1}
-- @bind 0x000000, unset
-- @bind unset, 0x0000000000
UPDATE t SET s = s + ?, m = m + ? WHERE k = 4;
SELECT * FROM t WHERE k = 4;
-- @bind {1}, {'a'}
-- @bind null, null
-- @bind unset, unset
UPDATE t SET s = s - ?, m = m - ? WHERE k = 4;
-- @bind 'c', 1
-- @bind 'b', unset
-- @bind 'x', null
-- @bind null, 1
-- @bind unset, 1
UPDATE t SET m[?] = ? WHERE k = 4;
-- @bind 'x'
-- @bind null
-- @bind unset
DELETE m[?] FROM t WHERE k = 4;
-- @bind 'd', 1
-- @bind 'e', null
-- @bind 'e', unset
-- @bind unset, 1
UPDATE t SET m = m + {?: ?} WHERE k = 4;
-- @bind {{2, 1}: {2: 'b', 1: 'a'}}
UPDATE t SET n = ? WHERE k = 4;
-- @bind 'b'
-- @bind null
-- @bind unset
SELECT m[?] FROM t WHERE k = 4;
-- @bind 'b'
-- @bind null
-- @bind unset
SELECT m[?..] FROM t WHERE k = 4;
-- @bind 'b'
-- @bind null
-- @bind unset
SELECT fm[..:last] FROM t WHERE k = 4;
SELECT * FROM t WHERE k = 4;
