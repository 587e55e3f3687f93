"""The plans of the statements about roles and permissions. A USER is a role under its older name."""

from dataclasses import dataclass

from ringlab.cql.permissions import Permission, Resource
from ringlab.cql.plans import AuthPlan


@dataclass
class RoleOptions:
    """What CREATE or ALTER says about a role. None means that it says nothing."""

    superuser: bool | None = None
    login: bool | None = None
    password: str | None = None
    hashed_password: str | None = None
    options: dict[str, str] | None = None
    datacenters: list[str] | None = None  # Empty for ALL DATACENTERS.
    cidr_groups: list[str] | None = None  # Empty for ALL CIDRS.


@dataclass(eq=False)
class CreateRole(AuthPlan):
    """The plan of CREATE ROLE and CREATE USER."""

    role: str
    options: RoleOptions
    if_not_exists: bool


@dataclass(eq=False)
class AlterRole(AuthPlan):
    """The plan of ALTER ROLE and ALTER USER."""

    role: str
    options: RoleOptions
    if_exists: bool


@dataclass(eq=False)
class DropRole(AuthPlan):
    """The plan of DROP ROLE and DROP USER."""

    role: str
    if_exists: bool


@dataclass(eq=False)
class ChangeMembership(AuthPlan):
    """The plan of GRANT or REVOKE of a role."""

    grants: bool
    role: str
    member: str


@dataclass(eq=False)
class ChangePermissions(AuthPlan):
    """The plan of GRANT or REVOKE of permissions."""

    grants: bool
    permissions: list[Permission]
    resource: Resource
    role: str


@dataclass(eq=False)
class ListRoles(AuthPlan):
    """The plan of LIST ROLES and LIST USERS."""

    of: str | None
    recursive: bool
    users_only: bool = False


@dataclass(eq=False)
class ListPermissions(AuthPlan):
    """The plan of LIST PERMISSIONS."""

    permissions: list[Permission]
    resource: Resource | None
    of: str | None
    recursive: bool
