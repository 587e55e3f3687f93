"""Checks the arguments of the public API against its annotations, before a call has any effect.

Decorate a function with `checked`, or derive a class from `Checked`. A rule beyond the type is a function in
`Annotated` that raises ValueError. The checks are stricter than Python's own idea of types: a bool is no
number, and text or bytes are no list.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, cached_property, partial, wraps
from inspect import Parameter, isfunction, signature
from operator import call
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

from ringlab.config.values import expected
from ringlab.util.text import suggestion
from ringlab.util.user_errors import UsageError

F = TypeVar("F", bound=Callable[..., Any])
_Fits = Callable[[Any], bool]
_Refusal = type[ValueError]

_WORDS: dict[object, str] = {
    NoneType: "None",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    bytes: "bytes",
    bytearray: "bytes",
    os.PathLike: "a path",
    Callable: "a function",
}


def between(least: int, most: int) -> Callable[[int], None]:
    def rule(number: int) -> None:
        if not least <= number <= most:
            raise ValueError(f"must be from {least:,} to {most:,}")

    return rule


def _names_a_file(path: str | os.PathLike[str]) -> None:
    if not isinstance(text := os.fspath(path), str) or not text or b"\0" in os.fsencode(text):
        raise ValueError(f"{text!r:.60} is no path")


_PASSES_ON = "passes_on"

FilePath = Annotated[str | os.PathLike[str], _names_a_file]
Timestamp = Annotated[int, between(1 - 2**63, 2**63 - 1)]  # Microseconds. The least bigint means "none".


def checked(function: F, refusal: _Refusal = UsageError) -> F:
    """Wraps a function so that it checks its arguments, and raises `refusal` for a wrong one."""
    parameters = _Parameters(function, refusal)

    @wraps(function)
    def checking(*args: Any, **keywords: Any) -> Any:
        if not parameters.fit(args, keywords):
            args, keywords = parameters.listed_or_refused(args, keywords)
        return function(*args, **keywords)

    return cast(F, checking)


def passes_on(function: F) -> F:
    """Marks a method that hands all of its arguments to a checked one, so that they are checked only once."""
    setattr(function, _PASSES_ON, True)
    return function


class Checked:
    """A base class that checks the arguments of each subclass's constructor and public methods.

    Subclasses that users write are left alone.
    """

    _refusal: ClassVar[_Refusal] = UsageError

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not cls.__module__.startswith("ringlab."):
            return
        for name, member in list(vars(cls).items()):
            if name.startswith("_") and name != "__init__":
                continue
            if isinstance(member, classmethod | staticmethod):
                setattr(cls, name, type(member)(checked(member.__func__, cls._refusal)))
            elif isfunction(member) and not hasattr(member, _PASSES_ON):
                setattr(cls, name, checked(member, cls._refusal))


def require(name: str, value: object, annotation: Any, refusal: _Refusal = UsageError) -> None:
    """Checks one value against an annotation, for a value that is not itself a function's argument."""
    try:
        if _test_of(annotation)(value):
            return
        problem = expected(_described(annotation), value, ()).problem
    except ValueError as error:
        raise refusal(f"{name}: {error}") from None
    if isinstance(value, list | tuple) and value:
        problem += f" that begins {value[:3]!r:.60}"
    raise refusal(f"{name}: {problem}")


