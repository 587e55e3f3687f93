"""Events in words."""

from typing import Final

from ringlab.host.events import Event, EventKind

# Of every event that can serve a request: the stage that Cassandra would do it in, and what happened.
_ACTIVITIES: Final[dict[EventKind, tuple[str, str]]] = {
    "sent": ("Messaging", "Sending {message} to {to}, {size} bytes"),
    "received": ("Messaging", "Received {message} from {source}"),
    "dropped": ("Messaging", "A fault dropped {message} on its way to {to}"),
    "expired": ("Messaging", "Ignored {message} from {source}, which outwaited its timeout"),
    "coordinated": ("Coordinator", "Writing to replicas {replicas}"),
    "applied": ("Mutation", "Appended to the commit log and the memtable"),
    "failed": ("Replica", "Failed: {error}"),
    "served": ("Read", "Read {rows} live row(s)"),
    "speculated": ("Coordinator", "A replica is slow or has failed, so asking {replica} too"),
    "digest_mismatch": ("Coordinator", "Digest mismatch among {replicas}, so asking each for its data"),
    "read_repaired": ("ReadRepair", "Repairing {replica} with what it lacked"),
    "short_read": (
        "Coordinator",
        "Short read: {missing} row(s) are missing after the merge, so asking again",
    ),
    "filter_protected": ("Coordinator", "Reading {rows} row(s) by key, as only some replicas matched them"),
    "folded": ("Read", "Aggregated a range into {groups} group(s)"),
    "hint_stored": ("Hints", "Stored a hint for {target}"),
    "hint_skipped": ("Hints", "Stored no hint for {target}: {reason}"),
    "hint_expired": ("Hints", "The hint for {target} expired"),
    "counter_led": ("CounterMutation", "Added to this node's shard, as the counter's leader"),
    "batch_logged": ("Batchlog", "Logged a batch of {mutations} mutation(s)"),
    "batch_removed": ("Batchlog", "Removed the batch from the log"),
    "batch_replayed": ("Batchlog", "Replaying a logged batch of {mutations} mutation(s)"),
    "paxos_promised": ("Paxos", "Promised ballot {ballot}"),
    "paxos_accepted": ("Paxos", "Accepted the proposal of ballot {ballot}"),
    "paxos_refused": ("Paxos", "Refused ballot {ballot}, having promised a later one"),
    "paxos_committed": ("Paxos", "Committed ballot {ballot}"),
    "paxos_contended": ("Paxos", "Ballot {ballot} lost to another, so backing off"),
    "paxos_repaired": ("Paxos", "Finished the proposal that ballot {ballot} left in progress"),
}


def activity(event: Event) -> tuple[str, str]:
    """Its stage, and its words."""
    stage, words = _ACTIVITIES[event.kind]
    details = {
        name: ", ".join(value) if isinstance(value, list | tuple) else value
        for name, value in event.details.items()
    }
    details["message"] = (details.get("message") or "a message").upper()
    return stage, words.format_map(details)
