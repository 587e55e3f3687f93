"""What a scenario did and saw, and the file that keeps what it saw on Cassandra."""

import ast
import dataclasses
import difflib
import hashlib
import inspect
import re
from collections.abc import Mapping
from contextlib import contextmanager
from enum import Enum
from pathlib import Path

import pytest
from cassandra.util import SortedSet

from ringlab.cluster.commands.faults.healing import ActiveFault
from ringlab.model.errors import BadCredentials, RequestError
from ringlab.util.user_errors import ClientTimeout, ClusterError, ConnectionLost

RECORDED = Path(__file__).parents[1] / "recorded"
_TIMESTAMP = re.compile(r"\b\d{16}\b")
_ERROR_FIELDS = [
    "consistency",
    "required",
    "alive",
    "received",
    "block_for",
    "failures",
    "write_type",
    "data_present",
]
_LONGEST = 300


def observed(view=lambda result: result):
    """Marks a method of the Cassandra world whose result is recorded: as much of it as `view` returns."""

    def mark(method):
        method.view = view
        return method

    return mark


def spell(value):
    """The same text for a value from any world."""
    match value:
        case ActiveFault():
            return "<fault>"
        case Enum():
            return value.name
        case Mapping():
            return "{" + ", ".join(f"{spell(key)}: {spell(each)}" for key, each in value.items()) + "}"
        case set() | frozenset() | SortedSet():
            return "{" + ", ".join(sorted(map(spell, value))) + "}"
        case tuple():
            return "(" + ", ".join(map(spell, value)) + ")"
        case list():
            return "[" + ", ".join(map(spell, value)) + "]"
        case _ if dataclasses.is_dataclass(value):
            return spell(vars(value))
        case _ if callable(value):
            return "<function>"
    return _TIMESTAMP.sub("<timestamp>", repr(value))


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class Transcript:
    """One line for each step, and an indented one for its outcome."""

    def __init__(self):
        self._lines = []

    def __str__(self):
        return "".join(f"{line}\n" for line in self._lines)

    def step(self, name, arguments, options):
        given = [*map(spell, arguments), *(f"{key}={spell(value)}" for key, value in options.items())]
        self._add(f"{name}({', '.join(given)})")

    def outcome(self, value):
        if value is not None:
            self._add(f"  {spell(value)}")

    @contextmanager
    def noting_errors(self):
        """An error's words are left out, since ringlab has its own."""
        try:
            yield
        except RequestError as error:
            kind = BadCredentials if isinstance(error, BadCredentials) else type(error)
            fields = [
                f"{name}={spell(getattr(error, name))}" for name in _ERROR_FIELDS if hasattr(error, name)
            ]
            if reasons := getattr(error, "reasons", None):
                fields.append(f"reasons={sorted(reasons.values())}")
            self._add(" ".join([f"  {kind.__name__}", *fields]))
            raise
        except ClusterError as error:
            is_clients = isinstance(error, ClientTimeout | ConnectionLost)
            self._add(f"  {type(error).__name__ if is_clients else 'refused'}")
            raise

    def _add(self, line):
        self._lines.append(line if len(line) <= _LONGEST else f"{line[:_LONGEST]}... {_digest(line)}")


class Record:
    """A scenario's file: a digest of its function, the cluster that it needs, and Cassandra's transcript."""

    def __init__(self, item):
        self._function = item.function
        ids = item.callspec.id.split("-")
        ids.remove(item.callspec.params["world"])
        self.name = re.sub(r"[^\w.-]+", "_", "-".join([item.originalname.removeprefix("test_"), *ids]))
        self.path = RECORDED / item.path.stem.removeprefix("test_") / f"{self.name}.txt"

    def is_current(self):
        return self._parts()[0] == self._script_line()

    def cluster(self):
        return self._parts()[1]

    def write(self, transcript, cluster):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(f"{self._script_line()}\n# cluster {cluster}\n{transcript}", encoding="utf-8")

    def check(self, transcript):
        if not self.is_current():
            state = "stale" if self.path.exists() else "missing"
            pytest.fail(
                f"Cassandra's record is {state}; run this scenario with --on cassandra", pytrace=False
            )
        theirs, ours = self._parts()[2].splitlines(), str(transcript).splitlines()
        if differences := list(difflib.unified_diff(theirs, ours, "Cassandra", "ringlab", lineterm="")):
            pytest.fail("\n".join([f"ringlab differs from {self.path}", *differences]), pytrace=False)

    def _parts(self):
        return self.path.read_text(encoding="utf-8").split("\n", 2) if self.path.exists() else ["", "", ""]

    def _script_line(self):
        """Layout, comments, the docstring and marks may change without making the record stale."""
        [function] = ast.parse(inspect.getsource(self._function)).body
        body = function.body[1:] if ast.get_docstring(function) else function.body
        # Versions of Python differ in the quotes and parentheses that they write.
        return "# script " + _digest(re.sub(r"""[\s'"\\()]""", "", "".join(map(ast.unparse, body))))
