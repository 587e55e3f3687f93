"""The rows that define roles, and say which are members of which."""

from typing import NamedTuple

from ringlab.model.consistency import Consistency
from ringlab.model.credentials import USERNAME
from ringlab.model.errors import InvalidRequest
from ringlab.node.auth.passwords import DEFAULT_HASH
from ringlab.node.auth.tables import AuthTables


class Role(NamedTuple):
    """A row of `system_auth.roles`."""

    name: str
    is_superuser: bool
    can_login: bool
    member_of: list[str]
    salted_hash: str | None
    hashed_at_us: int | None


class RoleManager:
    """Reads and changes roles. It caches nothing, and checks no permission."""

    def __init__(self, tables: AuthTables) -> None:
        self._tables = tables
        self._is_set_up = False

    async def set_up(self) -> None:
        """Creates the default superuser if there is no role at all. A node does this once, when it matters.

        The row has the timestamp 0, so it undoes no change that a user has made to that role.
        """
        if self._is_set_up:
            return
        tables, quorum = self._tables, Consistency.QUORUM
        exists = await tables.run(quorum, "SELECT role FROM roles WHERE role = ?", USERNAME)
        if not (exists or await tables.run(quorum, "SELECT role FROM roles LIMIT 1")):
            await tables.run(
                quorum,
                "INSERT INTO roles (role, is_superuser, can_login, salted_hash) "
                "VALUES (?, true, true, ?) USING TIMESTAMP 0",
                USERNAME,
                DEFAULT_HASH,
            )
        self._is_set_up = True

    async def find(self, name: str) -> Role | None:
        if name == USERNAME:
            await self.set_up()
        rows = await self._tables.read(
            "SELECT is_superuser, can_login, member_of, salted_hash, writetime(salted_hash) "
            "FROM roles WHERE role = ?",
            name,
            about=name,
        )
        for is_superuser, can_login, member_of, *password in rows:
            return Role(name, bool(is_superuser), bool(can_login), sorted(member_of or ()), *password)
        return None

    async def granted_to(self, name: str, inherited: bool = True) -> dict[str, Role]:
        """Returns the role itself and those that it is a member of, by name. It is empty if there is none."""
        found: dict[str, Role] = {}
        names = [name]
        for each in names:
            if role := await self.find(each):
                found[each] = role
                if inherited or each == name:
                    names += [parent for parent in role.member_of if parent not in names]
        return found

    async def names(self) -> list[str]:
        await self.set_up()
        return [name for (name,) in await self._tables.run(Consistency.QUORUM, "SELECT role FROM roles")]

    async def create(self, name: str, columns: dict[str, object]) -> None:
        await self.set_up()
        await self._identities_of(name)
        cql = f"INSERT INTO roles (role, {', '.join(columns)}) VALUES (?{', ?' * len(columns)})"
        await self._tables.write(cql, name, *columns.values(), about=name)

    async def alter(self, name: str, columns: dict[str, object]) -> None:
        if columns:
            cql = f"UPDATE roles SET {', '.join(f'{column} = ?' for column in columns)} WHERE role = ?"
            await self._tables.write(cql, *columns.values(), name, about=name)

    async def drop(self, name: str) -> None:
        tables = self._tables
        await tables.write("DELETE FROM roles WHERE role = ?", name, about=name)
        if members := await tables.read("SELECT member FROM role_members WHERE role = ?", name, about=name):
            for (member,) in members:
                await self._change_membership(member, "-", name)
            await tables.write("DELETE FROM role_members WHERE role = ?", name, about=name)
        for identity in await self._identities_of(name):
            await tables.write("DELETE FROM identity_to_role WHERE identity = ?", identity, about=name)

    async def grant(self, role: str, member: str) -> None:
        for inner, outer in (member, role), (role, member):
            if outer in await self.granted_to(inner):
                raise InvalidRequest(f"{inner} is a member of {outer}")
        await self._change_membership(member, "+", role)
        cql = "INSERT INTO role_members (role, member) VALUES (?, ?)"
        await self._tables.write(cql, role, member, about=role)

    async def revoke(self, role: str, member: str) -> None:
        if role not in await self.granted_to(member, inherited=False):
            raise InvalidRequest(f"{member} is not a member of {role}")
        await self._change_membership(member, "-", role)
        cql = "DELETE FROM role_members WHERE role = ? AND member = ?"
        await self._tables.write(cql, role, member, about=role)

    async def cidr_groups(self) -> list[str]:
        return sorted(name for (name,) in await self._tables.read("SELECT cidr_group FROM cidr_groups"))

    async def set_cidr_groups(self, role: str, groups: list[str]) -> None:
        """They are stored, and restrict nothing, as under Cassandra's default `cidr_authorizer`."""
        cql = "UPDATE cidr_permissions SET cidr_groups = ? WHERE role = ?"
        await self._tables.write(cql, set(groups), role)

    async def drop_cidr_groups(self, role: str) -> None:
        await self._tables.write("DELETE FROM cidr_permissions WHERE role = ?", role)

    async def _change_membership(self, member: str, sign: str, role: str) -> None:
        cql = f"UPDATE roles SET member_of = member_of {sign} ? WHERE role = ?"
        await self._tables.write(cql, {role}, member, about=member)

    async def _identities_of(self, role: str) -> list[str]:
        """This scans the ring. So, as in Cassandra, CREATE and DROP ROLE need replicas of every range."""
        cql = "SELECT identity FROM identity_to_role WHERE role = ? ALLOW FILTERING"
        return [identity for (identity,) in await self._tables.read(cql, role, about=role)]
