CREATE KEYSPACE IF NOT EXISTS shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3};

CREATE TABLE IF NOT EXISTS shop.orders (
    customer text,
    placed date,
    total decimal,
    PRIMARY KEY (customer, placed)
) WITH CLUSTERING ORDER BY (placed DESC);

-- These are written at cqlsh's default of ONE, which suits a cluster of any size. Only a read at ALL is sure to see them.
INSERT INTO shop.orders (customer, placed, total) VALUES ('ada', '2025-03-01', 12.50);
INSERT INTO shop.orders (customer, placed, total) VALUES ('ada', '2025-03-09', 30.00);
INSERT INTO shop.orders (customer, placed, total) VALUES ('bo', '2025-03-02', 7.25);
