-- Functions of time, ids and bytes.
CREATE TABLE t (k int, u timeuuid, s timestamp, d date, id uuid, b blob, v text, PRIMARY KEY (k, u));
INSERT INTO t (k, u, s, d) VALUES (1, 50554d6e-29bb-11e5-b345-feff819cdc9f, '1969-12-31 23:59:59.999Z', '2024-02-29');
SELECT toTimestamp(u), toDate(u), toUnixTimestamp(u) FROM t;
SELECT to_timestamp(u), to_date(u), to_unix_timestamp(u) FROM t;
SELECT toDate(s), toUnixTimestamp(s), toTimestamp(d), toUnixTimestamp(d) FROM t;
SELECT system.TODATE(toTimestamp(d)), "todate"(u) AS day FROM t;
SELECT minTimeuuid(s), maxTimeuuid(s) FROM t;
SELECT min_timeuuid('2024-02-29 12:00Z'), max_timeuuid('2024-02-29 12:00Z') FROM t;
SELECT minTimeuuid(0) FROM t;
SELECT u FROM t WHERE k = 1 AND u >= minTimeuuid('2015-07-14 00:00:18.805Z') AND u <= maxTimeuuid('2015-07-14 00:00:18.805Z');
SELECT u FROM t WHERE k = 1 AND u > maxTimeuuid('2015-07-13Z') AND u < now();
SELECT u FROM t WHERE k = 1 AND u > now();
SELECT blobAsInt(b), textAsBlob(v) FROM t;

INSERT INTO t (k, u, s, d, id) VALUES (2, now(), toTimestamp(now()), toDate(now()), uuid());
INSERT INTO t (k, u, s, d, id) VALUES (2, currentTimeuuid(), currentTimestamp(), current_date(), now());
-- @mask u
-- @mask s
-- @mask d
-- @mask id
SELECT u, s, d, id FROM t WHERE k = 2;
-- @mask system.now()
-- @mask system.uuid()
-- @mask system.currenttime()
SELECT now(), uuid(), currentTime() FROM t WHERE k = 1;
INSERT INTO t (k, u) VALUES (3, uuid());
INSERT INTO t (k, u, s) VALUES (3, now(), now());
-- Cassandra lists a function's signatures in an order that changes with each start.
INSERT INTO t (k, u, v) VALUES (3, now(), toDate(now()));
INSERT INTO t (k, u) VALUES (3, now(1));
INSERT INTO t (k, u) VALUES (3, minTimeuuid(null));
INSERT INTO t (k, u) VALUES (3, nothing());
SELECT toDate(v) FROM t;
SELECT toDate(id) FROM t;
SELECT toDate() FROM t;
SELECT minTimeuuid('soon') FROM t;
SELECT dateOf(u) FROM t;
SELECT ref_functions.now() FROM t;

SELECT asciiAsBlob('a') AS bytes, blobAsAscii(asciiAsBlob('a')) AS back FROM t WHERE k = 1;
SELECT bigintAsBlob(-2) AS bytes, blobAsBigint(bigintAsBlob(-2)) AS back FROM t WHERE k = 1;
SELECT booleanAsBlob(true) AS bytes, blobAsBoolean(booleanAsBlob(true)) AS back FROM t WHERE k = 1;
SELECT dateAsBlob('1970-01-02') AS bytes, blobAsDate(dateAsBlob('1970-01-02')) AS back FROM t WHERE k = 1;
SELECT decimalAsBlob(1.50) AS bytes, blobAsDecimal(decimalAsBlob(1.50)) AS back FROM t WHERE k = 1;
SELECT doubleAsBlob(-0.0) AS bytes, blobAsDouble(doubleAsBlob(-0.0)) AS back FROM t WHERE k = 1;
SELECT durationAsBlob(1mo2d3ns) AS bytes, blobAsDuration(durationAsBlob(1mo2d3ns)) AS back FROM t WHERE k = 1;
SELECT floatAsBlob(1.5) AS bytes, blobAsFloat(floatAsBlob(1.5)) AS back FROM t WHERE k = 1;
SELECT inetAsBlob('1.2.3.4') AS bytes, blobAsInet(inetAsBlob('1.2.3.4')) AS back FROM t WHERE k = 1;
SELECT intAsBlob(1) AS bytes, blobAsInt(intAsBlob(1)) AS back FROM t WHERE k = 1;
SELECT smallintAsBlob(1) AS bytes, blobAsSmallint(smallintAsBlob(1)) AS back FROM t WHERE k = 1;
SELECT textAsBlob('é') AS bytes, blobAsText(textAsBlob('é')) AS back FROM t WHERE k = 1;
SELECT timeAsBlob('00:00:01') AS bytes, blobAsTime(timeAsBlob('00:00:01')) AS back FROM t WHERE k = 1;
SELECT timestampAsBlob(1) AS bytes, blobAsTimestamp(timestampAsBlob(1)) AS back FROM t WHERE k = 1;
SELECT timeuuidAsBlob(u) AS bytes FROM t WHERE k = 1 AND u = blobAsTimeuuid(0x50554d6e29bb11e5b345feff819cdc9f);
SELECT tinyintAsBlob(-1) AS bytes, blobAsTinyint(tinyintAsBlob(-1)) AS back FROM t WHERE k = 1;
SELECT uuidAsBlob(123e4567-e89b-42d3-a456-426614174000) AS bytes, blobAsUuid(uuidAsBlob(123e4567-e89b-42d3-a456-426614174000)) AS back FROM t WHERE k = 1;
SELECT varcharAsBlob('a') AS bytes, blobAsVarchar(varcharAsBlob('a')) AS back FROM t WHERE k = 1;
SELECT varintAsBlob(128) AS bytes, blobAsVarint(varintAsBlob(128)) AS back FROM t WHERE k = 1;
SELECT int_as_blob(k), blob_as_int(0x00000002), blobAsInt(0x), intAsBlob(null) FROM t WHERE k = 1;
SELECT k FROM t WHERE k = blobAsInt(0x00000001);
SELECT blobAsInt(0x01) FROM t WHERE k = 1;
SELECT blobAsText(0xff) FROM t WHERE k = 1;
SELECT blobAsBigint(intAsBlob(k)) FROM t WHERE k = 1;
SELECT intAsBlob('a') FROM t;
SELECT intAsBlob(v) FROM t;
SELECT bigintAsBlob(k) FROM t WHERE k = 1;
SELECT intAsBlob(1, 2) FROM t;
SELECT blobAsBlob(b) FROM t;
