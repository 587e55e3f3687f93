-- The options that only tune Cassandra are checked as it checks them.
CREATE TABLE t (k int PRIMARY KEY);
-- @quiet
ALTER TABLE t WITH memtable = 'trie';
-- @quiet
ALTER TABLE t WITH memtable = 'skiplist';
SELECT memtable FROM system_schema.tables WHERE keyspace_name = 'ref_tuning_options';
ALTER TABLE t WITH memtable = 'default';
ALTER TABLE t WITH memtable = 'sharded';
-- @quiet
-- @error code
ALTER TABLE t WITH memtable = '';
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'scaling_parameters': 'T1'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'scaling_parameters': 'L4, N, -3,T2'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'scaling_parameters': 'L99999999999'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'scaling_parameters': 't4'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'base_shard_count': '0'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'base_shard_count': '3000000000'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'target_sstable_size': '1KiB'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'target_sstable_size': '1.2.3MiB'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'target_sstable_size': '100MiB'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'target_sstable_size': '2 GB'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'target_sstable_size': '99EiB'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'target_sstable_size': '1e9B'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'flush_size_override': '1KiB'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'min_sstable_size': '800MiB'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'min_sstable_size': '0B'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'min_sstable_size': '-1B'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'sstable_growth': '2'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'sstable_growth': '150%'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'sstable_growth': '50%'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'sstable_growth': '..'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'max_sstables_to_compact': '-1'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'max_sstables_to_compact': '3000000000'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'min_threshold': '4'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'max_threshold': 'x'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'UnifiedCompactionStrategy', 'expired_sstable_check_frequency_seconds': '0'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'LeveledCompactionStrategy', 'fanout_size': '1000'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'LeveledCompactionStrategy', 'sstable_size_in_mb': '3000000000'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'LeveledCompactionStrategy', 'sstable_size_in_mb': '2000000'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'LeveledCompactionStrategy', 'fanout_size': '0'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'LeveledCompactionStrategy', 'single_sstable_uplevel': 'maybe'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'LeveledCompactionStrategy', 'min_threshold': '1'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_size': '3000000000'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'days'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'TimeWindowCompactionStrategy', 'timestamp_resolution': 'MINUTES'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'SizeTieredCompactionStrategy', 'bucket_low': '2'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'SizeTieredCompactionStrategy', 'min_sstable_size': '1MiB'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'SizeTieredCompactionStrategy', 'tombstone_threshold': '-1'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'SizeTieredCompactionStrategy', 'log_all': '1'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'SizeTieredCompactionStrategy', 'provide_overlapping_tombstones': 'row'};
-- @quiet
-- @error code
ALTER TABLE t WITH compaction = {'class': 'SizeTieredCompactionStrategy', 'max_threshold': '2'};
-- @quiet
-- @error code
ALTER TABLE t WITH compression = {'class': 'LZ4Compressor', 'lz4_compressor_type': 'x'};
-- @quiet
-- @error code
ALTER TABLE t WITH compression = {'class': 'LZ4Compressor', 'lz4_high_compressor_level': '18'};
-- @quiet
-- @error code
ALTER TABLE t WITH compression = {'class': 'ZstdCompressor', 'compression_level': '23'};
-- @quiet
-- @error code
ALTER TABLE t WITH compression = {'class': 'ZstdCompressor', 'compression_level': '-131073'};
-- @quiet
-- @error code
ALTER TABLE t WITH compression = {'class': 'ZstdCompressor', 'compression_level': '-131072'};
-- @quiet
-- @error code
ALTER TABLE t WITH compression = {'class': 'LZ4Compressor', 'chunk_length_in_kb': 3};
-- @quiet
-- @error code
ALTER TABLE t WITH compression = {'class': 'LZ4Compressor', 'min_compress_ratio': 0.5};
-- @quiet
-- @error code
ALTER TABLE t WITH compression = {'class': 'LZ4Compressor', 'min_compress_ratio': -1};
-- @quiet
-- @error code
ALTER TABLE t WITH compression = {'class': 'LZ4Compressor', 'crc_check_chance': 0.5};
-- @quiet
-- @error code
ALTER TABLE t WITH compression = {'sstable_compression': 'LZ4Compressor'};
-- @quiet
-- @error code
ALTER TABLE t WITH compression = {'enabled': 'maybe'};
-- @quiet
-- @error code
ALTER TABLE t WITH compression = {'class': 'SnappyCompressor', 'x': 1};
-- @quiet
-- @error code
ALTER TABLE t WITH allow_auto_snapshot = 'maybe';
-- @quiet
-- @error code
ALTER TABLE t WITH incremental_backups = 7;
-- @quiet
-- @error code
ALTER TABLE t WITH additional_write_policy = '100p';
-- @quiet
-- @error code
ALTER TABLE t WITH caching = {'rows_per_partition': -1};
-- @quiet
-- @error code
ALTER TABLE t WITH caching = 'ALL';
-- @quiet
-- @error code
ALTER TABLE t WITH bloom_filter_fp_chance = 0;
-- @quiet
-- @error code
ALTER TABLE t WITH memtable = {'class': 'x'};
-- @quiet
-- @error code
ALTER TABLE t WITH id = '5a1c395e-b41f-11e5-9f22-ba0be0483c18';
