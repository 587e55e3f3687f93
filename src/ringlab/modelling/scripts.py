"""Finds the statements in users' CQL: scripts, migrations, and what cqlsh printed."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Final, NamedTuple

from ringlab.cluster.real.init_scripts import find_scripts
from ringlab.cql.parse.script import statements
from ringlab.model.errors import RequestError
from ringlab.util.text import clipped, decoded, printable
from ringlab.util.user_errors import UsageError

MAX_SCRIPT_BYTES: Final = 16 << 20

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_PROMPT = re.compile(r"^(?:[^\s@]+@)?cqlsh(?::[^\s>]+)?> ?", re.MULTILINE)
_CONTINUATION = re.compile(r"^ +\.\.\. ?", re.MULTILINE)
# cqlsh's own commands end with their line, and need no semicolon.
CQLSH_COMMANDS: Final = (
    *("CAPTURE", "CLEAR", "CONSISTENCY", "DESC", "DESCRIBE", "EXIT", "EXPAND"),
    *("PAGING", "QUIT", "SERIAL", "SHOW", "SOURCE", "TRACING"),
)
_COMMANDS = "|".join(CQLSH_COMMANDS)
_COMMAND = rf"(?:{_COMMANDS})\b(?:(?!--|//|/\*)[^;\n])*"
_PRINTED = r"""(?P<printed>
      Warnings[ ]?:\n(?:[^\n]+\n)*
    | (?:Connected[ ]to[ ]|\[cqlsh[ ]|Use[ ]HELP[ ]for|Warning[ ]?:|Recommendation:|Password:|[$][ ])[^\n]*
    | (?:Current[ ])?(?:serial[ ])?consistency[ ]level[ ][^\n]*"""
_IN_SCRIPT = re.compile(f"{_PRINTED}) | {_COMMAND}", re.IGNORECASE | re.VERBOSE)
# In a saved session, any line that begins no statement is something that cqlsh printed.
_VERBS: Final = "ALTER|BEGIN|CREATE|DELETE|DROP|INSERT|SELECT|TRUNCATE|UPDATE|USE"
_IN_SESSION = re.compile(
    rf"{_PRINTED} | (?!(?:{_VERBS}|{_COMMANDS})\b)[^\n]+) | {_COMMAND}", re.IGNORECASE | re.VERBOSE
)
# DESCRIBE puts a table with COMPACT STORAGE inside a comment.
_OMITTED_TABLE = re.compile(
    r"^Warning: Table \S+ omitted because.*\n(?:.*\n){1,4}?(?P<cql>CREATE TABLE (?:.*\n)+?)\*/", re.MULTILINE
)
_DOWN_FILE = re.compile(r"U[0-9][0-9._]*__.*|(.*\.)?(down|undo|rollback)\.cql", re.IGNORECASE)
_MAYBE_DOWN_FILE = re.compile(r"(.*)([_-])(?:down|undo|rollback)\.cql")
_DOWN_SECTION = re.compile(r"^--\s*(\+(goose|migrate) down\b|migrate:down|down:\s*$)", re.I | re.MULTILINE)
_VERSION = re.compile(r"V?([0-9]+(?:[._][0-9]+)*)__", re.IGNORECASE)
_POSITION = re.compile(r"line ([0-9]+):-?[0-9]+ ")


class ScriptStatement(NamedTuple):
    """One statement, or one command of cqlsh, and where it was written."""

    text: str
    origin: str
    line: int
    commented_out: bool = False  # DESCRIBE gave it only for reference.

    @property
    def place(self) -> str:
        return f"{self.origin}:{self.line}"

    @property
    def verb(self) -> str:
        return found[0].upper() if (found := re.match(r"\w+", self.text)) else ""

    def mistake(self, problem: RequestError | str) -> UsageError:
        """Returns an error that names the file and line. A syntax error has its own line in the statement."""
        message, line = str(problem), self.line
        if found := _POSITION.match(message):
            message = message[found.end() :]
            line += int(found[1]) - 1 if int(found[1]) else self.text.rstrip().count("\n")
        return UsageError(printable(f"{self.origin}:{line}: {clipped(message, 400)}"))


def read_scripts(path: Path, notes: list[str]) -> Iterator[ScriptStatement]:
    """Reads a file, or a folder of migrations without their ways back. `-` is the standard input.

    The files that are left out are named in `notes`.
    """
    if str(path) == "-":
        yield from split(read_text(path), "stdin")
        return
    files = find_scripts([path])
    if path.is_dir():
        names = {file.name.lower() for file in files}
        ways_back = [file for file in files if _is_way_back(file.name, names)]
        files = sorted(
            (file for file in files if file not in ways_back and file.name[0] != "."), key=_version
        )
        others = sorted(file for file in path.iterdir() if file.suffix.lower() == ".sql")
        for reason, found in ("as ways back", ways_back), ("as they do not end in .cql", others):
            if found:
                notes.append(
                    f"Left out of {path}, {reason}: {clipped(', '.join(file.name for file in found))}."
                )
    for file in files:
        yield from split(_DOWN_SECTION.split(read_text(file), maxsplit=1)[0], str(file))


def _is_way_back(name: str, names: set[str]) -> bool:
    """`2_thumbs_down.cql` is one only beside `2_thumbs_up.cql`, and `V2__thumbs_down.cql` never is."""
    if _DOWN_FILE.fullmatch(name):
        return True
    found = _MAYBE_DOWN_FILE.fullmatch(name.lower())
    return bool(
        found and not _VERSION.match(name) and names & {f"{found[1]}{found[2]}up.cql", f"{found[1]}.cql"}
    )


def read_text(path: Path) -> str:
    if str(path) == "-":
        data = sys.stdin.buffer.read(MAX_SCRIPT_BYTES + 1)
    else:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_SCRIPT_BYTES + 1)
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_SCRIPT_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_SCRIPT_BYTES >> 20} MiB")
    return decoded(data)


def split(text: str, origin: str) -> Iterator[ScriptStatement]:
    text = text.encode(errors="backslashreplace").decode()  # An argument may hold bytes that are no text.
    text = _COLOUR.sub("", re.sub(r"\r+\n?", "\n", text))
    text, prompts = _PROMPT.subn("", text)
    if prompts:
        text = _CONTINUATION.sub("", text)
    lines = _IN_SESSION if prompts else _IN_SCRIPT
    found = [
        (start, cql, False)
        for start, cql in statements(text, unterminated=lines)
        if not ((match := lines.match(cql)) and match["printed"])
    ]
    found += [(each.start("cql"), each["cql"], True) for each in _OMITTED_TABLE.finditer(text)]
    line, counted_to = 1, 0
    for start, cql, commented_out in sorted(found):
        line, counted_to = line + text.count("\n", counted_to, start), start
        yield ScriptStatement(cql, origin, line, commented_out)


def _version(file: Path) -> tuple[bool, list[int]]:
    """Puts V1__ before V1_1__, as Flyway does. Files with no such version keep their order, and come last."""
    found = _VERSION.match(file.name)
    return not found, [int(number) for number in re.split("[._]", found[1])] if found else []
