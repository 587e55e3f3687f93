-- Which types a column may have, and how the schema shows them.
CREATE TYPE address (street text, zip int);
CREATE TYPE "Bag" (items list<int>, "Owner" frozen<address>);
CREATE TABLE every (k frozen<list<int>>, c frozen<address>, d tuple<int, text>, a set<int>, z int,
    s int STATIC, r list<int> STATIC, t text STATIC, m map<varchar, frozen<list<set<int>>>>, u address,
    f frozen<"Bag">, v vector<float, 3>, w frozen<vector<list<text>, 2>>, x tuple<list<int>, tuple<address>>,
    y list<tuple<int, duration>>, PRIMARY KEY (k, c, d)) WITH CLUSTERING ORDER BY (c DESC, d ASC);
DESCRIBE TABLE every;
SELECT * FROM every;
SELECT column_name, kind, position, type FROM system_schema.columns WHERE keyspace_name = 'ref_ddl_column_types';
CREATE TABLE t (k int PRIMARY KEY, v list<list<int>>);
CREATE TABLE t (k int PRIMARY KEY, v map<set<int>, int>);
CREATE TABLE t (k int PRIMARY KEY, v set<address>);
CREATE TABLE t (k int PRIMARY KEY, v list<counter>);
CREATE TABLE t (k int PRIMARY KEY, v frozen<map<counter, list<int>>>);
CREATE TABLE t (k int PRIMARY KEY, v tuple<counter>);
CREATE TABLE t (k int PRIMARY KEY, v set<duration>);
CREATE TABLE t (k int PRIMARY KEY, v map<duration, int>);
CREATE TABLE t (k int PRIMARY KEY, v frozen<int>);
CREATE TABLE t (k int PRIMARY KEY, v list);
CREATE TABLE t (k int PRIMARY KEY, v set);
CREATE TABLE t (k int PRIMARY KEY, v map<int>);
CREATE TABLE t (k int PRIMARY KEY, v tuple<>);
CREATE TABLE t (k int PRIMARY KEY, v vector<float, 0>);
CREATE TABLE t (k int PRIMARY KEY, v vector<float>);
CREATE TABLE t (k int PRIMARY KEY, v nothing);
CREATE TABLE t (k int PRIMARY KEY, v frozen<system.address>);
CREATE TABLE t (k int PRIMARY KEY, v "Bag");
CREATE TABLE t (k list<int> PRIMARY KEY);
CREATE TABLE t (k address PRIMARY KEY);
CREATE TABLE t (k counter PRIMARY KEY);
CREATE TABLE t (k frozen<list<duration>> PRIMARY KEY);
CREATE TABLE t (k int, c int STATIC, PRIMARY KEY (k, c));
CREATE TABLE t (k int PRIMARY KEY, s int STATIC);
CREATE TABLE t (k int PRIMARY KEY, n counter, v int);
CREATE TABLE t (k int PRIMARY KEY, n counter) WITH default_time_to_live = 5;
CREATE TABLE counts (k int, c int, n counter, s counter STATIC, PRIMARY KEY (k, c));
SELECT table_name, flags FROM system_schema.tables WHERE keyspace_name = 'ref_ddl_column_types';
ALTER TABLE counts WITH default_time_to_live = 5;
ALTER TABLE counts ADD v int;
ALTER TABLE every ADD n counter;
ALTER TABLE counts DROP (n, s);
ALTER TABLE counts ADD n counter;
ALTER TABLE counts ADD v int;
ALTER TABLE counts ADD m counter;
CREATE INDEX ON counts (c);
