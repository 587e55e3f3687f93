"""How a command tells a slow node from a paused one, in processes and in simulation.

A job such as a compaction may take any time, so its call has no deadline. The caller pings instead, and gives
up on a node that leaves a ping unanswered.
"""

PING_INTERVAL = 5.0
PING_TIMEOUT = 10.0
