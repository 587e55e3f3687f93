"""Standing faults, and the mechanisms that act them out inside a node.

A standing fault lasts until it is healed. `kinds` defines each as a value. A command stores the value and
sends the cluster's whole set of faults to every node. Each fault then adds its part to that node's
`NodeConditions`, which `Host.apply` hands to the mechanisms: `network`, `disk` and the host's clock.
Real processes and simulated nodes run the same code, so a fault means the same in both.
"""
