"""The load of a run: what the clients offered, what was served, and what that did to each node.

`series` turns the history and the samples of the nodes' usage into figures over time. `bottleneck` says what
limited the run, and `measures` gives the figures that an experiment may have expectations of.
Counts and rates are those of the full-size cluster, whatever the `scale` of its model.
"""
