"""The `name = value` pairs of a WITH clause."""

from collections.abc import Container, Iterator

from ringlab.cql.parse.parser import Parser
from ringlab.model.errors import CqlSyntaxError
from ringlab.model.types.numbers import parse_double, parse_integer


class Properties:
    """The pairs of one WITH clause, kept as text until the statement asks for each with its type."""

    def __init__(self) -> None:
        self._values: dict[str, str | dict[str, str]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    @staticmethod
    def parse_all(parser: Parser) -> "Properties":
        properties = Properties()
        parser.separated(lambda: properties.parse_one(parser), "AND")
        return properties

    def parse_one(self, parser: Parser) -> None:
        if parser.at_identifier() and parser.peek(1).key != "=":
            raise parser.error(ahead=1)
        if parser.at_identifier() and parser.at_identifier(2) and parser.peek(2).key != "DEFAULT":
            raise parser.error(ahead=2)
        name = parser.identifier()
        parser.expect("=")
        value: str | dict[str, str]
        if parser.accept("{"):
            value = parse_entries(parser)
            parser.expect("}")
        else:
            value = parser.advance().text if parser.at("DEFAULT") else parser.constant().text
        if name in self._values:
            raise CqlSyntaxError(f"Multiple definitions for property '{name}'")
        self._values[name] = value

    def discard(self, name: str) -> None:
        self._values.pop(name, None)

    def allow_only(self, names: Container[str]) -> None:
        for name in self._values:
            if name not in names:
                raise CqlSyntaxError(f"Unknown property '{name}'")

    def text(self, name: str) -> str:
        value = self._values[name]
        if not isinstance(value, str):
            raise CqlSyntaxError(f"Invalid value for property '{name}'. It should be a string")
        return value

    def map(self, name: str) -> dict[str, str]:
        value = self._values[name]
        if not isinstance(value, dict):
            raise CqlSyntaxError(f"Invalid value for property '{name}'. It should be a map.")
        return dict(value)

    def boolean(self, name: str) -> bool:
        text = self.text(name)
        if text.lower() not in ("1", "true", "yes", "0", "false", "no"):
            raise CqlSyntaxError(
                f"Invalid boolean value {text} for '{name}'. Positive values can be '1', 'true' or 'yes'. "
                "Negative values can be '0', 'false' or 'no'."
            )
        return text.lower() in ("1", "true", "yes")

    def integer(self, name: str) -> int:
        number = parse_integer(self.text(name), 32)
        if number is None:
            raise CqlSyntaxError(f"Invalid integer value {self.text(name)} for '{name}'")
        return number

    def double(self, name: str) -> float:
        number = parse_double(self.text(name))
        if number is None:
            raise CqlSyntaxError(f"Invalid double value {self.text(name)} for '{name}'")
        return number


def parse_entries(parser: Parser) -> dict[str, str]:
    entries: dict[str, str] = {}
    for key, value in [] if parser.at("}") else parser.separated(lambda: _parse_entry(parser)):
        if key in entries:
            raise CqlSyntaxError(f"Multiple definition for property {key}")
        entries[key] = value
    return entries


def _parse_entry(parser: Parser) -> tuple[str, str]:
    key = parser.constant()
    parser.expect(":")
    if parser.at("NULL"):
        raise CqlSyntaxError(f"Invalid property value: NULL for property: {key}")
    if parser.at("?"):
        raise CqlSyntaxError(
            f"Invalid property value: ? for property: {key} (bind variables are not supported in DDL queries)"
        )
    if parser.at_identifier():
        raise parser.error(ahead=1)  # A name could only begin a function call.
    return key.text, parser.constant().text
