"""Faults on whole messages, which the sender's agent applies, and on packets, which the switch applies."""

import json
import re
from dataclasses import dataclass

from ringlab.cluster.targets import words_of
from ringlab.host.faults.kinds import CLIENT
from ringlab.util.quantities import seconds, share
from tests.oracles.scenarios.harness.on_cassandra.base import Base

# Each of ringlab's kinds of message, as a regular expression for the labels of Subject.java.
_REPAIR = "VALIDATION|SYNC|PREPARE|SNAPSHOT|CLEANUP|FINALIZE|FAILED_SESSION|STATUS"
KINDS = {
    "mutation": "MUTATION_REQ",
    "ack": r"MUTATION_REQ\.reply",
    "read": r"(READ|RANGE)_REQ(\.digest)?",
    "digest": r"READ_REQ\.digest(\.reply)?",
    "read_reply": r"(READ|RANGE)_REQ(\.digest)?\.reply",
    "read_repair": "READ_REPAIR_.*",
    "hint": "HINT_.*",
    "counter": "COUNTER_MUTATION_.*",
    "batchlog": "BATCH_.*",
    "paxos": "PAXOS_.*",
    "paxos_prepare": "PAXOS_PREPARE_.*",
    "paxos_propose": "PAXOS_PROPOSE_.*",
    "paxos_commit": "PAXOS_COMMIT_.*",
    "gossip": "(GOSSIP|ECHO)_.*",
    "schema": "SCHEMA_.*",
    "truncate": "TRUNCATE_.*",
    "repair": f"({_REPAIR})_.*",
    "stream": "STREAM",
}


@dataclass
class _Rule:
    links: set  # Pairs of a sender's and a receiver's name.
    fields: dict  # Those of a Rule in Links.java.


class Network(Base):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._rules = {}
        self._packet_losses = {}  # Links, and the share of their packets that is lost.

    def partition(self, *sides, one_way=False, black_hole=False):
        sides = [self._named(side, clients=True) for side in sides]
        if len(sides) == 1:
            sides.append([node for node in self.nodes if node not in sides[0]])
        links = {
            (a, b) for at, side in enumerate(sides) for later in sides[at + 1 :] for a in side for b in later
        }
        links |= set() if one_way else _reversed(links)
        return self._lose_packets(links, 1) if black_hole else self._tamper(links, loss=1)

    def link(self, source, target, *, both_ways=False, black_hole=False, packet_loss=0, **effects):
        sources, targets = (self._named(end, clients=True) for end in (source, target))
        links = {(a, b) for a in sources for b in targets if a != b}
        links |= _reversed(links) if both_ways else set()
        if black_hole or packet_loss:
            return self._lose_packets(links, 1 if black_hole else share(packet_loss), **effects)
        return self._tamper(links, **effects)

    def release(self, source="all", target="all"):
        asked = {(a, b) for a in self._named(source) for b in self._named(target)}
        self.heal(
            *(number for number, rule in self._rules.items() if rule.fields["hold"] and rule.links & asked)
        )

    def matched(self, fault):
        """How many messages have met a link fault. ringlab counts them only if it has `next` or `skip`."""
        counts = (
            file for each in self.machines.values() for file in each.folder.glob(f"matched-{fault.id}-*")
        )
        return sum(file.stat().st_size for file in counts)

    def _tamper(
        self, links, *, kind=(), table=None, delay=0, loss=0, duplicate=0, hold=False, skip=0, next=0
    ):
        if any(CLIENT in link for link in links):
            raise NotImplementedError("on Cassandra, a client's link takes only faults on packets")

        def end():
            del self._rules[fault.id]
            self._send_rules()

        fault = self._inject("link", end)
        self._rules[fault.id] = _Rule(
            links,
            {
                "id": int(fault.id),
                "labels": "|".join(KINDS[word] for word in words_of(kind)) or ".*",
                "table": table,
                "delayMs": round(seconds(delay) * 1000),
                "loss": share(loss),
                "duplicate": share(duplicate),
                "hold": hold,
                "skip": skip,
                "next": next or 0,
            },
        )
        self._send_rules()
        return fault

    def _send_rules(self):
        """A node that is down or paused reads them when it starts or resumes."""
        for name, machine in self.machines.items():
            rules = [
                rule.fields
                | {"targets": [self._address(b) for a, b in rule.links if a == name and b in self.machines]}
                for rule in self._rules.values()
            ]
            machine.write("links.json", json.dumps([rule for rule in rules if rule["targets"]]))
            if machine.is_awake():
                try:
                    machine.ask("reload_links")
                except (FileNotFoundError, ConnectionError):
                    continue  # It is starting, or has just ended.

    def _lose_packets(self, links, lost):
        def end():
            del self._packet_losses[fault.id]
            self._program_switch()

        fault = self._inject("link", end)
        self._packet_losses[fault.id] = links, lost
        self._program_switch()
        return fault

    def _program_switch(self):
        ends = {*self.machines, CLIENT}
        self.testbed.switch.drop(
            (self._address(a), self._address(b), lost)
            for links, lost in self._packet_losses.values()
            for a, b in links
            if {a, b} <= ends
        )

    def _is_clear(self, one, other, label):
        """Whether no standing fault comes between two nodes, for the messages with this label."""
        faulty = [links for links, _ in self._packet_losses.values()]
        faulty += [rule.links for rule in self._rules.values() if re.fullmatch(rule.fields["labels"], label)]
        return not any({(one, other), (other, one)} & links for links in faulty)

    def _address(self, end):
        return self.testbed.switch.client if end == CLIENT else self.machines[end].address


def _reversed(links):
    return {(b, a) for a, b in links}
