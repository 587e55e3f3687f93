"""Runs a user's program, with its real driver, in a simulation's virtual time (see docs/programs.md).

All that ringlab patches in Python and in the driver is patched here, and only while a program runs.

- `program` installs the patches, calls the program, and removes them.
- `scheduler` lets the program's threads run one at a time, and moves the clock on when all of them wait.
- `locks`, `threads`, `clock`, `randomness` and `event_loop` each make one part of Python ask the scheduler.
- `imports` keeps a first run like the later ones, and `signals` lets Ctrl-C end a run at any moment.
- `driver` connects the driver to the simulated nodes, and records what it sends.
- `real_world` names what no seed could replay, and `limits` ends a run that will never finish.
"""
