-- Table options, as given, as altered and as refused.
CREATE TABLE t (k int PRIMARY KEY) WITH comment = 'it''s mine' AND default_time_to_live = 60 AND gc_grace_seconds = '0';
SELECT comment, default_time_to_live, gc_grace_seconds FROM system_schema.tables WHERE keyspace_name = 'ref_table_options';
ALTER TABLE t WITH GC_GRACE_SECONDS = 3600;
ALTER TABLE t WITH gc_grace_seconds = 3600;
ALTER TABLE ref_table_options.t WITH comment = '' AND default_time_to_live = 630720;
SELECT comment, default_time_to_live, gc_grace_seconds FROM system_schema.tables WHERE keyspace_name = 'ref_table_options';

-- @error message
CREATE TABLE bad (k int PRIMARY KEY) WITH nothing = 1;
-- @error message
CREATE TABLE bad (k int PRIMARY KEY) WITH comment = 'a' AND comment = 'b';
CREATE TABLE bad (k int PRIMARY KEY) WITH comment = {'a': 'b'};
CREATE TABLE bad (k int PRIMARY KEY) WITH default_time_to_live = -1;
CREATE TABLE bad (k int PRIMARY KEY) WITH default_time_to_live = 630720001;
-- @error message
CREATE TABLE bad (k int PRIMARY KEY) WITH default_time_to_live = 'soon';
CREATE TABLE bad (k int PRIMARY KEY) WITH gc_grace_seconds = -1;
CREATE TABLE bad (k int PRIMARY KEY) WITH gc_grace_seconds = 1.5;
CREATE TABLE bad (k int PRIMARY KEY) WITH gc_grace_seconds = 2147483648;
CREATE TABLE bad (k int PRIMARY KEY) WITH bloom_filter_fp_chance = 2;
CREATE TABLE bad (k int PRIMARY KEY) WITH crc_check_chance = -0.5;
CREATE TABLE bad (k int PRIMARY KEY) WITH min_index_interval = 0;
CREATE TABLE bad (k int PRIMARY KEY) WITH max_index_interval = 1;
CREATE TABLE bad (k int PRIMARY KEY) WITH memtable_flush_period_in_ms = -1;
CREATE TABLE bad (k int PRIMARY KEY) WITH speculative_retry = 'sometimes';
CREATE TABLE bad (k int PRIMARY KEY) WITH compaction = {'min_threshold': 4};
CREATE TABLE bad (k int PRIMARY KEY) WITH compaction = {'class': 'NoSuchStrategy'};
CREATE TABLE bad (k int PRIMARY KEY) WITH caching = {'keys': 'SOME'};
CREATE TABLE bad (k int PRIMARY KEY) WITH read_repair_chance = 0.1;
ALTER TABLE t WITH nothing = 1;
ALTER TABLE t WITH gc_grace_seconds = -1;
ALTER TABLE t WITH default_time_to_live = -1;
ALTER TABLE t WITH CLUSTERING ORDER BY (k DESC);
ALTER TABLE t;
ALTER TABLE missing WITH comment = 'a';
ALTER TABLE IF EXISTS missing WITH comment = 'a';
ALTER TABLE ref_table_options_missing.t WITH comment = 'a';
ALTER TABLE system.local WITH comment = 'a';
