"""Reads a YAML file, and remembers the line of every key so that a mistake can be shown where it was made.

Scalars stay text, and whoever knows what a key means converts them. So a rack named `01` or `no` keeps its
name, and `1:30` is never taken for ninety. Only an empty value, `null` or `~` becomes None.
"""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import yaml

from ringlab.config.values import KeyPath, SpecError

MAX_BYTES = 1 << 20
MAX_VALUES = 50_000  # An alias counts as everything it stands for.
MAX_DEPTH = 20
_CHARACTERS_PER_VALUE = 100  # Long text counts as several, or aliases could repeat it without limit.

_NULLS = ("", "~", "null", "Null", "NULL")
# A word processor puts these for a quote, a hyphen or a space. YAML would take them as part of the value.
_TYPOGRAPHY = re.compile(
    r"^[\u2018-\u201f\xab\u2010-\u2015\u2212]|[\xa0\u2000-\u200b\u202f\u2060\u3000\ufeff]"
)


class YamlFile:
    """One YAML document. `value` holds it as dicts, lists, text and None. Any mistake raises SpecError."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[KeyPath, int] = {}
        self._anchors: dict[str, tuple[object, int]] = {}  # Each value, and how many values it holds.
        self._value_count = 0
        data = self._read()
        try:
            self._events: Iterator[yaml.Event] = yaml.parse(data, yaml.BaseLoader)
            self.value = self._document()
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            raise self._encoding_error(error, data) from None
        except SpecError:
            raise
        except (ValueError, OverflowError):  # PyYAML lets these out, for an escape past the end of Unicode.
            raise SpecError(
                "not valid YAML: a number or escape is out of range", location=str(path)
            ) from None

    def locate(self, error: SpecError) -> SpecError:
        """Returns the same error with this file's name and the line of its key."""
        if error.location:  # The mistake is in another file, which this one names.
            return error
        key = error.key
        while key not in self._lines:  # A key inside an alias has no line, so use its parent's.
            key = key[:-1]
        return self._error(error.problem, error.key, self._lines[key])

    def _read(self) -> bytes:
        try:
            with self._path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise SpecError(f"cannot be read: {error.strerror}", location=str(self._path)) from None
        if len(data) > MAX_BYTES:
            raise SpecError(f"larger than the limit of {MAX_BYTES >> 20} MiB", location=str(self._path))
        return data

    def _document(self) -> object:
        documents = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        value = self._value(next(self._events), ()) if next(documents, None) else None
        if value is None:
            raise SpecError("the file is empty", location=str(self._path))
        if second := next(documents, None):
            raise self._error("a second YAML document starts here; only one is allowed", (), _line(second))
        return value

    def _value(self, event: yaml.Event, key: KeyPath) -> object:
        assert isinstance(event, yaml.NodeEvent)
        line = self._lines.setdefault(key, _line(event))
        if len(key) > MAX_DEPTH:
            raise self._error(f"nested deeper than the limit of {MAX_DEPTH}", key[:1], line)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error("this alias has no finished anchor before it", key, line)
            value, size = self._anchors[event.anchor]
            self._count(size, line)
            return value

        count_before = self._value_count
        self._count(1, line)
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        if event.tag:
            raise self._error("YAML tags are not supported", key, line)
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else self._text(event, key)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*key, position)) for position, item in enumerate(self._children())]
        else:
            value = self._mapping(key)
        if event.anchor:
            self._anchors[event.anchor] = value, self._value_count - count_before
        return value

    def _mapping(self, parent: KeyPath) -> dict[str, object]:
        mapping: dict[str, object] = {}
        for event in self._children():
            line = _line(event)
            if not isinstance(event, yaml.ScalarEvent) or event.tag:
                raise self._error("a key must be a plain name", parent, line)
            key = (*parent, self._text(event, parent))
            if event.value == "<<":
                raise self._error("YAML merge keys are not supported", key, line)
            if event.value in mapping:
                raise self._error(f"given twice, first on line {self._lines[key]}", key, line)
            self._lines[key] = line
            mapping[event.value] = self._value(next(self._events), key)
        return mapping

    def _text(self, event: yaml.ScalarEvent, key: KeyPath) -> str:
        text: str = event.value
        self._count(len(text) // _CHARACTERS_PER_VALUE, _line(event))
        if not event.style and (found := _TYPOGRAPHY.search(text)):
            problem = (
                f"found {_named(found[0])}; retype it plainly, or put the whole value in straight quotes"
            )
            raise self._error(problem, key, _line(event))
        return text

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count(self, values: int, line: int) -> None:
        self._value_count += values
        if self._value_count > MAX_VALUES:
            raise self._error(f"more than the limit of {MAX_VALUES} values, with aliases expanded", (), line)

    def _encoding_error(self, error: yaml.reader.ReaderError, data: bytes) -> SpecError:
        if error.encoding != "unicode":
            problem = (
                f"not {error.encoding.upper()} text, at byte 0x{error.character:02X}; save the file as UTF-8"
            )
            return self._error(problem, (), data.count(b"\n", 0, error.position) + 1)
        if error.character == 0:
            problem = "found NUL bytes, as in UTF-32 or in UTF-16 without a byte order mark; save it as UTF-8"
        elif error.character == 0x1A:
            problem = "found Ctrl-Z, the end-of-file mark of DOS; delete it"
        else:
            problem = (
                f"character {error.position + 1} is U+{error.character:04X}, which YAML forbids; delete it"
            )
        return SpecError(problem, location=str(self._path))

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> SpecError:
        assert error.problem and error.problem_mark
        problem, mark = error.problem, error.problem_mark
        if "'\\t'" in problem:
            problem = "found a tab; use spaces"
        elif "\xa0" in (mark.buffer or "")[: mark.pointer]:
            problem += "; look for a no-break space (U+00A0) on or above this line"
        elif error.context and error.context_mark:
            problem += f" ({error.context} from line {error.context_mark.line + 1})"
        return self._error(f"not valid YAML: {problem}", (), mark.line + 1)

    def _error(self, problem: str, key: KeyPath, line: int) -> SpecError:
        return SpecError(problem, key, f"{self._path}:{line}")


def _named(character: str) -> str:
    return f"a typographic character, {unicodedata.name(character).lower()} (U+{ord(character):04X})"


def _line(event: yaml.Event) -> int:
    assert event.start_mark
    return int(event.start_mark.line) + 1
