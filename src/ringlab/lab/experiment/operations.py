"""The operations that an experiment's clients attempt: listed in the file, or drawn from the seed."""

from collections import Counter
from typing import Any

from msgspec import Struct

from ringlab.config.section import Section, duration, each, integer, one_of, text
from ringlab.config.values import KeyPath
from ringlab.lab.history import WITHOUT_VALUE
from ringlab.lab.workload.clients import WorkloadClient
from ringlab.lab.workload.workloads import Intent, QueueWorkload, Workload

_number = integer(-(2**62), 2**62)


class Planned(Struct, frozen=True, gc=False):
    """One operation that a client will attempt, and when."""

    at: float
    client: str
    intent: Intent
    node: str | None = None  # The node to use as coordinator, unless the client has marked it down.
    pick: int = 0  # A number that otherwise chooses among the nodes that `routing` prefers.

    def written(self) -> dict[str, Any]:
        """The operation as an entry under `operations` in an experiment file."""
        f, key, value = self.intent
        fields = {
            "at": f"{self.at:.6f}s",
            "client": self.client,
            "do": f,
            "key": key,
            "value": value,
            "node": self.node,
        }
        return {name: field for name, field in fields.items() if field is not None}


def parse_operations(
    written: object, key: KeyPath, clients: list[WorkloadClient], workload: Workload, end: float
) -> list[Planned]:
    """Reads the operations that a file lists. They take the place of those that the seed would draw."""
    names = [client.name for client in clients]
    seen: Counter[Intent] = Counter()

    def operation(value: object, at: KeyPath) -> Planned:
        section = Section(value, at, ("at", "client", "do", "key", "value", "node"))
        f = section.need("do", one_of(workload.actions))
        if workload.model == "none" and not isinstance(workload, QueueWorkload):
            if "key" in section:
                raise section.error("key", "a statement takes only its `value` list")
            intent = Intent(f, None, section.all("value", text))
        elif f in WITHOUT_VALUE:
            if "value" in section:
                raise section.error("value", f"{'an' if f == 'increment' else 'a'} {f} has no value")
            intent = Intent(f, section.get("key", _number, 0))
        else:
            intent = Intent(f, section.get("key", _number, 0), section.need("value", _number))
            seen[intent] += 1
            if seen[intent] > 1:
                raise section.error(
                    "value", "used twice on this key; the checkers tell writes apart by their values"
                )
        client = section.get("client", one_of(names), names[0])
        if (when := section.need("at", duration)) > end:
            raise section.error("at", f"this is after the end: the duration is {end:g}s")
        return Planned(when, client, intent, section.get("node", text, None))

    return each(operation)(written, key)
