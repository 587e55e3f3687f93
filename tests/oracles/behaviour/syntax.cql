-- Names, letter case, quoting, comments and white space.
CREATE TABLE "Mixed" (Id int PRIMARY KEY, "Id" int, "two words" int, "say ""hi""" int, "select" int, "é" int);
CREATE TABLE mixed (key int PRIMARY KEY, ttl int, count int, type int, values int, text text, writetime int, filtering int, distinct int, json int);
InSeRt InTo "Mixed" (ID, "Id", "two words", "say ""hi""", "select", "é") vAlUeS (1, 2, 3, 4, 5, NULL);
INSERT INTO MIXED (key, ttl, count, type, values, text, writetime, filtering, distinct, json) VALUES (1, 2, 3, 4, 5, 'six', 7, 8, 9, 10);
SELECT * FROM "Mixed";
SELECT "id", ID, "Id", writetime("two words") AS "a""b" FROM "Mixed" WHERE id = 0;
SELECT ttl("say ""hi"""), count("select") FROM "Mixed" WHERE id = 1;
SELECT "ID" FROM "Mixed";
SELECT "no such" FROM "Mixed";
SELECT * FROM "MIXED";
SELECT key, ttl, ttl(ttl), count, count(count), type, values, text, writetime FROM Mixed WHERE key = 1;
SELECT distinct FROM mixed;
SELECT distinct, json FROM mixed;
SELECT json FROM mixed;
SELECT select FROM "Mixed";
CREATE TABLE t (from int PRIMARY KEY);
CREATE TABLE t (token int PRIMARY KEY);
CREATE TABLE t (_k int PRIMARY KEY);
CREATE TABLE table (k int PRIMARY KEY);
SELECT é FROM "Mixed";
SELECT `id` FROM "Mixed";

SELECT/* here */key/**/FROM ref_syntax . mixed WHERE key=1;
SELECT key -- to the end of the line
FROM mixed // and so is this
/* over
   two lines */ WHERE key = 1;
/* first */ SELECT	key FROM mixed;
SELECT key FROM mixed;;
SELECT key FROM mixed;;;
SELECT key FROM mixed; SELECT key FROM mixed;
SELECT key FROM mixed WHERE (key = 1);
SELECT key FROM mixed /* never closed;
SELECT key FROM mixed WHERE text = 'never closed;
SELECT "never closed FROM mixed;
SELECT key FROM mixed WHERE text = $$never closed;
SELECT key FROM mixed WHERE key == 1;
SELECT key FROM mixed WHERE key <> 1;
SELECT key FROM mixed WHERE 1 = key;
SELECT key FROM mixed WHERE;
SELECT key FROM mixed, "Mixed";
SELECT key;
SELEKT key FROM mixed;
;

INSERT INTO mixed (key, text) VALUES (2, '-- not /* a */ comment; ? :x');
INSERT INTO mixed (key, text) VALUES (3, $$one $ and '' quotes$$);
INSERT INTO mixed (key, text) VALUES (4, 'two
lines');
INSERT INTO mixed (key, text) VALUES (5, '''');
INSERT INTO mixed(key,text)VALUES(-6,'back\')USING TTL 0;
SELECT key, text FROM mixed;
