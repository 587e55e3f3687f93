"""Parses the name of a type, and resolves it to a CqlType within a keyspace."""

from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from ringlab.cql.parse.parser import Parser, QualifiedName
from ringlab.model.errors import CqlSyntaxError, InvalidRequest, Unsupported
from ringlab.model.schema.tables import Keyspace
from ringlab.model.types import SCALARS, CqlType, ListOf, MapOf, SetOf, TupleOf, UserType, VectorOf
from ringlab.model.types.names import FUTURE_TYPES
from ringlab.model.types.numbers import parse_integer

# These limits are needed because a few short CREATE TYPE statements can define an enormous type.
MAX_DEPTH: Final = 50
MAX_WEIGHT: Final = 10_000

_ARITY: Final = {"list": 1, "set": 1, "map": 2}


class WrittenType(Struct, frozen=True):
    """A type as a statement spells it, before the names of user-defined types are looked up."""

    kind: str  # A scalar's name, or a composite's kind.
    parameters: tuple["WrittenType", ...] = ()
    frozen: bool = False
    dimension: int = 0
    name: QualifiedName | None = None  # Set only for a user-defined type.

    @property
    def multi_cell(self) -> bool:
        return not self.frozen and (self.kind in _ARITY or self.name is not None)

    def freeze(self) -> "WrittenType":
        if not self.multi_cell:
            return self
        return replace(self, parameters=tuple(each.freeze() for each in self.parameters), frozen=True)

    def qualified(self, keyspace: str) -> "WrittenType":
        parameters = tuple(each.qualified(keyspace) for each in self.parameters)
        return replace(
            self, parameters=parameters, name=self.name and QualifiedName(keyspace, self.name.name)
        )

    def __str__(self) -> str:
        text = ".".join(filter(None, self.name)) if self.name else self.kind
        if self.parameters:
            dimension = [self.dimension] if self.kind == "vector" else []
            text += f"<{', '.join(map(str, [*self.parameters, *dimension]))}>"
        return f"frozen<{text}>" if self.frozen else text


def parse_type(parser: Parser) -> WrittenType:
    word = parser.peek().key.lower()
    if word in SCALARS and parser.peek(1).key != ".":
        parser.advance()
        return WrittenType(SCALARS[word].name)
    if parser.peek().kind == "STRING":
        raise Unsupported("custom types")
    if word == "set" or (word in ("list", "map", "tuple", "vector", "frozen") and parser.peek(1).key == "<"):
        parser.expect(word.upper(), "<")
        with parser.nested():
            type = _parse_parameters(parser, word)
        parser.expect(">")
        return type
    return WrittenType(UserType.kind, name=parse_type_name(parser))


def _parse_parameters(parser: Parser, kind: str) -> WrittenType:
    if kind == "tuple":
        return WrittenType(
            kind, tuple(each.freeze() for each in parser.separated(lambda: parse_type(parser)))
        )
    first = parse_type(parser)
    if kind == "frozen":
        if first.kind in SCALARS:
            raise CqlSyntaxError(
                f"frozen<> is only allowed on collections, tuples, and user-defined types (got {first})"
            )
        return first.freeze()
    if _ARITY.get(kind) == 1:
        return WrittenType(kind, (first,))
    parser.expect(",")
    if kind == "map":
        return WrittenType(kind, (first, parse_type(parser)))
    if parser.peek().kind != "INTEGER" or (dimension := parse_integer(parser.peek().text, 32)) is None:
        raise parser.mismatch("INTEGER")
    parser.advance()
    return WrittenType(kind, (first,), dimension=dimension)


def parse_type_name(parser: Parser) -> QualifiedName:
    keyspace = None
    if parser.peek(1).key == ".":
        keyspace = parser.identifier()
        parser.expect(".")
    token = parser.peek()
    if token.key.lower() in SCALARS:
        raise parser.error()
    if token.kind == "WORD" and token.text in FUTURE_TYPES:
        raise CqlSyntaxError(f"Invalid (reserved) user type name {token.text}")
    return QualifiedName(keyspace, parser.identifier())


def resolve_type(written: WrittenType, keyspace: Keyspace) -> CqlType:
    if written.name:
        type = _user_type(written.name, keyspace)
        return type.frozen() if written.frozen else type
    if written.kind in SCALARS:
        return SCALARS[written.kind]
    _check_parameters(written)
    parameters = [resolve_type(each, keyspace) for each in written.parameters]
    return within_limits(_composite(written, parameters))


def within_limits(type: CqlType) -> CqlType:
    if type.depth > MAX_DEPTH:
        raise InvalidRequest(f"Type is nested too deeply: ringlab's limit is {MAX_DEPTH} levels")
    if type.type_count > MAX_WEIGHT:
        raise InvalidRequest(f"Type is too large: ringlab's limit is {MAX_WEIGHT} types within one")
    if isinstance(type, VectorOf) and len(type.marshal_class().encode()) >= 2**16:
        raise InvalidRequest("Type is too large: the native protocol cannot describe a vector of it")
    return type


def _composite(written: WrittenType, parameters: list[CqlType]) -> CqlType:
    match written.kind:
        case "list":
            return ListOf(*parameters, frozen=written.frozen)
        case "set":
            return SetOf(*parameters, frozen=written.frozen)
        case "map":
            return MapOf(*parameters, frozen=written.frozen)
        case "tuple":
            return TupleOf(*parameters)
    if written.dimension <= 0:
        raise InvalidRequest(f"vectors may only have positive dimensions; given {written.dimension}")
    return VectorOf(parameters[0], written.dimension)


def _user_type(name: QualifiedName, keyspace: Keyspace) -> UserType:
    if name.keyspace not in (None, keyspace.name):
        raise InvalidRequest(
            f"Statement on keyspace {keyspace.name} cannot refer to a user type in keyspace {name.keyspace}; "
            "user types can only be used in the keyspace they are defined in"
        )
    if name.name not in keyspace.types:
        raise InvalidRequest(f"Unknown type {keyspace.name}.{name.name}")
    return keyspace.types[name.name]


def _check_parameters(written: WrittenType) -> None:
    if written.kind == "tuple" and any(each.kind == "counter" for each in written.parameters):
        raise InvalidRequest("Counters are not allowed inside tuples")
    if written.kind not in _ARITY:
        return
    for each in reversed(written.parameters):
        if each.multi_cell:
            what = "UDTs" if each.name else "collections"
            raise InvalidRequest(f"Non-frozen {what} are not allowed inside collections: {written}")
        if each.kind == "counter":
            raise InvalidRequest(f"Counters are not allowed inside collections: {written}")
    if written.kind != "list" and written.parameters[0].kind == "duration":
        where = "inside sets" if written.kind == "set" else "as map keys"
        raise InvalidRequest(f"Durations are not allowed {where}: {written}")
