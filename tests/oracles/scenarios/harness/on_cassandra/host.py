"""Keeps one Cassandra cluster running from scenario to scenario, for as long as they can share it."""

import shutil
from contextlib import ExitStack

from tests.oracles.referee.places import take_place
from tests.oracles.referee.testbed.cluster import Testbed

# Cassandra reads these at each use, so they are changed in a running node. Any other needs a new cluster.
RUN_TIME_SETTINGS = {
    "batch_size_fail_threshold",
    "batch_size_warn_threshold",
    "cas_contention_timeout",
    "commit_failure_policy",
    "counter_write_request_timeout",
    "disk_failure_policy",
    "hinted_handoff_enabled",
    "hinted_handoff_throttle",
    "max_hint_window",
    "phi_convict_threshold",
    "range_request_timeout",
    "read_request_timeout",
    "request_timeout",
    "tombstone_failure_threshold",
    "tombstone_warn_threshold",
    "truncate_request_timeout",
    "unlogged_batch_across_partitions_warn_threshold",
    "use_deterministic_table_id",
    "write_request_timeout",
}
# The commit log is synced as ringlab's is by default, and hints reach the disk at once. Table ids are left
# random, so that one scenario's table inherits nothing from the last one's.
_AS_RINGLAB = {"commitlog_sync": "batch", "commitlog_sync_period": None, "hints_flush_period": "100ms"}
_FRUGAL = {
    "auto_snapshot": False,
    "commitlog_segment_size": "8MiB",
    "commitlog_total_space": "128MiB",
    "disk_failure_policy": "stop",  # As shipped. Left unset, it would fall back to `ignore`.
    "key_cache_save_period": "0s",
    "counter_cache_save_period": "0s",
    "min_free_space_per_drive": "1MiB",
}
_FURTHEST_CLOCK_S = 300 * 86_400  # Gossip refuses a node that started a year ahead, and TTLs end in 2038.


def cassandra_yaml(setup, member):
    settings = setup.settings_of(member) | setup.cassandra_settings
    return _FRUGAL | ({} if settings.get("commitlog_sync") == "periodic" else _AS_RINGLAB) | settings


def _at_start(settings):
    return {name: value for name, value in sorted(settings.items()) if name not in RUN_TIME_SETTINGS}


class Host:
    def __init__(self):
        self._stack = ExitStack()
        self._place = None
        self._testbed = None
        self._setup = None
        self._needs = None
        self.is_spoiled = False  # Whether the last scenario changed the cluster for good.
        self.tidy = lambda: None  # Undoes the last scenario. It runs only if another takes the cluster over.

    def take_place(self):
        self._place = self._place or self._stack.enter_context(take_place())

    def provide(self, setup):
        """A running cluster with these settings, and no keyspace or fault."""
        settings = {member.name: cassandra_yaml(setup, member) for member in setup.members}
        needs = setup.members, list(map(_at_start, settings.values())), setup.jvm_properties
        is_reusable = (
            self._testbed and not self.is_spoiled and self._testbed.clock_offset_s < _FURTHEST_CLOCK_S
        )
        self.is_spoiled = True  # It stays so if anything below fails.
        if is_reusable and needs == self._needs:
            self.tidy()
            for name, machine in self._testbed.machines.items():
                for setting in RUN_TIME_SETTINGS:
                    if machine.settings.get(setting) != settings[name].get(setting):
                        machine.ask("set", setting, settings[name].get(setting))
                machine.settings = settings[name]
        else:
            self._start(setup, settings)
        self._setup, self._needs, self.is_spoiled = setup, needs, False
        return self._testbed

    def describe(self):
        """Equal for scenarios that can share a cluster. One that spoils it sorts after the others."""
        setup = self._setup
        for_nodes = {target: own for target, all in setup.node_settings.items() if (own := _at_start(all))}
        needs = (
            setup.layout,
            _at_start(setup.settings | setup.cassandra_settings),
            for_nodes,
            setup.jvm_properties,
        )
        return " ".join(str(each) for each in needs if each) + ("; spoiled" if self.is_spoiled else "; kept")

    def save_logs(self, folder):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for log in self._place.folder.glob("*/log"):
            shutil.copy(log, folder / f"{log.parent.name}.log")
        return folder

    def close(self):
        with self._stack:
            self._place = None
            self._discard()

    def _start(self, setup, settings):
        self._discard()
        testbed = self._testbed = Testbed(self._place)
        for member in setup.members:
            # The founders start together, so none can ask a running seed whether its address is free.
            machine = testbed.add(member, settings[member.name], setup.jvm_properties)
            machine.launch({"cassandra.allow_unsafe_join": "true"})
        for machine in testbed.machines.values():
            machine.await_ready()

    def _discard(self):
        testbed, self._testbed = self._testbed, None
        if testbed:
            testbed.close()
