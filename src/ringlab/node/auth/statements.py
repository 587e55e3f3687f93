"""Runs the statements that change roles and permissions.

As in Cassandra, each first checks who asks, then what is asked, and only then acts.
"""

from fnmatch import fnmatchcase

from ringlab.cql.auth.plans import (
    AlterRole,
    ChangeMembership,
    ChangePermissions,
    CreateRole,
    DropRole,
    RoleOptions,
)
from ringlab.cql.permissions import ALL_ROLES, Permission, Resource
from ringlab.model.credentials import User
from ringlab.model.errors import InvalidRequest, Overloaded, ServerError, Unauthorized
from ringlab.model.results import Result
from ringlab.node.auth.authorizer import Authorizer
from ringlab.node.auth.grants import Grants
from ringlab.node.auth.passwords import Passwords, check_hash
from ringlab.node.auth.roles import Role, RoleManager
from ringlab.node.auth.tables import EXECUTION_ERRORS
from ringlab.node.services import Services

_FOR_SYSTEM_KEYSPACES = {"SELECT", "DESCRIBE", "ALTER"}  # No other permission can be granted on them.
# ringlab has no MBeans. It takes any name in the domains that a node of Cassandra has for one that exists.
_MBEAN_DOMAINS = (
    "com.sun.management",
    "java.lang",
    "java.nio",
    "java.util.logging",
    *(
        f"org.apache.cassandra.{each}"
        for each in ("auth", "db", "diag", "hints", "internal", "metrics", "net", "request", "service")
    ),
)


def logged_in(user: User | None) -> User:
    """A user of None is anonymous, as all are under AllowAllAuthenticator."""
    if user is None:
        raise Unauthorized("You have to be logged in and not anonymous to perform this request")
    return user


