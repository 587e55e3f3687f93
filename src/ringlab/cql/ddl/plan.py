"""What all schema changes have in common."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Final

from ringlab.cql.parser import Parser, QualifiedName
from ringlab.cql.plans import Plan
from ringlab.model.catalog import Catalog, Entry
from ringlab.model.errors import InvalidRequest, Unauthorized, Unsupported
from ringlab.model.results import Result
from ringlab.model.schema import Keyspace
from ringlab.model.system_keyspaces import RESERVED_KEYSPACES, SYSTEM_KEYSPACES
from ringlab.ring.topology import Ring

MAX_KEYSPACE_NAME: Final = 48

Outcome = tuple[list[Entry], Result]


@dataclass(eq=False)
class SchemaPlan(Plan, ABC):
    keyspace: str

    # Whether Cassandra's check of permissions is what stops it in a system keyspace.
    needs_permission: ClassVar[bool] = True

    def apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> Outcome:
        """The entries that make the change, and the client's answer. The catalog is left as it is."""
        self._check_keyspace()
        return self._apply(catalog, timestamp, ring)

    @abstractmethod
    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> Outcome: ...

    def _existing_keyspace(self, catalog: Catalog) -> Keyspace:
        if self.keyspace not in catalog.schema.keyspaces:
            raise InvalidRequest(f"Keyspace '{self.keyspace}' doesn't exist")
        return catalog.schema.keyspaces[self.keyspace]

    def _check_keyspace(self) -> None:
        name = self.keyspace
        if name in RESERVED_KEYSPACES:
            raise Unsupported(f"the system keyspace {name}")
        if name.lower() in SYSTEM_KEYSPACES:
            if self.needs_permission:
                raise Unauthorized(f"{name} keyspace is not user-modifiable.")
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


def is_plain_name(name: str) -> bool:
    return re.fullmatch(r"\w+", name, re.ASCII) is not None


def condition(parser: Parser, *words: str) -> bool:
    """Whether IF comes next, which these words must then follow."""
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
