"""Reads threads' stacks: to tell whose code made a call, and to show where each thread stands."""

import sys
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any

_STANDARD = sys.stdlib_module_names
LIBRARIES = _STANDARD | {"cassandra", "ringlab", "_pytest", "pluggy"}
# What these do depends on the log level, on earlier imports or on how tests are run. It must not steer a run.
INCIDENTAL = frozenset(
    {"logging", "coverage", "importlib", "_frozen_importlib", "_frozen_importlib_external"}
)
_ENTRY = "_call_program"  # The function from which the scheduler calls each thread's code.

Place = tuple[str, int]  # A file and a line.


class _Packages(dict[str | None, str]):
    """The package of each module, by the module's name. Every use of a lock asks, so it is kept."""

    def __missing__(self, module: str | None) -> str:
        package = self[module] = (module or "").partition(".")[0]
        return package


PACKAGES = _Packages()


def package_of(frame: FrameType) -> str:
    return PACKAGES[frame.f_globals.get("__name__")]


def is_users(package: str) -> bool:
    return package not in LIBRARIES


def frames(frame: FrameType | None) -> Iterator[FrameType]:
    """Yields a frame and its callers, as far as the start of the program's thread."""
    while frame and frame.f_code.co_name != _ENTRY:
        yield frame
        frame = frame.f_back


def users_lines(frame: FrameType | None) -> list[Place]:
    """The lines of the user's own code that led to this frame, innermost first."""
    lines = []
    while frame and (code := frame.f_code).co_name != _ENTRY:
        if PACKAGES[frame.f_globals.get("__name__")] not in LIBRARIES:
            lines.append((code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return lines


def is_incidental(frame: FrameType) -> bool:
    return any(package_of(each) in INCIDENTAL for each in frames(frame))


def is_called_by_debugger(frame: FrameType) -> bool:
    """Whether the call comes from pydevd, the debugger of VS Code and PyCharm, which waits in our threads."""
    for each in frames(frame):
        if package_of(each) not in _STANDARD and each.f_globals.get("__package__") != __package__:
            return "pydev" in package_of(each)
    return False


def is_at_breakpoint(ident: int) -> bool:
    packages = map(package_of, frames(sys._current_frames().get(ident)))
    return any(package == "bdb" or "pydev" in package for package in packages)


def raise_at_next_line(error: type[BaseException]) -> None:
    """Raises the error when this thread next begins a line of the user's code."""

    def trace(frame: FrameType, event: str, argument: object) -> None:
        if event == "line":
            raise error

    for each in frames(sys._getframe()):
        if is_users(package_of(each)):
            each.f_trace = trace
    sys.settrace(lambda *_: None)


def awaits_of(coroutine: Any) -> str:
    """Formats the chain of `await`s at which a coroutine stands."""
    shown = []
    while frame := getattr(coroutine, "cr_frame", None):
        shown.append((frame, frame.f_lineno))
        coroutine = coroutine.cr_await
    return "".join(traceback.StackSummary.extract(iter(shown)).format())


def stack_of(ident: int) -> str:
    """Formats a thread's stack, without the frames of this package or of the nodes that it is running."""
    shown = []
    for frame in reversed([*frames(sys._current_frames().get(ident))]):
        module = frame.f_globals.get("__name__") or ""
        if module == "ringlab.patching.scheduler":
            break
        if not module.startswith("ringlab.patching"):
            shown.append((frame, frame.f_lineno))
    return "".join(traceback.StackSummary.extract(iter(shown)).format())
