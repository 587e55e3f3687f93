"""What one cell may hold for one read. Every excuse is here, and docs/swarm.md gives the reasons.

A read may show any write that no newer write *binds* it to hide. A write binds a read if it was acknowledged
before the read began, and their levels overlap or a repair came between them.
"""

from math import inf

from tests.swarm.model.history import EVERY

_QUORUMS = {"QUORUM", "SERIAL"}
_LOCAL_QUORUMS = {"LOCAL_QUORUM", "LOCAL_SERIAL"}
_SOME_VALUE = object()  # What a write left in a column that had another type by then.


class Partition:
    """The writes to one partition, as they bear on one read."""

    def __init__(self, model, read, key):
        self._model, self._read = model, read
        table = read.table
        self._writes = [
            write
            for write in model.copies.writes
            if write.key == key and not write.refused
            if write.table.id == table.id or (write.misdirected and write.table.stem == table.stem)
        ]
        self._standing = [write for write in self._writes if not self._is_removed(write)]
        self.binding = {write: self.excuse(write) for write in self._standing if self._is_due(write)}

    def cells(self, row):
        """The column and the element of each cell that a write has named."""
        effects = (effect for write in self._writes for effect in write.effects if row in effect.rows)
        return list(dict.fromkeys((each.column, each.element) for each in effects if each.element != EVERY))

    def elements(self, row, column):
        return [element for each, element in self.cells(row) if each == column]

    def history(self, row, column, element):
        return [(write, effect.value) for write, effect in _on(self._writes, row, column, element)]

    def outcomes(self, row, column, element):
        """Each value that the cell may show, None among them, with the excuse that it needs or None."""
        if self._read.table.id in self._model.definitions.retyped:
            return [(_SOME_VALUE, "a later definition won"), (None, "a later definition won")]
        found = _on(self._standing, row, column, element)
        binding = [(write, effect) for write, effect in found if write in self.binding and effect.certain]
        drops = self._model.definitions.drops_of_column(self._read.table, column)
        outcomes = [(None, self._excuse_all(binding, None, found, drops))]
        for write, effect in found:
            if self._is_dropped(write, column, drops):
                continue
            newer = [each for each in binding if _least(*each) > _greatest(write, effect)]
            if self._read.table.is_counter and effect.value:
                # Counters merge their older shards into any newer increment, so a deletion may not hold.
                newer = [each for each in newer if self._is_last(each[0])]
            excuse = self._excuse_all(newer, write, found, drops)
            outcomes += [(value, excuse) for value in self._values(write, effect)]
        if self._read.table.is_counter and any(effect.value is None for _, effect in found):
            outcomes.append((None, None))  # A deleted counter stays deleted, whatever the timestamps.
        if any(self._may_be_retyped(write, column, drops) for write in self._standing):
            outcomes += [(_SOME_VALUE, "column changed type"), (None, "column changed type")]
        return [(value, excuse) for value, excuse in outcomes if excuse is not False]

    def excuse(self, write):
        """Why the read may miss a write that is due, or None."""
        model, table = self._model, self._read.table
        if write.misdirected:
            return "schema changed under the statement"
        if any(
            each.stem == table.stem and write.began <= each.ended + 2 * model.skew
            for each in model.truncations
        ):
            return "TRUNCATE failed or overlapped"
        if model.definitions.is_dropped(table):
            return "table dropped"
        if model.definitions.is_forgotten(write):
            return "schema lost with a disk"
        if (makers := model.definitions.makers(table)) is not None:
            replicas = model.copies.replicas(table, write.key)
            is_kept = write.node in makers & write.copies & replicas and write.weakened == -inf
            if not (is_kept and self._read.final):
                return "table dropped"
        if write.lost:
            return f"last copy lost: {write.lost}"
        if write.level == "ANY" and not write.copies:
            return "only hinted, at ANY"
        if not self._read.final and not self._is_repaired(write) and write.weakened > -inf:
            return "a copy was lost, and not yet repaired"
        if not self._read.final and not self._is_repaired(write) and write.unconfirmed:
            return "a counter's leader had too few acknowledgements"
        return None

    def _is_due(self, write):
        read = self._read
        if read.final and self._is_owed(write):
            return True
        if not write.acknowledged or write.ended >= read.began:
            return False
        return read.final or self._is_repaired(write) or self._levels_overlap(write)

    def _is_owed(self, write):
        """Once a logged batch has written anything, the batch log must finish it, while the log lasts."""
        model = self._model
        is_logged = model.last_disk_loss < write.began and not model.copies.is_past_grace(write, model.clock)
        return is_logged and not model.skew and any(each.reached for each in write.batch)

    def _is_repaired(self, write):
        began, ended = write.repaired
        return write.weakened < began and ended < self._read.began

    def _levels_overlap(self, write):
        levels, datacenters = {write.level, self._read.level}, self._model.datacenters
        if "ANY" in levels:
            return False
        if "ALL" in levels:
            return True
        if len(set(datacenters.values())) == 1:
            return levels <= {*_QUORUMS, *_LOCAL_QUORUMS, "EACH_QUORUM"}
        if datacenters[write.node] == datacenters[self._read.node] and levels <= _LOCAL_QUORUMS:
            return True
        return levels <= _QUORUMS or ("EACH_QUORUM" in levels and levels <= {*_LOCAL_QUORUMS, "EACH_QUORUM"})

    def _is_removed(self, write):
        """By a TRUNCATE that succeeded, if no node has stored it since. A shard holds older increments."""
        carriers = self._writes if self._read.table.is_counter else [write]
        return any(
            each.table_id == self._read.table.id
            and not each.undone
            and write.ended < each.began
            and all(
                at < each.began for one in carriers if one.began < each.ended for at in one.reached.values()
            )
            and each.ended < self._read.began
            for each in self._model.truncations
        )

    def _is_dropped(self, write, column, drops):
        return any(
            (each.id, each.identity) == (self._read.table.id, column)
            and each.agreed < self._read.began
            and write.timestamps[1] <= each.timestamps[0]
            for each in drops
        )

    def _may_be_retyped(self, write, column, drops):
        """A value that is newer than a DROP stays, if the column comes back with a compatible type."""
        others = [
            each.column for each in write.effects if each.column != column and each.column[0] == column[0]
        ]
        outlives = any(write.timestamps[1] > each.timestamps[0] for each in drops)
        return bool(others) and (write.misdirected or outlives)

    def _is_last(self, deletion):
        return all(write.ended < deletion.began for write in self._standing if write is not deletion)

    def _values(self, write, effect):
        if effect.value is None or write.misdirected:
            return [effect.value, None]
        is_alive = (
            not write.ttl or self._read.clock_began < write.clock_ended + write.ttl + self._model.margin
        )
        return [effect.value] * is_alive + [None] * self._may_have_expired(write)

    def _may_have_expired(self, write):
        return bool(write.ttl) and self._model.clock + self._model.margin >= write.clock_began + write.ttl

    def _excuse_all(self, newer, older, found, drops):
        """Why a read may show `older` in spite of these: None if there are none, and False if it may not."""
        excuse = None
        for write, effect in newer:
            excuse = self.binding[write]
            if not excuse and any(write.timestamps[0] <= each.timestamps[1] for each in drops):
                excuse = "column dropped" if older is None else None
            if not excuse and older:
                deletions = [each for each in found if _greatest(*each) >= _least(write, effect)]
                excuse = next(filter(None, (self._outlived(older, *each) for each in deletions)), None)
            if not excuse:
                return False
        return excuse

    def _outlived(self, value, deletion, effect):
        """Why a value may return although it was deleted, or overwritten by one that expired."""
        model = self._model
        if effect.value is not None and not self._may_have_expired(deletion):
            return None
        for node, stored in value.reached.items():
            if deletion.purged < inf and (
                node not in deletion.copies_when_purged or stored >= deletion.purged
            ):
                return "tombstone purged before it reached a copy"
            is_late = model.copies.is_past_grace(deletion, model.clock + model.margin)
            if is_late and node not in deletion.copies and not self._read.final:
                return "tombstone past gc_grace, and not yet repaired"
        return None


def matches(outcome, shown, fields=None):
    """A node that has yet to hear of a user type's field shows the value without it."""
    if outcome is _SOME_VALUE:
        return True
    if fields and isinstance(outcome, dict):
        outcome = {name: value for name, value in outcome.items() if name in fields}
    return outcome == shown and type(outcome) is type(shown)


def _on(writes, row, column, element):
    return [(write, each) for write in writes for each in write.effects if each.covers(row, column, element)]


def _least(write, effect):
    return write.timestamps[0] - effect.earlier


def _greatest(write, effect):
    return write.timestamps[1] - effect.earlier
