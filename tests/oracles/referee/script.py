"""Behaviour scripts: CQL statements, with directives in the comments above them."""

from dataclasses import dataclass, field
from pathlib import Path

from cassandra import ConsistencyLevel

# Both sides run the scripts with these settings, which turn on what Cassandra ships turned off.
SETTINGS = {
    "auto_snapshot": False,
    "sasi_indexes_enabled": True,
    "drop_compact_storage_enabled": True,
    "materialized_views_enabled": True,
    "dynamic_data_masking_enabled": True,
}
# A script that has `@login` needs these too. Without caches, each change takes effect at once.
ROLE_SETTINGS = {
    "authenticator": "PasswordAuthenticator",
    "authorizer": "CassandraAuthorizer",
    **{f"{cache}_validity": "0ms" for cache in ("roles", "permissions", "credentials")},
}
SUPERUSER = "cassandra", "cassandra"
FOLDER = Path(__file__).parent.parent / "behaviour"


class ScriptError(Exception):
    """A script is missing or malformed."""


@dataclass
class Step:
    """One statement, and how to run and show it."""

    source: list[str] = field(default_factory=list)  # As written, with the comments above it.
    statement: str = ""
    consistency: int = ConsistencyLevel.ONE
    serial_consistency: int | None = None
    queue: bool = False
    batch: str | None = None
    page_size: int = 5000
    prepare: bool = False
    bindings: list[str] = field(default_factory=list)
    masked_columns: list[str] = field(default_factory=list)
    rounded_columns: list[str] = field(default_factory=list)
    hidden_patterns: list[str] = field(default_factory=list)
    error_detail: str | None = None
    quiet: bool = False
    reconnect: bool = False
    login: tuple[str, ...] = ()
    wait_s: int = 0

    def direct(self, directive: str) -> None:
        name, _, argument = directive.partition(" ")
        match name:
            case "batch" if argument in ("LOGGED", "UNLOGGED", "COUNTER"):
                self.queue = True
                self.batch = argument
            case "bind":
                self.prepare = True
                self.bindings.append(argument)
            case "consistency" if argument in ConsistencyLevel.name_to_value:
                self.consistency = ConsistencyLevel.name_to_value[argument]
            case "error" if argument in ("code", "message"):
                self.error_detail = argument
            case "hide":
                self.hidden_patterns.append(argument)
            case "login" if len(argument.split()) == 2:
                self.login = tuple(argument.split())
            case "mask":
                self.masked_columns.append(argument)
            case "page" if argument.isdecimal():
                self.page_size = int(argument)
            case "prepare":
                self.prepare = True
            case "queue":
                self.queue = True
            case "quiet":
                self.quiet = True
            case "reconnect":
                self.reconnect = True
            case "round":
                self.rounded_columns.append(argument)
            case "serial" if argument in ConsistencyLevel.name_to_value:
                self.serial_consistency = ConsistencyLevel.name_to_value[argument]
            case "wait" if argument.isdecimal():
                self.wait_s = int(argument)
            case _:
                raise ScriptError(f"unknown directive or argument: @{directive}")


@dataclass(frozen=True)
class Script:
    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def keyspace(self) -> str:
        return f"ref_{self.name}"

    @property
    def recording(self) -> Path:
        return self.path.with_suffix(".out")

    @property
    def logs_in(self) -> bool:
        return "\n-- @login " in self.path.read_text(encoding="utf-8")

    @property
    def settings(self) -> dict[str, object]:
        return SETTINGS | (ROLE_SETTINGS if self.logs_in else {})

    def steps(self) -> list[Step]:
        return parse_steps(self.path.read_text(encoding="utf-8"), self.path.name)


def parse_steps(text: str, name: str) -> list[Step]:
    steps, step, lines = [], Step(), []
    for line in text.splitlines():
        step.source.append(line)
        if not lines and line.startswith("-- @"):
            step.direct(line.removeprefix("-- @"))
        elif lines or (line and not line.startswith("--")):
            lines.append(line)
            if line.endswith(";"):
                step.statement = "\n".join(lines).removesuffix(";")
                steps.append(step)
                step, lines = Step(), []
    if any(step.source):
        raise ScriptError(f"{name} does not end with a statement and its semicolon")
    return steps


def find_scripts(*names: str) -> list[Script]:
    """The scripts with these names, or all of them."""
    scripts = {path.stem: Script(path) for path in sorted(FOLDER.glob("*.cql"))}
    if unknown := [name for name in names if name not in scripts]:
        raise ScriptError(f"no script named {', '.join(unknown)}; there are {', '.join(scripts)}")
    return [scripts[name] for name in names or scripts]


def by_settings(scripts: list[Script]) -> list[list[Script]]:
    """Groups the scripts that can share a cluster."""
    groups = ([script for script in scripts if script.logs_in == logs_in] for logs_in in (False, True))
    return [group for group in groups if group]
