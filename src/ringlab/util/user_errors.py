"""The errors that commands on a cluster raise. Each message begins with one line for the user."""


class ClusterError(Exception):
    """A command on a cluster failed. This is the base of the other errors here."""


class UsageError(ClusterError, ValueError):
    """The command names something that does not exist, or makes no sense."""


class DamagedManifest(ClusterError):
    """A cluster.json cannot be read. The nodes can still be stopped, and their data deleted."""


class ConnectionLost(ClusterError, ConnectionError):
    """The node is not running, died, or reset the connection. The request may still have taken effect."""


class ClientTimeout(ClusterError, ConnectionError):
    """The node did not answer in time. The request may have taken effect, or may do so later."""


class NotDeterministic(ClusterError):
    """A program in a simulation used something that no seed can replay. The message shows where."""


class Deadlock(ClusterError):
    """Every thread of a program in a simulation waits for ever. The message shows each thread's stack."""


class TimeLimit(ClusterError):
    """A program in a simulation ran past its limit. The message shows each thread's stack."""
