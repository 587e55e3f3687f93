"""The commands that a cluster takes, written once for processes and for simulation.

A command that changes the cluster is a value: an instance of a `Command` subclass, whose fields are its
arguments and options, and whose `run` acts on a `Backend`. The class also declares its help, its effects,
how to draw it at random and its button on the page. The command line, experiment files, random faults,
shrinking, explanations, the page and the pytest plugin all read those declarations through `registry`, so
none of them names a command. `faults/`, `maintenance` and `topology` hold these commands.

The other files only look at the cluster, and are plain functions of a back end.
"""
