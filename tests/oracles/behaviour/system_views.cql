-- The tables of system_views and system_distributed that ringlab has.
SELECT table_name, comment FROM system_virtual_schema.tables WHERE keyspace_name = 'system_views' AND table_name IN
  ('caches', 'clients', 'disk_usage', 'gossip_info', 'pending_hints', 'settings', 'snapshots', 'sstable_tasks',
   'system_properties', 'thread_pools');
SELECT table_name, column_name, clustering_order, kind, position, type FROM system_virtual_schema.columns
  WHERE keyspace_name = 'system_views' AND table_name IN
  ('caches', 'clients', 'coordinator_read_latency', 'coordinator_scan_latency', 'coordinator_write_latency',
   'disk_usage', 'gossip_info', 'local_read_latency', 'local_scan_latency', 'local_write_latency',
   'max_partition_size', 'max_sstable_duration', 'max_sstable_size', 'pending_hints', 'rows_per_read', 'settings',
   'snapshots', 'sstable_tasks', 'system_properties', 'thread_pools', 'tombstones_per_read');
DESCRIBE KEYSPACE system_distributed;

-- Settings are spelled as in cassandra.yaml.
SELECT * FROM system_views.settings WHERE name = 'write_request_timeout';
SELECT * FROM system_views.settings WHERE name = 'max_hint_window';
SELECT * FROM system_views.settings WHERE name = 'batch_size_fail_threshold';
SELECT * FROM system_views.settings WHERE name = 'hinted_handoff_enabled';
SELECT * FROM system_views.settings WHERE name = 'tombstone_warn_threshold';
SELECT * FROM system_views.caches WHERE name = 'rows';

-- A virtual table is filtered without ALLOW FILTERING.
CREATE TABLE t (k int PRIMARY KEY);
SELECT * FROM system_views.disk_usage WHERE keyspace_name = 'ref_system_views';
SELECT * FROM system_views.rows_per_read WHERE keyspace_name = 'ref_system_views' AND count = 0;
SELECT * FROM system_views.local_write_latency WHERE keyspace_name = 'ref_system_views' AND table_name = 't';
SELECT * FROM system_views.snapshots WHERE keyspace_name = 'ref_system_views';

-- Neither keyspace's tables can be changed.
DROP TABLE system_distributed.repair_history;
DROP KEYSPACE system_distributed;
CREATE TABLE system_views.t (k int PRIMARY KEY);
INSERT INTO system_views.caches (name) VALUES ('x');
TRUNCATE system_views.caches;
