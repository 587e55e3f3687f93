"""Counts a node's work under the names of Cassandra's thread pools and verbs.

Under a model of capacity the counts are full-size, and requests wait in stages. Otherwise a node serves a
request as soon as it arrives, so only flushes and compactions are ever seen to be pending or active.
"""

from collections import defaultdict
from typing import Final

from ringlab.model.reports.histogram import Histogram, merged_histogram
from ringlab.model.reports.node import StageReport
from ringlab.node.services import Services

# For each of ringlab's verbs that Cassandra has too: the name of Cassandra's, and the pool that serves it.
# Reads and writes have no pool here, since those that a coordinator serves itself must be counted too.
_VERBS: Final = {
    "read": ("READ_REQ", ""),
    "fold": ("RANGE_REQ", ""),
    "read_repair": ("READ_REPAIR_REQ", ""),
    "mutation": ("MUTATION_REQ", ""),
    "mutations": ("MUTATION_REQ", ""),
    "hint": ("HINT_REQ", "MutationStage"),
    "counter": ("COUNTER_MUTATION_REQ", "CounterMutationStage"),
    "batchlog_store": ("BATCH_STORE_REQ", "MutationStage"),
    "batchlog_remove": ("BATCH_REMOVE_REQ", "MutationStage"),
    "paxos_prepare": ("PAXOS_PREPARE_REQ", "MutationStage"),
    "paxos_propose": ("PAXOS_PROPOSE_REQ", "MutationStage"),
    "paxos_commit": ("PAXOS_COMMIT_REQ", "MutationStage"),
    "truncate": ("TRUNCATE_REQ", "MutationStage"),
    "gossip_syn": ("GOSSIP_DIGEST_SYN", "GossipStage"),
    "gossip_ack": ("GOSSIP_DIGEST_ACK", "GossipStage"),
    "gossip_news": ("GOSSIP_DIGEST_ACK2", "GossipStage"),
    "echo": ("ECHO_REQ", "GossipStage"),
    "schema_push": ("SCHEMA_PUSH_REQ", "MigrationStage"),
    "schema_pull": ("SCHEMA_PULL_REQ", "MigrationStage"),
    "validate": ("VALIDATION_REQ", "ValidationExecutor"),
    "repair_step": ("PREPARE_MSG", "AntiEntropyStage"),
}


def stage_reports(services: Services, running_compactions: int) -> dict[str, StageReport]:
    metrics, store = services.metrics, services.store.reports
    completed = {
        "Native-Transport-Requests": metrics.reads.count + metrics.writes.count + metrics.others.count,
        "ReadStage": metrics.replica_reads,
        "MutationStage": metrics.replica_writes,
        "RequestResponseStage": services.messenger.replies,
    }
    for verb, (_, stage) in _VERBS.items():
        if stage:
            completed[stage] = completed.get(stage, 0) + services.messenger.served.get(verb, 0)
    flushes = store.pending_flushes()
    capacity = services.host.capacity
    reports = {name: StageReport(count * services.host.scale) for name, count in completed.items()}
    for name, pool in capacity.stages.items() if capacity else ():
        reports[name] = StageReport(reports[name].completed, pool.active, pool.pending, pool.threads)
    return {
        **reports,
        "CompactionExecutor": StageReport(store.totals.compactions, running_compactions),
        "MemtableFlushWriter": StageReport(store.totals.flushes, min(flushes, 1), max(flushes - 1, 0)),
    }


def dropped_by_verb(services: Services) -> dict[str, int]:
    dropped: dict[str, int] = {}
    for verb, (name, _) in _VERBS.items():
        dropped[name] = dropped.get(name, 0) + services.messenger.expired.get(verb, 0) * services.host.scale
    return dropped


def waits_by_verb(services: Services) -> dict[str, Histogram]:
    """The microseconds that requests have waited for a thread. A verb that never had to wait is left out."""
    capacity, messenger = services.host.capacity, services.messenger
    waits: defaultdict[str, list[Histogram]] = defaultdict(list)
    for verb, waited in capacity.waits.items() if capacity else ():
        served = services.metrics.replica_reads if verb == "read" else messenger.served[verb]
        at_once = max(0, served + messenger.expired[verb] - waited.count)
        waits[_VERBS[verb][0]] += [waited, Histogram({0: at_once})]
    return {name: merged_histogram(parts) for name, parts in waits.items()}
