"""Who a client is: the login that ringlab makes for a cluster, and the user of a connection."""

from dataclasses import dataclass, field
from typing import Final, NamedTuple

USERNAME = "cassandra"  # The default superuser.


@dataclass(frozen=True)
class Credentials:
    """The cluster's own login. Nodes check it without `system_auth`, so no fault or role can lock it out."""

    username: str
    password: str = field(repr=False)


class User(NamedTuple):
    """The role that a client has logged in as."""

    name: str
    is_operator: bool = False  # It gave the cluster's own login, and is a superuser whatever its role says.


OPERATOR: Final = User(USERNAME, is_operator=True)
