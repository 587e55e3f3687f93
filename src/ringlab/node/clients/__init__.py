"""What lies between a client and the coordinator: the faults on its link, and the wait for a thread."""
