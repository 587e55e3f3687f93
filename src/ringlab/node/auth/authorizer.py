"""Decides what a user may do, as Cassandra's CassandraAuthorizer does."""

from ringlab.cql.ddl import SchemaPlan
from ringlab.cql.permissions import Access, Permission, Resource
from ringlab.cql.plans import Plan
from ringlab.cql.select.statement import Select
from ringlab.model.credentials import User
from ringlab.model.errors import Unauthorized
from ringlab.model.schema.tables import TRACES
from ringlab.node.auth.cache import AuthCache
from ringlab.node.auth.grants import Grants
from ringlab.node.auth.roles import RoleManager
from ringlab.node.auth.tables import EXECUTION_ERRORS
from ringlab.node.services import Services

# Drivers need these, so everybody may read them.
_READABLE_KEYSPACES = ("system_schema", "system_virtual_schema", TRACES)
_READABLE_TABLES = {
    Resource.table("system", name)
    for name in ("local", "peers", "peers_v2", "size_estimates", "table_estimates")
}


class Authorizer:
    """Checks permissions against cached roles and grants. Under AllowAllAuthorizer everybody has them all."""

    def __init__(self, services: Services, roles: RoleManager, grants: Grants) -> None:
        host, settings = services.host, services.config.settings
        self._schema = services.schema
        self._grants = grants
        self._is_masking = settings.dynamic_data_masking_enabled
        self.is_enabled = settings.authorizer == "CassandraAuthorizer"
        self.roles_of = AuthCache(host, settings.roles_validity, roles.granted_to).get
        self._permissions = AuthCache(host, settings.permissions_validity, self._load_permissions)

    async def authorize(self, user: User, plan: Plan) -> bool:
        """Raises Unauthorized unless the user may run the plan. Returns whether masks hide its columns."""
        if plan.only_for_superusers and not await self.is_superuser(user):
            raise Unauthorized(plan.only_for_superusers)
        if user.is_operator or not self.is_enabled:
            return False
        schema = self._schema.current
        if isinstance(plan, SchemaPlan):
            plan.refuse_system_change(schema)
        needed = plan.required(schema)
        if needed is None and not await self.is_superuser(user):
            raise Unauthorized("Only superusers are allowed to perform this request")
        for access in needed or ():
            if not _is_open_to_all(access):
                await self.require(user, *access)
        return isinstance(plan, Select) and await self._is_masked(user, plan)

    async def require(self, user: User, permission: Permission, resource: Resource) -> None:
        if user.is_operator or not self.is_enabled:
            return
        chain = resource.chain()
        if resource.root == "data" and not await self.is_superuser(user):
            keyspace = self._schema.current.keyspaces.get(resource.data_keyspace or "")
            if keyspace and keyspace.is_system:
                chain.pop()  # ALL KEYSPACES leaves out the system's.
        if not await self.has(user, permission, *chain):
            raise Unauthorized(
                f"User {user.name} has no {permission} permission on {resource} or any of its parents"
            )

    async def has(self, user: User, permission: Permission, *resources: Resource) -> bool:
        """Whether the user has the permission on any of these very resources."""
        if user.is_operator or not self.is_enabled:
            return True
        for resource in resources:
            if permission in await self._permissions.get((user.name, resource)):
                return True
        return False

    async def is_superuser(self, user: User) -> bool:
        try:
            return user.is_operator or any(
                role.is_superuser for role in (await self.roles_of(user.name)).values()
            )
        except EXECUTION_ERRORS as error:
            raise Unauthorized(f"Unable to perform authorization of super-user permission: {error}") from None

    async def _is_masked(self, user: User, plan: Select) -> bool:
        """Like Cassandra, it looks up UNMASK for every table. So even `system.local` needs `system_auth`."""
        table = plan.table
        chain = Resource.table(table.keyspace, table.name).chain()
        if await self.has(user, "UNMASK", *chain):
            return False
        if plan.restricted_masked and not await self.has(user, "SELECT_MASKED", *chain):
            raise Unauthorized(
                f"User {user.name} has no UNMASK nor SELECT_MASKED permission on table "
                f"{table.keyspace}.{table.name}, cannot query masked columns "
                f"[{', '.join(plan.restricted_masked)}]"
            )
        return self._is_masking

    async def _load_permissions(self, key: tuple[str, Resource]) -> set[str]:
        name, resource = key
        try:
            if await self.is_superuser(User(name)):
                return {*resource.permissions}
            found: set[str] = set()
            for role in await self.roles_of(name):
                found |= await self._grants.of(role, resource)
            return found
        except (*EXECUTION_ERRORS, Unauthorized) as error:
            raise Unauthorized(f"Unable to perform authorization of permissions: {error}") from None


def _is_open_to_all(access: Access) -> bool:
    permission, resource = access
    return permission == "SELECT" and (
        resource.data_keyspace in _READABLE_KEYSPACES or resource in _READABLE_TABLES
    )
