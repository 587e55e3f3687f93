"""Put the same steps to both systems, and cut a difference down to a short script."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tests.oracles.referee.client import Client
from tests.oracles.referee.fuzz.differences import PROTOCOL_ERROR, Difference
from tests.oracles.referee.script import Step
from tests.oracles.referee.transcript import REPLICATION, Performer

STRETCH = 100  # The steps between two comparisons of the whole table.
EVERYTHING = Step(source=["SELECT * FROM t;"], statement="SELECT * FROM t")


class Contestant:
    def __init__(
        self, client: Client, keyspace: str, after_index: Callable[[Client, str], None] | None = None
    ) -> None:
        self._client = client
        self._performer = Performer(client)
        self._keyspace = keyspace
        self._after_index = after_index

    def begin(self) -> None:
        self.end()
        self._client.run(f"CREATE KEYSPACE {self._keyspace} WITH replication = {REPLICATION}")
        self._client.run(f"USE {self._keyspace}")

    def end(self) -> None:
        self._client.run(f"DROP KEYSPACE IF EXISTS {self._keyspace}")

    def answer(self, steps: list[Step]) -> list[list[str]]:
        answers = []
        for step in steps:
            answers.append(self._performer.perform(step))
            if any(PROTOCOL_ERROR in line for line in answers[-1]):  # The driver has closed the connection.
                self._client.reconnect()
                self._client.run(f"USE {self._keyspace}")
            if self._after_index and step.statement.startswith("CREATE INDEX"):
                self._after_index(self._client, self._keyspace)
        return answers


@dataclass(frozen=True)
class Finding:
    before: list[Step]  # The definitions and writes that led to it.
    difference: Difference

    @property
    def size(self) -> tuple[int, int]:
        """Lower for the finding that is likely to make the clearer script."""
        return len(self.difference.step.statement), len(self.before)

    def script(self) -> str:
        difference = self.difference
        lines = [f"-- {difference.kind}", *(line for step in self.before for line in step.source)]
        lines += [f"-- Cassandra: {line}" for line in difference.cassandra]
        lines += [f"-- ringlab:   {line}" for line in difference.ringlab]
        return "\n".join(lines + difference.step.source) + "\n"


class Contest:
    def __init__(self, cassandra: Contestant, ringlab: Contestant) -> None:
        self._contestants = cassandra, ringlab
        self.compared = 0
        self.refused = 0
        self.abandoned = 0

    def play(self, steps: list[Step]) -> Iterator[Finding]:
        """The differences in a round, up to where the two tables cease to hold the same."""
        self._both(Contestant.begin)
        for start in range(0, len(steps), STRETCH):
            stretch = [*steps[start : start + STRETCH], EVERYTHING]
            theirs, ours = self._both(Contestant.answer, stretch)
            diverged = theirs[-1] != ours[-1]
            for at, step in enumerate(stretch):
                self.compared += step is not EVERYTHING
                self.refused += any(line.lstrip().startswith("error 0x") for line in theirs[at])
                if theirs[at] == ours[at]:
                    continue
                difference = Difference(step, theirs[at], ours[at])
                yield Finding([each for each in steps[: start + at] if _changes(each)], difference)
                # A write that timed out may have been applied in part.
                one_sided = _changes(step) and any(map(difference.kind.count, ("accepts", "error 0x1100")))
                if one_sided or (diverged and (_changes(step) or not difference.tolerated)):
                    diverged = True
                    break
            if diverged:
                self.abandoned += 1
                return

    def shrink(self, finding: Finding, trials: int) -> Finding:
        """Leave out ever shorter runs of the earlier steps, while the same kind of difference remains."""
        needed = [
            step for step in finding.before if step.statement.startswith(("CREATE TYPE", "CREATE TABLE"))
        ]
        rest = finding.before[len(needed) :]
        indexes = [step for step in rest if step.statement.startswith("CREATE INDEX")]
        if found := self._retry(finding, needed) or (indexes and self._retry(finding, needed + indexes)):
            return found
        width, at = (len(rest) + 1) // 2, 0
        for _ in range(trials):
            if at >= len(rest):
                width, at = min(width, len(rest)) // 2, 0
            if not width:
                break
            fewer = rest[:at] + rest[at + width :]
            if found := self._retry(finding, needed + fewer):
                finding, rest = found, fewer
            else:
                at += width
        return finding

    def _retry(self, finding: Finding, before: list[Step]) -> Finding | None:
        self._both(Contestant.begin)
        step = finding.difference.step
        theirs, ours = self._both(Contestant.answer, [*before, step])
        difference = Difference(step, theirs[-1], ours[-1])
        same_kind = theirs[-1] != ours[-1] and difference.kind == finding.difference.kind
        return Finding(before, difference) if same_kind else None

    def _both(self, action: Callable, *arguments: object) -> list:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda contestant: action(contestant, *arguments), self._contestants))


def _changes(step: Step) -> bool:
    return not step.statement.startswith("SELECT")
