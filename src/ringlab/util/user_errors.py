"""Why a command on a cluster did not happen. Each message is one line for the user."""


class ClusterError(Exception):
    """The command made sense, and failed."""


class UsageError(ClusterError, ValueError):
    """The command names something that does not exist, or makes no sense."""


class DamagedManifest(ClusterError):
    """A cluster.json cannot be read. The nodes can still be stopped, and their data deleted."""


class ConnectionLost(ClusterError, ConnectionError):
    """The node is not running, died, or reset the connection. What it was sent may have had its effect."""


class ClientTimeout(ClusterError, ConnectionError):
    """No answer came. What the node was sent may have had its effect, or may yet have it."""
