"""Per-key linearizability: could each operation have happened at one instant between its start and its end?

The search walks through time, keeping every state that the register could be in, with the operations in
flight that have already taken effect. An operation's place in the order is chosen only when it ends (Lowe's
just-in-time linearization). If no state survives an operation's end, that operation is the one to blame.
"""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from ringlab.lab.checks import conditions
from ringlab.lab.checks.conditions import needs
from ringlab.lab.checks.findings import Anomaly, Finding, in_order
from ringlab.lab.checks.missed_writes import RegisterReads, successful_reads
from ringlab.lab.history import History, Op
from ringlab.util.text import counted

# How many states the search may explore for one key: a fixed number, and more for each operation.
BUDGET, BUDGET_PER_OPERATION = 100_000, 50


class OutOfBudget(Exception):
    """The search explored as many states as it may, and has no answer."""


class _State(Struct, frozen=True):
    value: object
    done: frozenset[int]  # The ids of operations in flight that have taken effect.


@needs(conditions.something_to_order, "no key was both written and read")
def linearizability(history: History, budget: int | None = None) -> Finding:
    anomalies, undecided = [], 0
    for key, ops in history.by_key.items():
        try:
            culprit = first_violation(ops, budget)
        except OutOfBudget:
            undecided += 1
            continue
        if culprit and culprit.f == "write":
            anomalies.append(_wrongly_applied(culprit, ops))
        elif culprit:
            register = RegisterReads(ops)
            _, missed, _, seen = register.check(culprit)
            rival = missed[-1] if missed else _rival(register, ops, culprit, seen)
            if isinstance(culprit.value, list):  # A row mixed from two writes.
                seen, rival = map(register.writes.get, culprit.value)
            shown = "nothing" if culprit.value is None else culprit.value
            summary = f"no order of the operations on key {key} lets {culprit} return {shown}"
            anomalies.append(Anomaly(culprit, summary, rival, seen))
    keys = counted(len(history.by_key), "key")
    summary = f"violated on {len(anomalies):,} of {keys}" if anomalies else f"holds on {keys}"
    if undecided:
        gave_up = f"the search ran out of budget on {undecided:,} of {keys}"
        summary = f"{summary}; {gave_up}" if anomalies else gave_up
    return Finding(summary, in_order(anomalies), undecided > 0)


def first_violation(ops: list[Op], budget: int | None = None) -> Op | None:
    """Returns the first operation of one key that no order can account for, or None if there is an order."""
    readers = Counter(op.value for op in successful_reads(ops) if not isinstance(op.value, list))
    swaps = {op.value: op for op in ops if op.is_conditional and op.f == "write"}
    search = (_CasSearch if swaps else _Search)(
        BUDGET + BUDGET_PER_OPERATION * len(ops) if budget is None else budget, readers
    )
    for _, is_end, op in _moments(ops, _shown(readers, swaps)):
        if not is_end:
            search.begin(op)
        elif not search.end(op):
            return op
    return None


def _shown(readers: Counter[object], swaps: dict[object, Op]) -> set[object]:
    """The values that were certainly there: read, or expected by a compare-and-set that certainly applied."""
    shown: set[object] = set()
    clues = [*readers, *(op.expected for op in swaps.values() if op.status == "ok")]
    while clues:
        if (value := clues.pop()) not in shown:
            shown.add(value)
            clues += [swaps[value].expected] if value in swaps else []
    return shown


def _moments(ops: list[Op], shown: set[object]) -> list[tuple[float, bool, Op]]:
    """Returns the starts and ends of the operations in order of time, each as (time, is_end, operation).

    A write of unknown fate has no end. If no read shows it, it is left out, as it need never have happened.
    """
    moments = []
    for op in ops:
        if op.f == "inspect" or op.status == "failed":
            continue
        if op.status == "ok":
            moments += [(op.start, False, op), (op.end, True, op)]
        elif op.f != "read" and op.value in shown:
            moments.append((op.start, False, op))
    return sorted(moments, key=lambda moment: (moment[0], moment[1], moment[2].id))


