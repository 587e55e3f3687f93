"""Which versions of Cassandra may be asked for. Whichever it is, ringlab answers as 5.0."""

import logging
import re

from ringlab.ccm.errors import ArgumentError
from ringlab.node.system_tables.system import RELEASE_VERSION

log = logging.getLogger(__name__)

_OLDEST, _NEWEST = (3, 11), (5, 0)  # ringlab reads the cassandra.yaml of these.


class CassandraVersion(str):
    """A version that compares by its numbers, with text or with any other kind of version."""

    @property
    def vstring(self) -> str:
        return str(self)

    @property
    def version(self) -> list[int]:
        return _numbers(self)

    def __lt__(self, other: object) -> bool:
        return self.version < _numbers(other)

    def __le__(self, other: object) -> bool:
        return self.version <= _numbers(other)

    def __gt__(self, other: object) -> bool:
        return self.version > _numbers(other)

    def __ge__(self, other: object) -> bool:
        return self.version >= _numbers(other)


ANSWERING = CassandraVersion(RELEASE_VERSION)


def check_version(asked: object) -> None:
    """Refuses a version that 5.0 cannot stand in for, and says so if it stands in for an older one."""
    match = re.fullmatch(r"(?:binary:|source:)?(\d{1,4})\.(\d{1,4})(?:[.-][\w.-]+)?", str(asked))
    if not match or not _OLDEST <= (series := (int(match[1]), int(match[2]))) <= _NEWEST:
        raise ArgumentError(
            f"ringlab answers as Cassandra 5.0, and stands in for 3.11 to 5.0, not for {asked}"
        )
    if series != _NEWEST:
        log.warning("Cassandra %s was asked for, but ringlab answers as %s.", asked, ANSWERING)


def _numbers(version: object) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(version).partition("-")[0])]
