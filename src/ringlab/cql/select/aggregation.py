"""Computes aggregates in parts, so that replicas can do most of the work.

A *run* is some consecutive rows of one group. A replica *folds* each run into a state, such as a sum and a
count. The coordinator *merges* the states of a group's runs, and *finishes* them into a row of the result.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import groupby, repeat
from operator import itemgetter
from typing import cast

from ringlab.cql.functions.aggregates import First
from ringlab.cql.functions.signature import AggregateState, Aggregator
from ringlab.cql.parse.syntax import Expression, FunctionCall
from ringlab.cql.plans import Binding
from ringlab.cql.select.result_rows import Column
from ringlab.cql.select.row_batch import NO_ROW, BatchReader, RowBatch, Rows, batch_reader
from ringlab.cql.select.selection import KeyedRow, Selection, Selector
from ringlab.model.cells import ColumnRows, Row
from ringlab.model.results import Values
from ringlab.model.schema.tables import ColumnMetadata

__all__ = ["AggregateState", "Aggregation", "DistinctAggregation"]

# Clustering values, and the value of GROUP BY's function if it has one.
GroupInPartition = tuple[tuple[bytes, ...], bytes | None]
_Finished = Sequence[bytes | None]  # The finished value of each of a group's slots.

_BYTES_PER_SLOT = 50
_MAX_COMPUTED_BYTES = 1 << 20  # Computed values are folded whenever they add up to this.


class _Computed:
    """An input that is computed from each row.

    It can be far larger than the rows, so it is folded in parts.
    """

    def __init__(self, select: Selector[KeyedRow]) -> None:
        self._select = select

    def states(
        self, fold: Aggregator, batch: RowBatch, runs: list[slice], binding: Binding
    ) -> Iterator[AggregateState]:
        for run in runs:
            rows = slice(run.start, run.start + 1) if isinstance(fold, First) else run
            parts = self._in_parts(zip(batch.keys[rows], batch.rows[rows], strict=True), binding)
            state = reduce(fold.merge, map(fold.start, parts))
            batch.kept += fold.estimated_bytes([state])
            batch.check_size(batch.kept)
            yield state

    def _in_parts(self, sources: Iterable[KeyedRow], binding: Binding) -> Iterator[Values]:
        values: Values = []
        size = 0
        for source in sources:
            if size > _MAX_COMPUTED_BYTES:
                yield values
                values, size = [], 0
            values.append(value := self._select(source, binding))
            size += len(value or b"")
        yield values


def _of_first_values(column: ColumnMetadata, key_columns: int, select: Selector[KeyedRow]) -> BatchReader:
    """Does what `_of_first_rows` does for an unmasked column, also among ColumnRows."""
    if column.kind == "partition_key":
        return lambda batch, binding: [select((batch.keys[at], NO_ROW), binding) for at in batch.starts]
    of_rows, of_column = _of_first_rows(select), batch_reader(column, key_columns)
    return lambda batch, binding: (
        list(map(of_column(batch, binding).__getitem__, batch.starts))
        if batch.has_column_rows
        else of_rows(batch, binding)
    )


def _of_first_rows(select: Selector[KeyedRow]) -> BatchReader:
    return lambda batch, binding: [select((batch.keys[at], batch.rows[at]), binding) for at in batch.starts]


def _keys(batch: RowBatch, _: Binding) -> Values:
    return cast(Values, batch.keys)


class Aggregation:
    """Folds, merges and finishes the groups of one SELECT.

    A group's state has one *slot* for each aggregate, and one for each plain column, which keeps the value
    from the group's first row.
    """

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
        self._inputs: list[BatchReader | _Computed] = []
        self._readers: dict[
            Selector[KeyedRow], BatchReader
        ] = {}  # Aggregates of one column share its values.
        self._folds: list[Aggregator] = []
        self._slots: dict[Selector[_Finished], int] = {}  # The selectors that only give a slot's value.
        self._needed: list[ColumnMetadata | None] = []  # The inputs' columns. None stands for a whole row.
        self._outputs = selection.compile_all(self._slot)
        self._rows_of = selection.row_maker()
        # If this is set, the values of the result take about as much memory as the states do.
        self.shares_values = not selection.is_json and all(each in self._slots for each in self._outputs)
        if post_order:
            self._add(_of_first_rows(lambda source, _: post_order(source[1])), First())
        # If this is set, the batches may have ColumnRows with these columns.
        self.columns = None if post_order or selection.group_function else self._columns_to_fold()

    def _columns_to_fold(self) -> list[ColumnMetadata] | None:
        """Groups of one row are left as rows, since each needs its position."""
        clustering = self._selection.scope.table.clustering
        if 0 < self.clustering_columns == len(clustering):
            return None
        columns = {each.name: each for each in clustering} if self.clustering_columns else {}
        for column in self._needed:
            if column is None or column.kind not in ("clustering", "regular"):
                return None
            columns[column.name] = column
        return list(columns.values())

    def groups_of(self, key: bytes, rows: Rows, binding: Binding) -> Iterable[GroupInPartition]:
        """Gives each row's group within its partition."""
        count, function = self.clustering_columns, self._selection.group_function
        if isinstance(rows, ColumnRows):
            return zip(zip(*map(rows.values, range(count)), strict=True), repeat(None))
        if function is None:
            return zip([row.clustering[:count] for row in rows], repeat(None))
        return ((row.clustering[: count - 1], function((key, row), binding)) for row in rows)

    def fold(self, batch: RowBatch, binding: Binding) -> list[AggregateState]:
        """Returns the state of each run in the batch."""
        runs = batch.runs()
        read: dict[BatchReader, Values] = {}
        slots: list[Iterable[AggregateState]] = []
        for input, fold in zip(self._inputs, self._folds, strict=True):
            if isinstance(input, _Computed):
                slots.append(input.states(fold, batch, runs, binding))
                continue
            if input not in read:
                read[input] = input(batch, binding)
            values = read[input]
            slots.append(values if isinstance(fold, First) else fold.start_each(values, runs))
        return list(zip(*slots, strict=True)) if slots else [()] * len(runs)

    def merge(self, earlier: AggregateState, later: AggregateState) -> AggregateState:
        """Combines the states of two adjacent runs of one group."""
        return [fold.merge(a, b) for fold, a, b in zip(self._folds, earlier, later, strict=True)]

    def finish(self, states: list[AggregateState], binding: Binding) -> Iterator[Values]:
        """Gives each group's row of the result."""
        slots = [
            fold.finish_each(list(map(itemgetter(slot), states))) for slot, fold in enumerate(self._folds)
        ]
        columns: list[Column] = [
            slots[self._slots[output]]
            if output in self._slots
            else map(output, zip(*slots, strict=True) if slots else states, repeat(binding))
            for output in self._outputs
        ]
        return self._rows_of(columns)

    def estimated_bytes(self, states: Sequence[AggregateState]) -> int:
        """Estimates the memory that these states use, in bytes."""
        held = (fold.estimated_bytes(map(itemgetter(slot), states)) for slot, fold in enumerate(self._folds))
        return sum(held) + _BYTES_PER_SLOT * len(self._folds) * len(states)

    def of_nothing(self) -> AggregateState:
        """Returns the state of a group with no rows, from which `count(*)` gives 0."""
        return [fold.start([]) for fold in self._folds]

    def post_order(self, state: AggregateState) -> bytes:
        """Returns the sort key of the group's first row. The plan must have a `post_order`."""
        key: bytes = state[-1]
        return key

    def _slot(self, expression: Expression) -> Selector[_Finished]:
        """Adds a slot for an aggregate or a plain column, and returns the selector of its finished value."""
        selection, key_columns = self._selection, len(self._selection.scope.table.partition_key)
        if not isinstance(expression, FunctionCall):
            select = selection.of_row(expression)
            if not (column := selection.stored_column(expression)):
                return self._add(_Computed(select), First())
            if column.kind != "partition_key":
                self._needed.append(column)
            return self._add(_of_first_values(column, key_columns, select), First())
        function = selection.function(expression)
        assert function.aggregator
        if not function.parameters:
            return self._add(_keys, function.aggregator)
        (argument,) = expression.arguments
        select = selection.compile(argument, function.parameters[0], selection.of_row)
        fold = function.aggregator
        if not (column := selection.stored_column(argument)):
            return self._add(_Computed(select), fold)
        self._needed.append(column)
        reader = batch_reader(column, key_columns)
        return self._add(self._readers.setdefault(select, reader), fold)

    def _add(self, input: BatchReader | _Computed, fold: Aggregator) -> Selector[_Finished]:
        slot = len(self._folds)
        if isinstance(input, _Computed):
            self._needed.append(None)
        self._inputs.append(input)
        self._folds.append(fold)

        def select(finished: _Finished, _: Binding) -> bytes | None:
            return finished[slot]

        self._slots[select] = slot
        return select


