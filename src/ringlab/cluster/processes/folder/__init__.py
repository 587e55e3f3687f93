"""The files of a cluster of processes. Commands find the nodes through them, so no daemon is needed."""
