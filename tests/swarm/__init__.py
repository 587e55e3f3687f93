"""The swarm test: each seed draws a random subset of everything, and runs it against a plain model.

`features` and `steps/` declare what can be drawn, and `plan` draws it. `run` carries a plan out, `model/`
judges what the cluster answers, and `ending` and `leaks` make the last checks. See docs/swarm.md.
"""
