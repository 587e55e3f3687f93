"""What all clusters of real processes share: the driver, their metrics and their certificates."""
