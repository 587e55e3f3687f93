"""Real Cassandra on machines whose network, disks and clocks can be broken. Needs Linux and root.

Each node has network and mount namespaces of its own, and our agent runs inside its JVM.
"""
