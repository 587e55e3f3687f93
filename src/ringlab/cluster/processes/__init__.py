"""A node as a process on this machine.

A cluster's state is a `folder`: the manifest, cluster.json, and each node's data, log and pid file. Any
program that opens the folder can control the nodes, so no daemon is needed. `lifecycle` brings a folder up
and down through the `launcher`, which has the `forkserver` fork each node and then sends it `signals`.
`node_main` is the program that a node runs, and `event_file` carries its events out.

No node may be left running where no command can find it. The `watchdog` ends the nodes when the program that
owns them dies. A node exits when its `pid_file` is deleted, and the `pause_watchdog` kills a paused node that
cannot notice this itself.
"""
