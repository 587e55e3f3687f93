"""What the cluster was told, what the faults destroyed, and so what a read may show."""
