"""Holds the model of capacity to real Cassandra: fits its costs, then predicts other workloads."""
