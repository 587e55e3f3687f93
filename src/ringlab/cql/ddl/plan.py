"""What all schema changes have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

from ringlab.cql.parse.parser import Parser, QualifiedName
from ringlab.cql.permissions import Access, Resource
from ringlab.cql.plans import Plan
from ringlab.model.errors import InvalidRequest, Unauthorized
from ringlab.model.results import Result
from ringlab.model.schema.catalog import Catalog
from ringlab.model.schema.definitions import Entry
from ringlab.model.schema.last_write_wins import as_rows
from ringlab.model.schema.tables import Keyspace, Schema, Table
from ringlab.model.settings import Settings
from ringlab.ring.ring import Ring

MAX_KEYSPACE_NAME: Final = 48
# The bytes in the name of a column, a type or a field. The native protocol allows no more.
MAX_NAME: Final = 65_535

PlannedChange = tuple[list[Entry], Result]


@dataclass(eq=False)
class SchemaPlan(Plan, ABC):
    """The plan of a CREATE, ALTER or DROP. A subclass implements `_apply`."""

    keyspace: str

    def apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        """Returns the entries that make the change, and the client's answer. The catalog is left as it is."""
        self._check_keyspace(catalog)
        entries, result = self._apply(catalog, timestamp, ring)
        return as_rows(catalog, entries, timestamp), result

    def check_against(self, settings: Settings) -> None:
        """Raises if the coordinator's settings forbid the change. Most changes do not depend on them."""

    @abstractmethod
    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange: ...

    def _existing_keyspace(self, catalog: Catalog) -> Keyspace:
        if self.keyspace not in catalog.schema.keyspaces:
            raise InvalidRequest(f"Keyspace '{self.keyspace}' doesn't exist")
        return catalog.schema.keyspaces[self.keyspace]

    def creates(self) -> list[Resource]:
        """Returns the resources on which the statement's user is granted everything, if it makes a change."""
        return []

    def refuse_system_change(self, schema: Schema) -> None:
        """Raises if the statement would change a system keyspace, other than in its replication."""
        name, keyspace = self.keyspace, schema.keyspaces.get(self.keyspace.lower())
        if keyspace is None or not keyspace.is_system:
            return
        needed = self.required(schema)
        for access in [Access("CREATE", Resource.all_tables(name))] if needed is None else needed:
            if access.resource.data_keyspace is None:
                continue
            if keyspace.is_local:
                raise Unauthorized(f"{name} keyspace is not user-modifiable.")
            if name == keyspace.name and access != Access("ALTER", Resource.keyspace(name)):
                raise Unauthorized(f"Cannot {access}")

    def _check_keyspace(self, catalog: Catalog) -> None:
        name = self.keyspace
        self.refuse_system_change(catalog.schema)
        if (keyspace := catalog.schema.keyspaces.get(name.lower())) and keyspace.is_local:
            raise InvalidRequest(f"System keyspace '{name}' is not user-modifiable")
        if not is_plain_name(name):
            raise InvalidRequest(
                "Keyspace name must not be empty and must contain alphanumeric or underscore characters only "
                f'(got "{name}")'
            )
        if len(name) > MAX_KEYSPACE_NAME:
            raise InvalidRequest(
                f"Keyspace name must not be more than {MAX_KEYSPACE_NAME} characters long "
                f'(got {len(name)} characters for "{name}")'
            )


@dataclass(eq=False)
class TablePlan(SchemaPlan, ABC):
    """The plan of a change to an existing table. A subclass implements `_change`."""

    name: str
    if_exists: bool

    def required(self, schema: Schema) -> list[Access] | None:
        return [Access("ALTER", Resource.table(self.keyspace, self.name))]

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        keyspace = catalog.schema.keyspaces.get(self.keyspace)
        if keyspace and self.name in keyspace.tables:
            return self._change(catalog, keyspace, keyspace.tables[self.name], timestamp)
        if self.if_exists:
            return [], Result()
        raise InvalidRequest(f"Table '{self.keyspace}.{self.name}' doesn't exist")

    @abstractmethod
    def _change(
        self, catalog: Catalog, keyspace: Keyspace, table: Table, timestamp: int
    ) -> PlannedChange: ...


def check_names(what: str, names: Iterable[str]) -> None:
    if any(len(name.encode()) > MAX_NAME for name in names):
        raise InvalidRequest(f"{what} name is too long: the limit is {MAX_NAME} bytes")


def repeated(names: Iterable[str]) -> str | None:
    """Returns the first name that occurs twice, if any does."""
    seen = set()
    for name in names:
        if name in seen:
            return name
        seen.add(name)
    return None


def parse_renamings(parser: Parser) -> dict[str, str]:
    def renaming() -> tuple[str, str]:
        old = parser.identifier()
        parser.expect("TO")
        return old, parser.identifier()

    return dict(parser.separated(renaming, "AND"))


def is_plain_name(name: str) -> bool:
    return re.fullmatch(r"\w+", name, re.ASCII) is not None


def condition(parser: Parser, *words: str) -> bool:
    """Consumes a clause such as IF NOT EXISTS, whose words after IF are given.

    Returns whether it was there.
    """
    if not parser.accept("IF"):
        return False
    parser.expect(*words)
    return True


def keyspace_of(name: QualifiedName, current: str | None) -> str:
    keyspace = name.keyspace or current
    if keyspace is None:
        raise InvalidRequest(
            "No keyspace has been specified. USE a keyspace, or explicitly specify keyspace.tablename"
        )
    return keyspace


def refuse_view(table: Table) -> None:
    """Every form of ALTER TABLE starts with this check."""
    if table.view:
        raise InvalidRequest(
            "Cannot use ALTER TABLE on a materialized view; use ALTER MATERIALIZED VIEW instead"
        )
