"""Runs an experiment's schedule on a cluster, and records what happened.

`runner` starts the `clients`, which use a `driver`, and performs the timeline's steps while they work. It
reaches the cluster through a `RunBackend`, simulated or of real processes. The result is a `RunRecord`.

`player` performs the timeline. `chaos` uses it alone, to strike a cluster that a user's command works on.
"""
