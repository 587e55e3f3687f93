-- Where a partition that has only static cells stands among rows that are sorted across partitions.
CREATE TABLE up (k int, c int, d int, s text static, PRIMARY KEY (k, c, d)) WITH CLUSTERING ORDER BY (c ASC, d ASC);
INSERT INTO up (k, c, d) VALUES (1, 1, 1);
INSERT INTO up (k, s) VALUES (2, 'two');
INSERT INTO up (k, c, d, s) VALUES (3, 2, 1, 'three');
INSERT INTO up (k, s) VALUES (4, 'four');
-- @page 0
SELECT * FROM up WHERE k IN (1, 2, 3, 4) ORDER BY c ASC;
-- @page 0
SELECT * FROM up WHERE k IN (1, 2, 3, 4) ORDER BY c DESC;
-- @page 0
SELECT * FROM up WHERE k IN (1, 2, 3, 4) ORDER BY c ASC, d ASC;
-- @page 0
SELECT * FROM up WHERE k IN (1, 2, 3, 4) ORDER BY c DESC, d DESC;
-- @page 0
SELECT * FROM up WHERE k IN (1, 2, 3, 4) ORDER BY c ASC LIMIT 2;
-- @page 0
SELECT * FROM up WHERE k IN (1, 2, 3, 4) ORDER BY c DESC LIMIT 3;
-- @page 0
SELECT s FROM up WHERE k IN (1, 2, 3, 4) ORDER BY c DESC;
-- @page 0
SELECT JSON k FROM up WHERE k IN (1, 2, 3, 4) ORDER BY c DESC PER PARTITION LIMIT 1;
-- @page 0
SELECT k, count(*) FROM up WHERE k IN (1, 2, 3, 4) GROUP BY k ORDER BY c DESC;
-- @page 0
SELECT k, c, count(*) FROM up WHERE k IN (1, 2, 3, 4) GROUP BY k, c ORDER BY c ASC;
-- @page 0
SELECT k, count(*) FROM up WHERE k IN (2, 3) ORDER BY c DESC;
-- @page 0
SELECT * FROM up WHERE k = 2 ORDER BY c DESC;
CREATE TABLE down (k int, c int, d int, s text static, PRIMARY KEY (k, c, d)) WITH CLUSTERING ORDER BY (c DESC, d ASC);
INSERT INTO down (k, c, d) VALUES (1, 1, 1);
INSERT INTO down (k, s) VALUES (2, 'two');
INSERT INTO down (k, c, d, s) VALUES (3, 2, 1, 'three');
INSERT INTO down (k, s) VALUES (4, 'four');
-- @page 0
SELECT * FROM down WHERE k IN (1, 2, 3, 4) ORDER BY c ASC;
-- @page 0
SELECT * FROM down WHERE k IN (1, 2, 3, 4) ORDER BY c DESC;
-- @page 0
SELECT * FROM down WHERE k IN (1, 2, 3, 4) ORDER BY c DESC, d ASC;
-- @page 0
SELECT * FROM down WHERE k IN (1, 2, 3, 4) ORDER BY c ASC, d DESC;
-- @page 0
SELECT * FROM down WHERE k IN (1, 2, 3, 4) ORDER BY c ASC LIMIT 2;
-- @page 0
SELECT * FROM down WHERE k IN (1, 2, 3, 4) ORDER BY c DESC LIMIT 3;
-- @page 0
SELECT s FROM down WHERE k IN (1, 2, 3, 4) ORDER BY c DESC;
-- @page 0
SELECT JSON k FROM down WHERE k IN (1, 2, 3, 4) ORDER BY c DESC PER PARTITION LIMIT 1;
-- @page 0
SELECT k, count(*) FROM down WHERE k IN (1, 2, 3, 4) GROUP BY k ORDER BY c DESC;
-- @page 0
SELECT k, c, count(*) FROM down WHERE k IN (1, 2, 3, 4) GROUP BY k, c ORDER BY c ASC;
-- @page 0
SELECT k, count(*) FROM down WHERE k IN (2, 3) ORDER BY c DESC;
-- @page 0
SELECT * FROM down WHERE k = 2 ORDER BY c DESC;
