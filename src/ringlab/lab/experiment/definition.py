"""An experiment, from a file or from Python. docs/experiments.md describes every key."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from ringlab.cluster.commands.faults.healing import HealCommand
from ringlab.config.arguments import Checked, FilePath
from ringlab.config.cluster_file import keys_in, spec_of, with_cassandra_yaml
from ringlab.config.section import Section, blamed_on, duration, each, integer, one_of, text
from ringlab.config.values import KeyPath, SpecError, as_mapping, as_name
from ringlab.config.yaml_file import YamlFile
from ringlab.lab.checks import CHECKS, ON_REQUEST, Check, applicable
from ringlab.lab.checks.groups import GroupKind
from ringlab.lab.experiment.dry_run import dry_run
from ringlab.lab.experiment.expectations import parse_expectations
from ringlab.lab.experiment.operations import parse_operations
from ringlab.lab.experiment.overrides import overridden
from ringlab.lab.experiment.random_faults import RandomFaults
from ringlab.lab.experiment.spec import ExperimentSpec
from ringlab.lab.experiment.timeline import MOST_STEPS, TimelineStep, parse_closing_step, parse_steps
from ringlab.lab.workload.clients import parse_clients
from ringlab.lab.workload.generators import MOST_OPERATIONS
from ringlab.lab.workload.workloads import KEYSPACE, TABLE, parse_workload
from ringlab.util.quantities import spell
from ringlab.util.text import counted, printable

_LONGEST_S = 7 * 86_400

# These keys shape the operations that the seed draws, so they are refused if the operations are listed.
DRAWING_KEYS = {
    "clients": ("rate", "ramp", "spike", "from", "until", "reads", "deletes"),
    "workload": ("keys", "reads", "deletes", "set_size"),
}

MOST_SEED = 2**63

_KEYS = (
    *("name", "about", "seed", "cluster", "schema", "workload", "clients", "duration", "operations"),
    *("faults", "finally", "checks", "expect"),
)


class Experiment(ExperimentSpec, Checked):
    """A cluster, a workload, the faults that strike it, and what its author expects the checks to find.

    It takes a file's keys as keywords, with `finally_` for `finally`. Any mistake raises SpecError.
    Python can also give a `Workload` of its own, functions among the `checks`, and `call` steps.
    """

    _refusal = SpecError

    # These record where the experiment came from, so that a report can say how to replay it.
    file: Path | None = None
    overrides: tuple[tuple[str, object], ...] = ()

    def __init__(self, /, **keys: Any) -> None:
        self.keys = {"finally" if name == "finally_" else name: value for name, value in keys.items()}
        top = Section(self.keys, (), _KEYS)
        self.name = top.get("name", as_name, "experiment")
        self.about = top.get("about", text, "").strip()
        self.seed = top.get("seed", integer(0, MOST_SEED), 1)
        with blamed_on(("cluster",)):
            self.cluster = spec_of(self._given("cluster", {}))
        self.duration = top.get("duration", duration, 20.0)
        if not 0 < self.duration <= _LONGEST_S:
            raise top.error("duration", "expected more than 0s, and at most 7d; `advance` makes time pass")
        self.workload = parse_workload(self._given("workload", {}), ("workload",))
        self.clients = parse_clients(
            self._given("clients", {"count": 3 * self.scale}), ("clients",), self.scale
        )
        self.schema = self._schema(
            Section(self._given("schema", {}), ("schema",), ("replication", "options", "cql"))
        )
        self.operations = top.get(
            "operations",
            lambda value, key: parse_operations(value, key, self.clients, self.workload, self.duration),
            None,
        )

        if self.operations is not None:
            self._refuse_drawing_keys()

        self.steps, self.random_faults = [], []
        top.all("faults", self._add_fault)
        self.closing = top.get("finally", each(parse_closing_step), [TimelineStep(0, HealCommand())])

        every_check = {
            name: each for name, each in applicable(self.workload).items() if name not in ON_REQUEST
        }
        checks = top.get("checks", each(self._check), list(every_check.items()))
        self.checks = dict(checks)
        if len(self.checks) < len(checks):
            raise top.error("checks", "two checks have the same name")
        groups: dict[str, GroupKind] = {client.group: "clients" for client in self.clients}
        groups |= {self.datacenter_group(each.datacenter): "datacenter" for each in self.cluster.members}
        nodes = [member.name for member in self.cluster.members]
        self.expectations = parse_expectations(
            self._given("expect", {}), ("expect",), CHECKS | self.checks, groups, nodes, self.duration
        )
        for expectation in self.expectations:
            if not expectation.scope and expectation.check not in self.checks:
                self.checks.update([self._check(expectation.check, ("expect", expectation.check))])
        self._check_clients()
        dry_run(self)

    @classmethod
    def load(cls, file: FilePath, overrides: Mapping[str, object] | None = None) -> Self:
        """Reads an experiment from a YAML file, and applies `overrides` as `vary` does."""
        document = YamlFile(Path(file))
        try:
            keys = as_mapping(document.value, (), "keys such as `faults`")
            if keys.get("cluster") is not None:
                with blamed_on(("cluster",)):
                    keys["cluster"] = with_cassandra_yaml(keys_in(keys["cluster"], Path(file).parent))
            experiment = cls(**{"name": Path(file).stem[:128]} | keys)
        except SpecError as error:
            raise document.locate(error) from None
        experiment.file = Path(file)
        return experiment.vary(overrides) if overrides else experiment

    def vary(self, overrides: Mapping[str, object]) -> Self:
        """Returns a copy with other values at these paths, such as `{"clients.consistency": "ONE"}`."""
        keys: Any = self.keys
        for path, value in overrides.items():
            keys = overridden(keys, path, value)
        try:
            varied = type(self)(**keys)
        except SpecError as error:
            changes = ", ".join(f"{path}={value}" for path, value in overrides.items())
            raise SpecError(error.problem, error.key, f"with {printable(changes[:200])}") from None
        varied.file, varied.overrides = self.file, (*self.overrides, *overrides.items())
        return varied

    @property
    def scale(self) -> int:
        """How many operations each simulated one stands for."""
        return self.cluster.capacity.scale if self.cluster.capacity else 1

    def __repr__(self) -> str:
        nodes, clients = counted(len(self.cluster.members), "node"), counted(len(self.clients), "client")
        return f"<Experiment {self.name!r}: {nodes} and {clients} for {spell(self.duration)}>"

    @property
    def unchecked(self) -> list[str]:
        """The checks that would run by default, and that `checks` leaves out."""
        return [name for name in applicable(self.workload) if name not in (*self.checks, *ON_REQUEST)]

    def bounds(self, check: str) -> list[float]:
        """Returns the bounds that its expectations set on a check, or on a measure of load."""
        return [each.bound for each in self.expectations if each.check == check]

    def datacenter_group(self, datacenter: str) -> str:
        """Returns a datacenter's name in expectations and reports. A group of clients may have its own."""
        is_taken = any(client.group == datacenter for client in self.clients)
        return f"datacenter {datacenter}" if is_taken else datacenter

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.keys,)

    def _given(self, name: str, default: object) -> Any:
        return default if self.keys.get(name) is None else self.keys[name]

    def _schema(self, section: Section) -> list[tuple[str, KeyPath]]:
        """Returns the statements that set the cluster up, each with the key to name if it fails."""
        replication = section.get(
            "replication", _replication, _replication(min(3, len(self.cluster.members)), ())
        )
        statements = [
            (f"CREATE KEYSPACE {KEYSPACE} WITH replication = {replication}", ("schema", "replication"))
        ]
        options = section.get("options", _table_options, "")
        if self.workload.columns:
            statements += [
                (f"CREATE TABLE {KEYSPACE}.{TABLE} ({self.workload.columns}){options}", ("schema", "options"))
            ]
        elif options:
            raise section.error(
                "options", "this workload has no table of its own; put options in your CREATE TABLE"
            )
        return [*statements, *section.all("cql", lambda value, at: (text(value, at), at))]

    def _add_fault(self, written: object, key: KeyPath) -> None:
        fields = {"random": None} if written == "random" else written
        if isinstance(fields, Mapping) and "random" in fields:
            parse = partial(RandomFaults.parse, members=self.cluster.members, end=self.duration)
            self.random_faults.append(Section(fields, key, ["random"]).need("random", parse))
        else:
            # A step that does not repeat always has room, as shrinking lists every step that was drawn.
            self.steps += parse_steps(written, key, self.duration, max(1, MOST_STEPS - len(self.steps)))

    def _check(self, written: object, key: KeyPath) -> tuple[str, Check]:
        if callable(written):
            return getattr(written, "__name__", "custom"), written
        name = one_of(CHECKS)(written, key)
        if name not in (possible := applicable(self.workload)):
            raise SpecError(f"{name} does not apply to this workload; choose from {', '.join(possible)}", key)
        return name, CHECKS[name]

    def _refuse_drawing_keys(self) -> None:
        for section, names in DRAWING_KEYS.items():
            for fields, key in each(lambda *found: found)(self._given(section, {}), (section,)):
                for name in names:
                    if isinstance(fields, Mapping) and name in fields:
                        raise SpecError("this has no effect on listed `operations`", (*key, name))

    def _check_clients(self) -> None:
        sent = sum(
            client.rates.count(*client.working_time(self.duration)) / client.thinning
            for client in self.clients
        )
        if self.operations is None and sent > MOST_OPERATIONS:
            raise SpecError(
                f"these rates and the duration make over {MOST_OPERATIONS:,} operations", ("clients",)
            )
        for client in self.clients:
            if self.operations is None and client.start >= self.duration:
                raise SpecError(
                    f"this is after the end: the duration is {self.duration:g}s", (*client.key, "from")
                )
            if client.deletes and not {"delete", "remove"} & set(self.workload.actions):
                raise SpecError("this workload deletes nothing", (*client.key, "deletes"))
            if client.reads is not None and "read" not in self.workload.actions:
                raise SpecError("the weights of the statements decide this", (*client.key, "reads"))


