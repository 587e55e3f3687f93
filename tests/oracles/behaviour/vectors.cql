-- Vectors as values.
CREATE TABLE t (k int PRIMARY KEY, v vector<float, 3>, w vector<text, 2>, n vector<frozen<list<int>>, 1>, s vector<smallint, 2>, l list<vector<int, 2>>);
UPDATE t SET v = [1, 2.5, -0.0] WHERE k = 1;
UPDATE t SET w = ['a', 'é'] WHERE k = 1;
UPDATE t SET n = [[1, 2]] WHERE k = 1;
UPDATE t SET s = [1, -1] WHERE k = 1;
UPDATE t SET l = [[1, 2], [3, 4]] WHERE k = 1;
UPDATE t SET v = [1, 2] WHERE k = 1;
UPDATE t SET v = [1, 2, 3, 4] WHERE k = 1;
UPDATE t SET v = [] WHERE k = 1;
UPDATE t SET v = [1, null, 3] WHERE k = 1;
UPDATE t SET v = ['a', 'b', 'c'] WHERE k = 1;
UPDATE t SET v = {1, 2, 3} WHERE k = 1;
UPDATE t SET v = (1, 2, 3) WHERE k = 1;
UPDATE t SET v = 1 WHERE k = 1;
UPDATE t SET v[0] = 1 WHERE k = 1;
UPDATE t SET v = v + [1] WHERE k = 1;
UPDATE t SET l = l + [[1]] WHERE k = 1;
UPDATE t SET w = ['a'] WHERE k = 1;
SELECT * FROM t;
SELECT JSON * FROM t;
SELECT v[0] FROM t;
SELECT toJson(v) FROM t;
SELECT (vector<int, 2>) [1, 2] FROM t;
SELECT (vector<int, 2>) [k, k] FROM t;
SELECT collection_count(v) FROM t;
SELECT similarity_cosine(v, [1, 1, 1]) FROM t;
SELECT similarity_cosine([0.5, 0, 2], v) FROM t;
SELECT similarity_cosine(v, v) FROM t;
SELECT similarity_cosine(v, [0, 0, 0]) FROM t;
SELECT similarity_cosine(v, [1, 1]) FROM t;
SELECT similarity_cosine(v, null) FROM t;
SELECT similarity_cosine(w, w) FROM t;
SELECT similarity_cosine([1, 2], [3, 4]) FROM t;
SELECT similarity_euclidean(v, [1, 1, 1]) FROM t;
SELECT similarity_euclidean([0.5, 0, 2], v) FROM t;
SELECT similarity_euclidean(v, v) FROM t;
SELECT similarity_euclidean(v, [0, 0, 0]) FROM t;
SELECT similarity_euclidean(v, [1, 1]) FROM t;
SELECT similarity_euclidean(v, null) FROM t;
SELECT similarity_euclidean(w, w) FROM t;
SELECT similarity_euclidean([1, 2], [3, 4]) FROM t;
SELECT similarity_dot_product(v, [1, 1, 1]) FROM t;
SELECT similarity_dot_product([0.5, 0, 2], v) FROM t;
SELECT similarity_dot_product(v, v) FROM t;
SELECT similarity_dot_product(v, [0, 0, 0]) FROM t;
SELECT similarity_dot_product(v, [1, 1]) FROM t;
SELECT similarity_dot_product(v, null) FROM t;
SELECT similarity_dot_product(w, w) FROM t;
SELECT similarity_dot_product([1, 2], [3, 4]) FROM t;
SELECT k FROM t WHERE v = [1, 2.5, -0.0] ALLOW FILTERING;
SELECT k FROM t WHERE v > [1, 2, 9] ALLOW FILTERING;
SELECT k FROM t WHERE w IN (['a', 'é']) ALLOW FILTERING;
SELECT k FROM t WHERE v CONTAINS 1 ALLOW FILTERING;
SELECT k FROM t WHERE l CONTAINS [3, 4] ALLOW FILTERING;
-- @bind [1, 2, 3]
-- @bind [1, 2]
-- @bind [1, 2, 3, 4]
-- @bind unset
UPDATE t SET v = ? WHERE k = 2;
-- @bind 4, 5
-- @bind null, 5
UPDATE t SET v = [?, ?, 6] WHERE k = 3;
INSERT INTO t JSON '{"k": 4, "v": [1, 2, 3], "w": ["x", "y"]}';
INSERT INTO t JSON '{"k": 4, "v": [1]}';
INSERT INTO t JSON '{"k": 4, "v": 1}';
INSERT INTO t JSON '{"k": 4, "v": [1, null, 2]}';
SELECT k, v, w FROM t;