class DistinctAggregation(Aggregation):
    """Aggregates under SELECT DISTINCT, where a partition counts once even if it spans several runs.

    A state keeps its first partition apart from the rest, so that `merge` can drop it if the previous run
    ended in the same partition. The state is [first key, last key, the first partition's slots, the other
    partitions' slots or None].
    """

    def _columns_to_fold(self) -> None:
        return None

    def fold(self, batch: RowBatch, binding: Binding) -> list[AggregateState]:
        states = []
        for run in batch.runs():
            firsts = RowBatch(batch.check_size)
            firsts.kept = batch.kept
            for key, rows in groupby(zip(batch.keys[run], batch.rows[run], strict=True), itemgetter(0)):
                firsts.add(key, [next(rows)[1]], opens=len(firsts.keys) < 2)
            first, *rest = super().fold(firsts, binding)
            batch.kept = firsts.kept
            states.append([firsts.keys[0], firsts.keys[-1], first, rest[0] if rest else None])
        return states

    def merge(self, earlier: AggregateState, later: AggregateState) -> AggregateState:
        rest = earlier[3] if earlier[1] == later[0] else self._join(earlier[3], later[2])
        return [earlier[0], later[1], earlier[2], self._join(rest, later[3])]

    def finish(self, states: list[AggregateState], binding: Binding) -> Iterator[Values]:
        return super().finish([self._join(state[2], state[3]) for state in states], binding)

    def estimated_bytes(self, states: Sequence[AggregateState]) -> int:
        keys = sum(len(state[0]) + len(state[1]) for state in states)
        return keys + super().estimated_bytes(
            [part for state in states for part in state[2:] if part is not None]
        )

    def of_nothing(self) -> AggregateState:
        return [b"", b"", super().of_nothing(), None]

    def post_order(self, state: AggregateState) -> bytes:
        return super().post_order(state[2])

    def _join(self, earlier: AggregateState | None, later: AggregateState | None) -> AggregateState | None:
        if earlier is None or later is None:
            return later if earlier is None else earlier
        return super().merge(earlier, later)