def _rebuild(keys: dict[str, Any]) -> Experiment:
    return Experiment(**keys)


def _replication(value: object, key: KeyPath) -> str:
    """A number means SimpleStrategy. A mapping gives each datacenter its own replication factor."""
    factor = integer(0, 1_000)
    if not isinstance(value, Mapping):
        return f"{{'class': 'SimpleStrategy', 'replication_factor': {factor(value, key)}}}"
    factors = [
        f"{_quoted(name)}: {factor(count, (*key, name))}"
        for name, count in as_mapping(value, key, "").items()
    ]
    return "{" + ", ".join(["'class': 'NetworkTopologyStrategy'", *factors]) + "}"


def _table_options(value: object, key: KeyPath) -> str:
    options = []
    for name, option in as_mapping(value, key, "a mapping such as {gc_grace_seconds: 60}").items():
        if not re.fullmatch(r"[A-Za-z_]+", name):
            raise SpecError("this is no table option", (*key, name))
        options.append(f"{name} = {_constant(option, (*key, name))}")
    return f" WITH {' AND '.join(options)}" if options else ""


def _constant(value: object, key: KeyPath) -> str:
    if isinstance(value, Mapping):
        return (
            "{"
            + ", ".join(f"{_quoted(str(name))}: {_quoted(str(each))}" for name, each in value.items())
            + "}"
        )
    return _quoted(text(value, key))


def _quoted(words: str) -> str:
    return "'" + words.replace("'", "''") + "'"