class _Parameters:
    """Checks calls of one function. It reads the annotations at the first call, to keep imports quick."""

    def __init__(self, function: Callable[..., Any], refusal: _Refusal) -> None:
        self._function = function
        self._refusal = refusal

    def fit(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
        """The fast path: whether all arguments are right.

        It runs for every statement, so it builds nothing.
        """
        by_position, for_more, by_name, for_others = self._tests
        try:
            if not all(map(call, by_position, args)):
                return False
            if len(args) > len(by_position) and not all(map(for_more, args[len(by_position) :])):
                return False
            for name, value in keywords.items():
                if not by_name.get(name, for_others)(value):
                    return False
        except ValueError:
            return False
        return True

    def listed_or_refused(
        self, args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The slow path: raises the error for a wrong argument.

        A generator can be checked only by consuming it, so it is turned into a list, and the arguments are
        returned.
        """
        positional, more, named, others = self._names
        title = self._function.__qualname__.removesuffix(".__init__").rpartition(".")[2]
        if len(args) > len(positional) and not more:
            raise self._refusal(f"too many arguments for {title}; give its options as keywords")
        for name in keywords:
            if name not in named and not others:
                known = [each for each in named if each in self._hints]
                advice = suggestion(name, known) if known else "it takes none"
                raise self._refusal(f"{title} has no option {name!r:.60}; {advice}")
        names = [*positional, *[more] * len(args)]
        return (
            tuple(self._accepted(name, name, value) for name, value in zip(names, args, strict=False)),
            {
                name: self._accepted(name, name if name in named else others, keywords[name])
                for name in keywords
            },
        )

    def _accepted(self, name: str, parameter: str, value: object) -> object:
        annotation = self._hints.get(parameter, Any)
        if (
            isinstance(value, Iterable)
            and not isinstance(value, Collection)
            and not _test_of(annotation)(value)
        ):
            value = list(value)
        require(name, value, annotation, self._refusal)
        return value

    @cached_property
    def _hints(self) -> dict[str, Any]:
        hints = get_type_hints(self._function, include_extras=True)
        return {name: hint for name, hint in hints.items() if name != "return"}

    @cached_property
    def _names(self) -> tuple[list[str], str, list[str], str]:
        """The names of the positional parameters, `*args`, the keyword parameters and `**keywords`."""
        parameters = signature(self._function).parameters.values()

        def of(*kinds: object) -> list[str]:
            return [each.name for each in parameters if each.kind in kinds]

        return (
            of(Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD),
            "".join(of(Parameter.VAR_POSITIONAL)),
            of(Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY),
            "".join(of(Parameter.VAR_KEYWORD)),
        )

    @cached_property
    def _tests(self) -> tuple[list[_Fits], _Fits, dict[str, _Fits], _Fits]:
        def test(name: str) -> _Fits:
            return _test_of(self._hints.get(name, Any)) if name else lambda _: False

        positional, more, named, others = self._names
        return list(map(test, positional)), test(more), {name: test(name) for name in named}, test(others)


@cache
def _test_of(annotation: Any) -> _Fits:
    """Returns a test of whether a value has the type. The test raises ValueError if it breaks a rule."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if annotation in (Any, object):
        return lambda _: True
    if annotation in (int, float):
        numbers = (int, annotation)
        return lambda value: isinstance(value, numbers) and type(value) is not bool
    if origin is Annotated:
        fits, rule = _test_of(parts[0]), parts[1]

        def obeys(value: object) -> bool:
            if fitting := fits(value):
                rule(value)
            return fitting

        return obeys
    if origin in (Union, UnionType) and {*parts} <= {str, bytes, bool, NoneType}:
        return lambda value: isinstance(value, parts)
    if origin in (Union, UnionType):
        first, rest = _test_of(parts[0]), _test_of(Union[parts[1:]])  # noqa: UP007
        return lambda value: first(value) or rest(value)
    if origin is Literal:
        return lambda value: isinstance(value, str) and value in parts
    if origin and issubclass(origin, Mapping):
        key, item = map(_test_of, parts)
        return lambda value: (
            isinstance(value, origin) and all(map(key, value)) and all(map(item, value.values()))
        )
    if origin and issubclass(origin, Iterable):
        element = None if parts[0] in (Any, object) else _test_of(parts[0])
        usual = [kind for kind in (list, tuple) if issubclass(kind, origin)]
        return lambda value: (
            (type(value) in usual or _is_collection(value, origin))
            and (element is None or all(map(element, value)))
        )
    kind: type = origin or annotation
    return partial(type(kind).__instancecheck__, kind)  # This is `isinstance`, with no call in Python.


def _is_collection(value: object, kind: type) -> bool:
    is_text = isinstance(value, str | bytes | bytearray | memoryview)
    return isinstance(value, kind) and isinstance(value, Collection) and not is_text


def _described(annotation: Any) -> str:
    return " or ".join(dict.fromkeys(_words(annotation)))


def _words(annotation: Any) -> list[str]:
    """Returns a description of each alternative that an annotation allows."""
    origin, parts = get_origin(annotation), get_args(annotation)
    kind = origin or annotation
    if origin is Annotated:
        return _words(parts[0])
    if origin in (Union, UnionType):
        return [word for part in parts for word in _words(part)]
    if origin is Literal:
        return list(map(repr, parts))
    if kind in _WORDS:
        return [_WORDS[kind]]
    if origin and issubclass(origin, Iterable):
        container = "a mapping" if issubclass(origin, Mapping) else "a list"
        each = "" if parts[-1] in (Any, object) else f" (each value {_described(parts[-1])})"
        return [container + each]
    return [f"{'an' if kind.__name__[0] in 'AEIOU' else 'a'} {kind.__name__}"]
