"""Runs LIST ROLES, LIST USERS and LIST PERMISSIONS."""

from collections.abc import Sequence

from ringlab.cql.auth.plans import ListPermissions, ListRoles
from ringlab.cql.permissions import ALL_ROLES, PERMISSIONS, Resource
from ringlab.model.credentials import User
from ringlab.model.errors import InvalidRequest, Unauthorized
from ringlab.model.results import ColumnSpec, Result, Rows
from ringlab.model.schema.tables import AUTH
from ringlab.model.types import BOOLEAN, TEXT, CqlType, MapOf
from ringlab.node.auth.authorizer import Authorizer
from ringlab.node.auth.grants import Grants
from ringlab.node.auth.roles import RoleManager
from ringlab.node.auth.statements import RoleStatements


def _columns(table: str, **types: CqlType) -> tuple[ColumnSpec, ...]:
    return tuple(ColumnSpec(AUTH, table, name, type) for name, type in types.items())


_ROLES = _columns(
    "roles", role=TEXT, super=BOOLEAN, login=BOOLEAN, options=MapOf(TEXT, TEXT, frozen=True), datacenters=TEXT
)
_USERS = _columns("users", name=TEXT, super=BOOLEAN, datacenters=TEXT)
_PERMISSIONS = _columns("permissions", role=TEXT, username=TEXT, resource=TEXT, permission=TEXT)


class Listings:
    """Shows each user as much as they may see."""

    def __init__(
        self, roles: RoleManager, grants: Grants, authorizer: Authorizer, statements: RoleStatements
    ) -> None:
        self._roles = roles
        self._grants = grants
        self._authorizer = authorizer
        self._exists = statements.exists

    async def roles(self, user: User, plan: ListRoles) -> Result:
        await self._require_existing(None if plan.of is None else Resource.role(plan.of))
        sees_all = await self._authorizer.has(user, "DESCRIBE", ALL_ROLES)
        if plan.of is None and sees_all:
            names = await self._roles.names()
        elif plan.of is None or sees_all or plan.of in await self._roles.granted_to(user.name):
            names = list(await self._roles.granted_to(plan.of or user.name, plan.recursive))
        else:
            raise Unauthorized(f"You are not authorized to view roles granted to {plan.of} ")
        rows: list[Sequence[object]] = []
        for name in sorted(names):
            role = await self._roles.find(name)
            if role and not plan.users_only:
                rows.append((name, role.is_superuser, role.can_login, {}, "ALL"))
            elif role and role.can_login:
                rows.append((name, await self._authorizer.is_superuser(User(name)), "ALL"))
        return _result(_USERS if plan.users_only else _ROLES, rows) if names else Result()

    async def permissions(self, user: User, plan: ListPermissions) -> Result:
        await self._require_existing(plan.resource)
        await self._require_existing(None if plan.of is None else Resource.role(plan.of))
        if not self._authorizer.is_enabled:
            raise InvalidRequest("LIST PERMISSIONS operation is not supported by AllowAllAuthorizer")
        if not await self._may_see_permissions(user, plan.of):
            raise Unauthorized(f"You are not authorized to view {plan.of or 'everyone'}'s permissions")
        roles: Sequence[str | None] = [None] if plan.of is None else [*await self._roles.granted_to(plan.of)]
        resources = plan.resource.chain() if plan.resource and plan.recursive else [plan.resource]
        grants = [
            grant
            for resource in resources
            for role in roles
            for grant in await self._grants.listed(role, resource)
            if grant.permission in plan.permissions
        ]
        grants.sort(key=lambda each: (each.role, each.resource.name, PERMISSIONS.index(each.permission)))
        rows = [(role, role, str(resource), permission) for role, resource, permission in grants]
        return _result(_PERMISSIONS, rows) if rows else Result()

    async def _may_see_permissions(self, user: User, of: str | None) -> bool:
        authorizer = self._authorizer
        if await authorizer.is_superuser(user) or of in await authorizer.roles_of(user.name):
            return True
        return await authorizer.has(user, "DESCRIBE", ALL_ROLES, *([Resource.role(of)] if of else []))

    async def _require_existing(self, resource: Resource | None) -> None:
        if resource and not await self._exists(resource):
            raise InvalidRequest(f"{resource} doesn't exist")


def _result(columns: tuple[ColumnSpec, ...], rows: Sequence[Sequence[object]]) -> Rows:
    return Rows(
        columns,
        [[column.type.encode(value) for column, value in zip(columns, row, strict=True)] for row in rows],
    )
