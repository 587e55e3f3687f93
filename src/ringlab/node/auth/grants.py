"""The rows that say which role has which permissions, and their index by resource."""

from collections.abc import Iterable
from logging import Logger
from typing import NamedTuple

from ringlab.cql.permissions import PERMISSIONS, Permission, Resource
from ringlab.model.consistency import Consistency
from ringlab.model.errors import RequestError
from ringlab.node.auth.tables import AuthTables

_PERMISSIONS_OF = "SELECT permissions FROM role_permissions WHERE role = ? AND resource = ?"
_INDEX = "resource_role_permissons_index"  # Cassandra spells it so.


class Grant(NamedTuple):
    """One permission that was granted to a role."""

    role: str
    resource: Resource
    permission: Permission


class Grants:
    """Reads and changes permissions. It caches nothing, and does not ask who wants the change."""

    def __init__(self, tables: AuthTables, log: Logger) -> None:
        self._tables = tables
        self._log = log

    async def of(self, role: str, resource: Resource, level: Consistency | None = None) -> set[str]:
        """Returns what was granted on this very resource, to this very role."""
        rows = await self._tables.run(level or self._tables.read_level, _PERMISSIONS_OF, role, resource.name)
        return {name for (names,) in rows for name in names or ()}

    async def listed(self, role: str | None, resource: Resource | None) -> list[Grant]:
        """None stands for every role, or every resource."""
        wanted = {"role": role, "resource": resource and resource.name}
        given = {column: value for column, value in wanted.items() if value is not None}
        where = " WHERE " * bool(given) + " AND ".join(f"{column} = ?" for column in given)
        cql = f"SELECT role, resource, permissions FROM role_permissions{where} ALLOW FILTERING"
        return [
            Grant(grantee, known, permission)
            for grantee, name, permissions in await self._tables.read(cql, *given.values())
            if (known := Resource.named(name))
            for permission in PERMISSIONS
            if permission in (permissions or ())
        ]

    async def grant(self, role: str, resource: Resource, permissions: Iterable[Permission]) -> set[str]:
        """Returns those of the permissions that the role lacked."""
        lacking = {*permissions} - await self.of(role, resource, Consistency.LOCAL_ONE)
        if lacking:
            await self._change(role, resource, "+", {*lacking})
            await self._tables.write(
                f"INSERT INTO {_INDEX} (resource, role) VALUES (?, ?)", resource.name, role
            )
        return {*lacking}

    async def revoke(self, role: str, resource: Resource, permissions: Iterable[Permission]) -> set[str]:
        """Returns those of the permissions that the role had.

        As in Cassandra, the index loses its row even if others remain. A DROP then leaves those behind.
        """
        held = await self.of(role, resource, Consistency.LOCAL_ONE) & {*permissions}
        if held:
            await self._change(role, resource, "-", held)
            await self._tables.write(
                f"DELETE FROM {_INDEX} WHERE resource = ? AND role = ?", resource.name, role
            )
        return held

    async def revoke_all_from(self, role: str) -> None:
        await self._delete_all(("role_permissions", "role"), (_INDEX, "resource"), role)

    async def revoke_all_on(self, resource: Resource) -> None:
        await self._delete_all((_INDEX, "resource"), ("role_permissions", "role"), resource.name)

    async def _change(self, role: str, resource: Resource, sign: str, permissions: set[str]) -> None:
        cql = (
            f"UPDATE role_permissions SET permissions = permissions {sign} ? WHERE role = ? AND resource = ?"
        )
        await self._tables.write(cql, permissions, role, resource.name)

    async def _delete_all(self, source: tuple[str, str], mirror: tuple[str, str], key: str) -> None:
        """Deletes a partition of one table, and its rows' mirror images in the other, in a logged batch.

        Each table comes with its partition key. A failure is only logged, since the DROP has taken effect.
        """
        (table, column), (other_table, other_column) = source, mirror
        try:
            rows = await self._tables.read(f"SELECT {other_column} FROM {table} WHERE {column} = ?", key)
            await self._tables.write(
                f"BEGIN BATCH DELETE FROM {other_table} WHERE {other_column} IN ? AND {column} = ?; "
                f"DELETE FROM {table} WHERE {column} = ?; APPLY BATCH",
                [other for (other,) in rows],
                key,
                key,
            )
        except RequestError as error:
            self._log.warning("Failed to revoke all permissions of the %s %r: %s", column, key, error)
