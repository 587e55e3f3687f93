CONSISTENCY LOCAL_QUORUM

-- The latest readings of one sensor.
SELECT * FROM readings WHERE sensor_id = ? LIMIT 100;
INSERT INTO readings (sensor_id, taken_at, temperature, status) VALUES (?, ?, ?, ?);
DELETE FROM readings WHERE sensor_id = ? AND taken_at < ?;

-- The faults of the last hour, across the fleet.
SELECT * FROM readings WHERE status = 'fault' AND taken_at > ? ALLOW FILTERING;

SELECT * FROM sensors WHERE sensor_id IN (?, ?);
SELECT * FROM sensors WHERE site = ?;
UPDATE sensors SET tags = ? WHERE sensor_id = ? IF EXISTS;

UPDATE alarms_by_site SET alarms = alarms + 1 WHERE site = ? AND day = ?;
SELECT * FROM alarms_by_site WHERE site = ?;
