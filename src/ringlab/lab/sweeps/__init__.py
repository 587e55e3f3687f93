"""Sweeps: one experiment under many seeds, at every point of a grid of parameters.

The `plan` makes an experiment of each combination before anything runs. `workers` play batches of seeds, here
or on a Dask cluster, and send back a small `Trial` for each. A run depends on its seed alone and results are
sorted, so they are the same however the work was shared. The same workers then `shrink` the failing seeds.
`combination` sums up the trials of one point of the grid, `knee` follows the points along a rate, and
`results` and `plot` present them all.

    result = sweep(experiment, seeds=100, grid={"clients.consistency": ["ONE", "QUORUM"]})
    result.save("levels")
"""

from ringlab.lab.sweeps.plan import sweep
from ringlab.lab.sweeps.results import Sweep

__all__ = ["Sweep", "sweep"]
