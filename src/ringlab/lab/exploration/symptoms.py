"""Tells one way in which a program fails from another."""

import sysconfig
from dataclasses import dataclass
from pathlib import Path
from traceback import FrameSummary, extract_tb
from typing import Literal

from ringlab.model.errors import RequestError
from ringlab.util.user_errors import ClientTimeout, ConnectionLost

SymptomKind = Literal["broken assertion", "driver error", "error"]

_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parents[2]),
    "cassandra/",  # The driver's compiled modules have relative paths.
    "<frozen ",
)


@dataclass(frozen=True)
class Symptom:
    """How a run failed. Two runs fail in the same way if these values are equal."""

    kind: SymptomKind
    error: str  # The name of the exception's class.
    file: str  # The last place in the user's own code that the exception passed through.
    line: int

    @classmethod
    def of(cls, error: BaseException) -> "Symptom":
        error = first_of(error)
        frames = own_frames(error)
        file, line = (frames[-1].filename, frames[-1].lineno or 0) if frames else ("", 0)
        return cls(_kind(error), type(error).__name__, file, line)


def first_of(error: BaseException) -> BaseException:
    """Returns the error itself, or the first one in a group."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def own_frames(error: BaseException) -> list[FrameSummary]:
    """Returns the frames of the error's traceback that belong to no library."""
    return [frame for frame in extract_tb(error.__traceback__) if not frame.filename.startswith(_LIBRARIES)]


def is_assertion(error: BaseException) -> bool:
    """`pytest.fail` and `pytest.raises` raise `Failed`. It is matched by name, since pytest is optional."""
    is_pytests = type(error).__name__ == "Failed" and not isinstance(error, Exception)
    return is_pytests or isinstance(error, AssertionError)


def _kind(error: BaseException) -> SymptomKind:
    if is_assertion(error):
        return "broken assertion"
    is_drivers = any(each.__module__.partition(".")[0] == "cassandra" for each in type(error).__mro__)
    is_clients = isinstance(error, RequestError | ClientTimeout | ConnectionLost)
    return "driver error" if is_drivers or is_clients else "error"
