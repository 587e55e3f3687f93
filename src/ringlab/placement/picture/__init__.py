"""Draws rings as SVG, at the size of a slide. `placement.svg` says what to draw, and this package how.

A picture is a row of panels. Each `panel` has one ring, whose nodes are named by `labels` and by a `legend`.
"""
