"""What a simulated node can do in a second, and what its work costs. `sim/capacity` plays it out in time.

All figures here are of the full-size cluster, whatever the `scale`.
"""
