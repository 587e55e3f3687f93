"""The simulated host: virtual time, disks in memory and a network of queues.

Every node runs on one event loop whose clock jumps to the next timer, so waiting is free and computing takes
no time. All chance comes from one seed, so a run repeats exactly. A node's timers, messages, requests and
tasks all pass through its gate, which is how the node is paused or killed.
"""
