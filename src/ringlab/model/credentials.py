"""The one CQL login of a cluster that asks for one."""

from dataclasses import dataclass, field

USERNAME = "cassandra"


@dataclass(frozen=True)
class Credentials:
    """The user name and password that clients must give."""

    username: str
    password: str = field(repr=False)