class RoleStatements:
    """Has a method for each kind of statement."""

    def __init__(
        self,
        services: Services,
        roles: RoleManager,
        grants: Grants,
        passwords: Passwords,
        authorizer: Authorizer,
    ) -> None:
        self._services = services
        self._roles = roles
        self._grants = grants
        self._passwords = passwords
        self._authorizer = authorizer
        self._password_changed_at: dict[str, float] = {}  # By role, for the changes made through this node.

    async def create_role(self, user: User | None, plan: CreateRole) -> Result:
        await self._require(user, "CREATE", ALL_ROLES)
        if plan.options.superuser and not await self._is_superuser(user):
            raise Unauthorized("Only superusers can create a role with superuser status")
        self._check_options(plan.options)
        if not plan.role:
            raise InvalidRequest("Role name can't be an empty string")
        await self._check_access(plan.options)
        user = logged_in(user)
        if await self._roles.find(plan.role):
            if plan.if_not_exists:
                return Result()
            raise InvalidRequest(f"{plan.role} already exists")
        await self._roles.create(plan.role, await self._columns(plan.options))
        await self._roles.set_cidr_groups(plan.role, plan.options.cidr_groups or [])
        await self.grant_to_creator(user, [Resource.role(plan.role)])
        return Result()

    async def alter_role(self, user: User | None, plan: AlterRole) -> Result:
        options = plan.options
        await self._authorize_alter(user, plan)
        self._check_options(options)
        if options == RoleOptions():
            raise InvalidRequest("ALTER [ROLE|USER] can't be empty")
        await self._check_access(options)
        logged_in(user)
        if (role := await self._roles.find(plan.role)) is None:
            if plan.if_exists:
                return Result()
            raise InvalidRequest(f"Role {plan.role} doesn't exist")
        if options.password is not None:
            self._limit_password_changes(role)
        await self._roles.alter(plan.role, await self._columns(options))
        if options.datacenters is not None:
            raise InvalidRequest(
                "ACCESS TO DATACENTERS operations not supported by AllowAllNetworkAuthorizer"
            )
        if options.cidr_groups is not None:
            await self._roles.set_cidr_groups(plan.role, options.cidr_groups)
        return Result()

    async def drop_role(self, user: User | None, plan: DropRole) -> Result:
        resource = Resource.role(plan.role)
        await self._require(user, "DROP", resource)
        exists = await self._roles.find(plan.role)
        if exists and await self._is_superuser(User(plan.role)) and not await self._is_superuser(user):
            raise Unauthorized("Only superusers can drop a role with superuser status")
        user = logged_in(user)
        if not (exists or plan.if_exists):
            raise InvalidRequest(f"{plan.role} doesn't exist")
        if user.name == plan.role:
            raise InvalidRequest("Cannot DROP primary role for current login")
        if exists:
            await self._roles.drop(plan.role)
            if self._authorizer.is_enabled:
                await self._grants.revoke_all_from(plan.role)
                await self._grants.revoke_all_on(resource)
            await self._roles.drop_cidr_groups(plan.role)
        return Result()

    async def change_membership(self, user: User | None, plan: ChangeMembership) -> Result:
        await self._require(user, "AUTHORIZE", Resource.role(plan.role))
        logged_in(user)
        for name in plan.role, plan.member:
            if not await self._roles.find(name):
                raise InvalidRequest(f"{name} doesn't exist")
        await (self._roles.grant if plan.grants else self._roles.revoke)(plan.role, plan.member)
        return Result()

    async def change_permissions(self, user: User | None, plan: ChangePermissions) -> Result:
        user, resource = logged_in(user), plan.resource
        await self._authorizer.require(user, "AUTHORIZE", resource)
        for permission in plan.permissions:
            await self._authorizer.require(user, permission, resource)
        if not await self._roles.find(plan.role):
            raise InvalidRequest(f"Role {plan.role} doesn't exist")
        if not await self.exists(resource):
            raise InvalidRequest(f"Resource {resource} doesn't exist")
        keyspace = self._services.schema.current.keyspaces.get(resource.data_keyspace or "")
        is_limited = plan.grants and keyspace and keyspace.is_system and not keyspace.virtual
        if is_limited and not _FOR_SYSTEM_KEYSPACES.issuperset(plan.permissions):
            raise Unauthorized(
                "Granting permissions on system keyspaces is strictly limited, "
                "this operation is not permitted"
            )
        if not self._authorizer.is_enabled:
            raise ServerError(
                f"java.lang.UnsupportedOperationException: {'GRANT' if plan.grants else 'REVOKE'} "
                "operation is not supported by AllowAllAuthorizer"
            )
        change = self._grants.grant if plan.grants else self._grants.revoke
        changed = await change(plan.role, resource, plan.permissions)
        if needless := ", ".join(each for each in plan.permissions if each not in changed):
            state = "already" if plan.grants else "not"
            return Result(warnings=[f"Role '{plan.role}' was {state} granted {needless} on {resource}"])
        return Result()

    async def grant_to_creator(self, user: User, resources: list[Resource]) -> None:
        """The operator needs no grant, so it gets one only if it can, and only while its role exists."""
        if not (resources and self._authorizer.is_enabled):
            return
        try:
            if not user.is_operator or await self._roles.find(user.name):
                for resource in resources:
                    await self._grants.grant(user.name, resource, resource.permissions)
        except EXECUTION_ERRORS:
            if not user.is_operator:
                raise

    async def exists(self, resource: Resource) -> bool:
        if not resource.path:
            return True
        first, *rest = resource.path
        if resource.root == "roles":
            return await self._roles.find(first) is not None
        if resource.root == "mbean":
            return any(fnmatchcase(domain, first.partition(":")[0]) for domain in _MBEAN_DOMAINS)
        keyspace = self._services.schema.current.keyspaces.get(first)
        if keyspace and resource.is_table:
            return rest[0] in keyspace.tables
        return keyspace is not None and (resource.root == "data" or not rest)  # There are no functions.

    async def _require(self, user: User | None, permission: Permission, resource: Resource) -> None:
        if user:
            try:
                await self._authorizer.require(user, permission, resource)
            except Unauthorized:
                raise Unauthorized(
                    f"User {user.name} does not have sufficient privileges to perform the requested operation"
                ) from None

    async def _is_superuser(self, user: User | None) -> bool:
        return user is not None and await self._authorizer.is_superuser(user)

    async def _authorize_alter(self, user: User | None, plan: AlterRole) -> None:
        options, is_superuser = plan.options, await self._is_superuser(user)
        if options.superuser is not None and user and plan.role in await self._authorizer.roles_of(user.name):
            raise Unauthorized(
                "You aren't allowed to alter your own superuser status or that of a role granted to you"
            )
        if is_superuser:
            return
        for given, what in (
            (options.superuser, "superuser status"),
            (options.datacenters, "access to datacenters."),
            (options.cidr_groups, "access from CIDR groups."),
        ):
            if given is not None:
                raise Unauthorized(f"Only superusers are allowed to alter {what}")
        if user is None or user.name != plan.role:
            await self._require(user, "ALTER", Resource.role(plan.role))
        elif options.login is not None or options.options is not None:
            raise Unauthorized(
                f"You aren't allowed to alter {'OPTIONS' if options.login is None else 'LOGIN'}"
            )

    def _check_options(self, options: RoleOptions) -> None:
        with_passwords = self._services.config.settings.has_roles
        for name in ("options",) if with_passwords else ("password", "hashed_password", "options"):
            if getattr(options, name) is not None:
                raise InvalidRequest(
                    f"org.apache.cassandra.auth.CassandraRoleManager doesn't support {name.upper()}"
                )
        if options.hashed_password is not None:
            check_hash(options.hashed_password)

    async def _check_access(self, options: RoleOptions) -> None:
        if options.datacenters and not {*options.datacenters} <= {*self._services.topology.ring.node_counts}:
            raise InvalidRequest(
                f"Invalid value(s) for DATACENTERS '[{', '.join(options.datacenters)}]',"
                "All values must be valid datacenters"
            )
        if options.cidr_groups and not {*options.cidr_groups} <= {
            *(known := await self._roles.cidr_groups())
        }:
            raise InvalidRequest(
                f"Invalid CIDR group(s): [{', '.join(options.cidr_groups)}]. "
                f"Available CIDR Groups are: [{', '.join(known)}]"
            )

    async def _columns(self, options: RoleOptions) -> dict[str, object]:
        """Returns the columns of `roles` that the options set."""
        salted_hash = options.hashed_password
        if options.password is not None:
            salted_hash = await self._passwords.hash(options.password)
        columns = {"is_superuser": options.superuser, "can_login": options.login, "salted_hash": salted_hash}
        return {name: value for name, value in columns.items() if value is not None}

    def _limit_password_changes(self, role: Role) -> None:
        clock = self._services.host.clock
        interval, now = self._services.config.settings.role_password_update_min_interval, clock.monotonic()
        recent = {name: at for name, at in self._password_changed_at.items() if now - at < interval}
        is_new = role.hashed_at_us is not None and clock.unique_us() - role.hashed_at_us <= interval * 1e6
        if interval and (role.name in recent or is_new):
            raise Overloaded(
                f"Password for role {role.name} can only be changed every {round(interval * 1000)}ms."
            )
        self._password_changed_at = recent | {role.name: now}
