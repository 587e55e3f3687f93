"""Plans INSERT, UPDATE, DELETE and BATCH, and turns them into changes to partitions."""
