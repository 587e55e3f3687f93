"""Searches and watches a node's system.log."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from ringlab.ccm.errors import WaitTimeout, refuse

Found: TypeAlias = tuple[str, re.Match[str]]
Expression: TypeAlias = str | re.Pattern[str]

SYSTEM_LOG = "system.log"
_POLL_S = 0.02
_LEVEL = re.compile(r"\b(DEBUG|INFO|WARN|ERROR)\b")


class _Process(Protocol):
    def poll(self) -> int | None: ...


def polling(timeout: float, what: str) -> Iterator[None]:
    """Yields again and again, and raises WaitTimeout once the time is up."""
    deadline = time.monotonic() + timeout
    while True:
        yield
        if time.monotonic() > deadline:
            raise WaitTimeout(f"after {timeout} s, {what}")
        time.sleep(_POLL_S)


class LogReader(ABC):
    """The methods of a node that read its log. A mark is a position in that file."""

    name: str
    error_mark = 0

    @abstractmethod
    def get_path(self) -> str: ...

    @abstractmethod
    def address_and_port(self) -> str: ...

    def logfilename(self) -> str:
        return str(self._log(SYSTEM_LOG))

    def mark_log(self, filename: str = SYSTEM_LOG) -> int:
        return log.stat().st_size if (log := self._log(filename)).exists() else 0

    def grep_log(
        self, expr: Expression, filename: str = SYSTEM_LOG, from_mark: int | None = None
    ) -> list[Found]:
        lines, _ = self._lines(filename, from_mark or 0)
        return [(line, match) for line in lines if (match := re.search(expr, line))]

    def mark_log_for_errors(self, filename: str = SYSTEM_LOG) -> None:
        self.error_mark = self.mark_log(filename)

    def grep_log_for_errors(self, filename: str = SYSTEM_LOG) -> list[list[str]]:
        return self.grep_log_for_errors_from(filename, self.error_mark)

    def grep_log_for_errors_from(self, filename: str = SYSTEM_LOG, seek_start: int = 0) -> list[list[str]]:
        """Returns the lines of each error, and of each warning that is about an exception."""
        entries: list[list[str]] = []
        for line in self._lines(filename, seek_start)[0]:
            if _LEVEL.match(line) or not entries:
                entries.append([])
            entries[-1].append(line.rstrip("\n"))
        return [entry for entry in entries if re.match("ERROR|WARN.*([Ee]xception|AssertionError)", entry[0])]

    def watch_log_for(
        self,
        exprs: Expression | Sequence[Expression],
        from_mark: int | None = None,
        timeout: float = 600,
        process: _Process | None = None,
        verbose: bool = False,
        filename: str = SYSTEM_LOG,
    ) -> Any:
        """Waits for a line that matches, and returns it with its match. For a list, it returns a list."""
        if isinstance(exprs, str | re.Pattern):
            return self.watch_log_for([exprs], from_mark, timeout, process, verbose, filename)[0]
        missing, mark = [re.compile(each) for each in exprs], from_mark or 0
        found: list[Found] = []
        try:
            for _ in polling(timeout, f"{self._log(filename)} still lacks some lines"):
                has_ended = process is not None and process.poll() is not None
                lines, mark = self._lines(filename, mark)
                for line in lines:
                    matches = [match for pattern in missing if (match := pattern.search(line))]
                    found += [(line, match) for match in matches]
                    missing = [each for each in missing if all(each is not match.re for match in matches)]
                if not missing:
                    break
                if has_ended:
                    raise RuntimeError(f"{self.name} ended before it logged {missing[0].pattern!r}")
        except WaitTimeout as error:
            raise WaitTimeout(f"{error}. Missing: {[each.pattern for each in missing]}") from None
        return found

    def watch_log_for_alive(
        self,
        nodes: "LogReader | Sequence[LogReader]",
        from_mark: int | None = None,
        timeout: float = 120,
        filename: str = SYSTEM_LOG,
    ) -> None:
        self.watch_log_for(_marked(nodes, "UP"), from_mark, timeout, filename=filename)

    def watch_log_for_death(
        self,
        nodes: "LogReader | Sequence[LogReader]",
        from_mark: int | None = None,
        timeout: float = 600,
        filename: str = SYSTEM_LOG,
    ) -> None:
        self.watch_log_for(_marked(nodes, "DOWN"), from_mark, timeout, filename=filename)

    def wait_for_binary_interface(self, **kwargs: Any) -> None:
        self.watch_log_for("Starting listening for CQL clients", **kwargs)

    def _log(self, filename: str) -> Path:
        if filename != SYSTEM_LOG:
            refuse(f"{filename}; a node writes only {SYSTEM_LOG}")
        return Path(self.get_path(), "logs", filename)

    def _lines(self, filename: str, mark: int) -> tuple[list[str], int]:
        """Returns the whole lines after a mark, and the mark after them."""
        try:
            with self._log(filename).open("rb") as log:
                log.seek(mark)
                lines = log.read().splitlines(keepends=True)
        except FileNotFoundError:
            return [], mark
        if lines and not lines[-1].endswith(b"\n"):
            lines.pop()
        return [line.decode(errors="replace") for line in lines], mark + sum(map(len, lines))


def wait_for_any_log(
    nodes: Sequence[LogReader],
    pattern: Expression,
    timeout: float,
    filename: str = SYSTEM_LOG,
    marks: Mapping[Any, int] | None = None,
) -> LogReader:
    """Returns the first node that logs a line which matches."""
    return next(
        node
        for _ in polling(timeout, f"no node has logged {pattern!r}")
        for node in nodes
        if node.grep_log(pattern, filename, (marks or {}).get(node))
    )


def _marked(nodes: LogReader | Sequence[LogReader], state: str) -> list[str]:
    listed = [nodes] if isinstance(nodes, LogReader) else nodes
    return [re.escape(f"/{node.address_and_port()} is now {state}") for node in listed]
