"""Finds the cause of each anomaly in the events of its run.

The checks say what went wrong, from the history alone. This package says why. `event_log` keeps the nodes'
events, `evidence` indexes them by operation, and `explainer` turns that into sentences. It turns to
`lost_writes` if a replica had stored a write and then lacked it, and to `counters_and_cas` for the anomalies
that timestamps do not explain.
"""
