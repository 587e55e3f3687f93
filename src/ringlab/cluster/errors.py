"""Why a command on a cluster did not happen. Each message is one line for the user."""


class ClusterError(Exception):
    """The command made sense, and failed."""


class UsageError(ClusterError, ValueError):
    """The command names something that does not exist, or makes no sense."""
