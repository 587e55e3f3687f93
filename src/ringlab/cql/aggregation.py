"""Groups of rows as partial states: replicas fold runs of rows, and the coordinator merges and finishes."""

from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

from ringlab.cql.folds import First, Fold, State, fold_for
from ringlab.cql.plans import Binding
from ringlab.cql.selection import KeyedRow, Selection, Selector
from ringlab.cql.syntax import Call, Expression
from ringlab.model.cells import Row
from ringlab.model.results import Values

__all__ = ["Aggregation", "DistinctAggregation", "State"]


class Aggregation:
    """A state is a list with a slot for each aggregate, and for each plain column among them."""

    def __init__(
        self,
        selection: Selection,
        partition_columns: int,
        clustering_columns: int,
        post_order: Callable[[Row], bytes] | None,
    ) -> None:
        # How many leading columns of each part of the primary key identify a group.
        self.partition_columns = partition_columns
        self.clustering_columns = clustering_columns
        self._selection = selection
        self._inputs: list[Selector[KeyedRow]] = []
        self._folds: list[Fold] = []
        self._outputs = selection.compile_all(self._slot)
        if post_order:
            self._add(lambda source, _: post_order(source[1]), First())

    def group_of(
        self, key: bytes, row: Row, binding: Binding
    ) -> tuple[bytes, tuple[bytes, ...], bytes | None]:
        """What tells groups apart within partitions: the key, clustering values, and GROUP BY's function."""
        if (function := self._selection.group_function) is None:
            return key, row.clustering[: self.clustering_columns], None
        return key, row.clustering[: self.clustering_columns - 1], function((key, row), binding)

    def fold(self, rows: list[KeyedRow], binding: Binding) -> State:
        """The state of a run of one group's rows: at least one, in order."""
        read: dict[Selector[KeyedRow], Values] = {}
        state = []
        for select, fold in zip(self._inputs, self._folds, strict=True):
            if isinstance(fold, First):
                state.append(select(rows[0], binding))
                continue
            if select not in read:
                read[select] = [select(row, binding) for row in rows]
            state.append(fold.start(read[select]))
        return state

    def merge(self, earlier: State, later: State) -> State:
        """The state of two adjacent runs. It may reuse `earlier`, which must not be used again."""
        return [fold.merge(a, b) for fold, a, b in zip(self._folds, earlier, later, strict=True)]

    def finish(self, state: State | None, binding: Binding) -> Values:
        """A group's row of the result. With no state, the row that an aggregate of no rows returns."""
        if state is None:
            state = [fold.start([]) for fold in self._folds]
        finished = [fold.finish(slot) for fold, slot in zip(self._folds, state, strict=True)]
        return [output(finished, binding) for output in self._outputs]

    def post_order(self, state: State) -> bytes:
        """Where the plan has a `post_order`, its value for the group's first row."""
        key: bytes = state[-1]
        return key

    def _slot(self, expression: Expression) -> Selector[Values]:
        selection = self._selection
        if not isinstance(expression, Call):
            return self._add(selection.of_row(expression), First())
        function = selection.function(expression)
        fold = fold_for(function.name, function.result)
        if not function.parameters:
            return self._add(lambda source, _: source[0], fold)  # Rows are counted by their keys, never null.
        return self._add(
            selection.compile(expression.arguments[0], function.parameters[0], selection.of_row), fold
        )

    def _add(self, select: Selector[KeyedRow], fold: Fold) -> Selector[Values]:
        slot = len(self._folds)
        self._inputs.append(select)
        self._folds.append(fold)
        return lambda finished, _: finished[slot]


class DistinctAggregation(Aggregation):
    """With DISTINCT a partition counts once, though its rows may come in several runs.

    So a state keeps its first partition apart from the rest, to be dropped if the run before ended in it.
    It is [first key, last key, the first partition's slots, the other partitions' slots or None].
    """

    def fold(self, rows: list[KeyedRow], binding: Binding) -> State:
        first, *rest = (next(partition) for _, partition in groupby(rows, key=itemgetter(0)))
        return [
            first[0],
            rows[-1][0],
            super().fold([first], binding),
            super().fold(rest, binding) if rest else None,
        ]

    def merge(self, earlier: State, later: State) -> State:
        rest = earlier[3] if earlier[1] == later[0] else self._join(earlier[3], later[2])
        return [earlier[0], later[1], earlier[2], self._join(rest, later[3])]

    def finish(self, state: State | None, binding: Binding) -> Values:
        return super().finish(state and self._join(state[2], state[3]), binding)

    def post_order(self, state: State) -> bytes:
        return super().post_order(state[2])

    def _join(self, earlier: State | None, later: State | None) -> State | None:
        return super().merge(earlier, later) if earlier and later else earlier or later