class _Search:
    """Keeps every state that a register can be in, as its operations begin and end."""

    def __init__(self, budget: int, readers: Counter[object]) -> None:
        self._budget = budget
        self._readers = readers  # By value: how many reads of it have yet to begin.
        self._in_flight: dict[int, Op] = {}
        # Deletions of unknown fate are all alike, so a state only counts how many it has used.
        self._spare_deletes = 0
        self._states = {_State(None, frozenset()): 0}

    def begin(self, op: Op) -> None:
        if op.f == "read" and not isinstance(op.value, list):
            self._readers[op.value] -= 1
        if op.f == "delete" and op.status == "unknown":
            self._spare_deletes += 1
        else:
            self._in_flight[op.id] = op

    def end(self, op: Op) -> bool:
        """Keeps the states in which the operation has taken effect, and returns whether there are any."""
        survivors = self._fast_path(op) or self._explore(op)
        del self._in_flight[op.id]
        self._states = survivors
        if self._in_flight:
            self._retire_unknowns()
        return bool(survivors)

    def _fast_path(self, op: Op) -> dict[_State, int] | None:
        """Handles an operation that overlaps no other, as most do. Returns None if a search is needed."""
        if len(self._in_flight) > 1 or len(self._states) > 1 or self._spare_deletes or op.is_conditional:
            return None
        [(state, used)] = self._states.items()
        if state.done or (op.f == "read" and op.value != state.value):
            return None
        self._spend()
        return {_State(op.value, state.done): used}

    def _spend(self) -> None:
        self._budget -= 1
        if self._budget < 0:
            raise OutOfBudget

    def _explore(self, op: Op) -> dict[_State, int]:
        survivors: dict[_State, int] = {}
        visited: dict[_State, int] = {}
        frontier = list(self._states.items())
        while frontier:
            state, used = frontier.pop()
            state = self._with_reads(state)
            if visited.get(state, used + 1) <= used:
                continue
            visited[state] = used
            self._spend()
            if op.id in state.done:
                survivors[_State(state.value, state.done - {op.id})] = used
            else:
                frontier += self._moves(state, used)
        return survivors

    def _with_reads(self, state: _State) -> _State:
        """Lets each read of the current value take effect now. Delaying one could never help."""
        reads = [op.id for op in self._in_flight.values() if op.f == "read" and op.value == state.value]
        return _State(state.value, state.done.union(reads)) if reads else state

    def _moves(self, state: _State, used: int) -> list[tuple[_State, int]]:
        """Returns the states that one more write leads to. Two rules keep them few.

        A write of unknown fate is tried only when a read needs it. A write that no later read shows takes
        effect, with its reads, just before the next write, which hides it.
        """
        waiting = [op for op in self._in_flight.values() if op.id not in state.done]
        wanted = [op.value for op in waiting if op.f == "read"]
        spent = [op.value for op in waiting if op.f == "write" and not self._readers[op.value]]
        done = state.done.union(op.id for op in waiting if op.value in spent)
        moves = [
            (_State(op.value, done | {op.id}), used)
            for op in waiting
            if op.f != "read" and (op.status == "ok" or op.value in wanted)
        ]
        if None in wanted and used < self._spare_deletes:
            moves.append((_State(None, done), used + 1))
        return moves

    def _retire_unknowns(self) -> None:
        """Forgets each write of unknown fate that has taken effect in every state."""
        for op in [op for op in self._in_flight.values() if op.status == "unknown"]:
            if all(op.id in state.done for state in self._states):
                del self._in_flight[op.id]
                self._states = {
                    _State(state.value, state.done - {op.id}): used for state, used in self._states.items()
                }


class _CasSearch(_Search):
    """A search that tries every write: with compare-and-set, one can matter though no read shows it."""

    def _moves(self, state: _State, used: int) -> list[tuple[_State, int]]:
        moves = [
            (_State(op.value, state.done | {op.id}), used)
            for op in self._in_flight.values()
            if op.f != "read" and op.id not in state.done
            if not op.is_conditional or op.expected == state.value
        ]
        if state.value is not None and used < self._spare_deletes:
            moves.append((_State(None, state.done), used + 1))
        return moves


def _wrongly_applied(swap: Op, ops: list[Op]) -> Anomaly:
    others = [op for op in ops if op is not swap]
    _, missed, _, seen = RegisterReads(others).check(replace(swap, f="read", value=swap.expected))
    competitors = [
        op for op in others if op.f == "write" and op.status == "ok" and op.expected == swap.expected
    ]
    summary = f"no order of the operations on key {swap.key} lets {swap} apply"
    return Anomaly(swap, summary, next(iter(competitors or missed[-1:]), None), seen)


def _rival(register: RegisterReads, ops: list[Op], culprit: Op, seen: Op | None) -> Op | None:
    """The last other write that was acknowledged, or shown by a read, before this read ended."""
    if seen is None and culprit.value is not None:
        return None
    earlier = [op for op in ops if op.status == "ok" and op.end <= culprit.end and op.value != culprit.value]
    earlier.sort(key=lambda op: (op.precedes(culprit), op.start), reverse=True)
    return next(filter(None, (register.source(op)[0] if op.f == "read" else op for op in earlier)), None)
