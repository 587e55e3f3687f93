"""The commands that show the cluster as one node sees it."""

import re
from collections import defaultdict
from contextlib import suppress
from typing import Final

from ringlab.cluster.commands.inspect import node_report
from ringlab.model.schema.tables import TRACES
from ringlab.model.topology.membership import Status
from ringlab.node.system_tables.system import RELEASE_VERSION
from ringlab.nodetool.formats import aligned, file_size, listed
from ringlab.nodetool.invocation import Invocation, NodetoolCommands, NodetoolExit
from ringlab.ring.replication import Placement
from ringlab.util.user_errors import ClusterError, UsageError

COMMANDS: Final = NodetoolCommands()

_STATES: Final = {
    Status.JOINING: "Joining",
    Status.LEAVING: "Leaving",
    Status.REMOVING: "Leaving",
    Status.MOVING: "Moving",
}


def _state(run: Invocation, node: str) -> str:
    return _STATES.get(run.membership.entries[node].status, "Normal")


def _tokens_by_datacenter(run: Invocation) -> dict[str, list[tuple[int, str]]]:
    """Returns the tokens in order, each with its node. Those of joining nodes are included."""
    members = [endpoint.member for endpoint in run.membership.endpoints]
    found = defaultdict(list)
    for token, name, datacenter in sorted((t, m.name, m.datacenter) for m in members for t in m.tokens):
        found[datacenter].append((token, name))
    return dict(sorted(found.items()))


def _ownership(run: Invocation, name: str | None) -> tuple[dict[str, float], str]:
    """Returns each node's share of the replicas, or else no shares and a note that says why."""
    if name and (name not in run.schema.keyspaces or run.schema.keyspaces[name].virtual):
        run.print("", f"Error: The keyspace {name}, does not exist")
        raise NodetoolExit
    keyspaces = [run.schema.keyspaces[name]] if name else run.schema.user_keyspaces
    strategy, *others = {each.strategy for each in keyspaces or [run.schema.keyspaces[TRACES]]}
    if others:
        return {}, (
            "Note: Non-system keyspaces don't have the same replication settings, "
            "effective ownership information is meaningless"
        )
    if strategy is None:
        return {}, "Note: Ownership values for keyspaces with LocalStrategy are meaningless"
    return Placement(run.membership.ring, strategy).ownership(), ""


def _loads(run: Invocation) -> dict[str, str]:
    """A node that is up is asked for its load. For any other, this is the last that gossip brought."""
    loads = {}
    for name, heard in run.report.gossip.items():
        load = heard.load
        if heard.up and name in run.cluster.nodes:
            with suppress(ClusterError):
                load = node_report(run.cluster.backend, name).load
        loads[name] = "?" if load is None else file_size(load)
    return loads


@COMMANDS.command("status", "Show each node's state, load and ownership", "[<keyspace>]")
def _status(run: Invocation) -> None:
    shares, note = _ownership(run, next(iter(run.arguments), None))
    loads, datacenters = _loads(run), _tokens_by_datacenter(run)
    # Cassandra compares the datacenters with the tokens here, and not the nodes.
    has_one_token = len(datacenters) >= sum(map(len, datacenters.values()))

    def row(*cells: object, tokens: object, token: object) -> list[object]:
        return [*cells[:5], token, cells[5]] if has_one_token else [*cells[:3], tokens, *cells[3:]]

    def row_of(name: str) -> list[object]:
        endpoint, state = (
            run.membership.by_name[name],
            "DU"[run.report.gossip[name].up] + _state(run, name)[0],
        )
        owns, member = f"{shares[name]:.1%}" if name in shares else "?", endpoint.member
        cells = state, run.address(name), loads[name], owns, endpoint.host_id, member.rack
        return row(*cells, tokens=len(member.tokens), token=member.tokens[0])

    headings = "--", "Address", "Load", "Owns" if note else "Owns (effective)", "Host ID", "Rack"
    names = {dc: {name for _, name in tokens} for dc, tokens in datacenters.items()}
    nodes = {dc: [name for name in run.membership.by_name if name in some] for dc, some in names.items()}
    rows = [
        row(*headings, tokens="Tokens", token="Token"),
        *(row_of(n) for some in nodes.values() for n in some),
    ]
    heading, *lines = aligned(rows, "  ")
    for datacenter, some in nodes.items():
        title = f"Datacenter: {datacenter}"
        run.print(
            title, "=" * len(title), "Status=Up/Down", "|/ State=Normal/Leaving/Joining/Moving", heading
        )
        run.print(*(lines.pop(0) for _ in some), "")
    run.print(*filter(None, [note]))


@COMMANDS.command("ring", "Show each token and its node", "[<keyspace>]")
def _ring(run: Invocation) -> None:
    shares, note = _ownership(run, next(iter(run.arguments), None))
    loads, endpoints = _loads(run), run.membership.by_name
    width = max(len(run.address(name, with_port=True)) for name in endpoints)
    widths = width + 2, 12, 7, 8, 16, 20, 44

    def line(*cells: object) -> str:
        return "".join(map(str.ljust, map(str, cells), widths))

    run.print("")
    for datacenter, tokens in _tokens_by_datacenter(run).items():
        run.print(f"Datacenter: {datacenter}", "=" * 10)
        run.print(line("Address", "Rack", "Status", "State", "Load", "Owns", "Token"))
        run.print(line(*[""] * 6, tokens[-1][0]) if len(tokens) > 1 else "")
        for token, name in tokens:
            place = run.address(name), endpoints[name].member.rack
            state = "Up" if run.report.gossip[name].up else "Down", _state(run, name)
            run.print(
                line(*place, *state, loads[name], f"{shares[name]:.2%}" if name in shares else "?", token)
            )
        run.print("")
    if any(len(each.member.tokens) > 1 for each in endpoints.values()):
        run.print('  Warning: "nodetool ring" is used to output all the tokens of a node.')
        run.print('  To view status related info of a node use "nodetool status" instead.', "")
    run.print("", f"  {note}")


@COMMANDS.command("describecluster", "Show the cluster's name, schema versions and keyspaces")
def _describe_cluster(run: Invocation) -> None:
    gossip = run.report.gossip
    is_dynamic = run.cluster.backend.settings_of(run.local.member).dynamic_snitch
    run.print(
        "Cluster Information:",
        f"\tName: {run.report.cluster_name}",
        "\tSnitch: org.apache.cassandra.locator.GossipingPropertyFileSnitch",
        f"\tDynamicEndPointSnitch: {'enabled' if is_dynamic else 'disabled'}",
        "\tPartitioner: org.apache.cassandra.dht.Murmur3Partitioner",
        "\tSchema versions:",
    )
    versions = defaultdict(list)
    for name, heard in gossip.items():
        versions[(heard.up and heard.schema_version) or "UNREACHABLE"].append(run.address(name))
    for version, addresses in versions.items():
        run.print(f"\t\t{version}: {listed(addresses)}", "")
    states, live = [_state(run, name) for name in gossip], sum(heard.up for heard in gossip.values())
    run.print("Stats for all nodes:", f"\tLive: {live}")
    run.print(*(f"\t{state}: {states.count(state)}" for state in ("Joining", "Moving", "Leaving")))
    run.print(f"\tUnreachable: {len(gossip) - live}", "", "Data Centers: ")
    for datacenter, tokens in _tokens_by_datacenter(run).items():
        names = {name for _, name in tokens}
        run.print(f"\t{datacenter} #Nodes: {len(names)} #Down: {sum(not gossip[name].up for name in names)}")
    everyone = (run.address(name, with_port=True) for name in gossip)
    run.print("", "Database versions:", f"\t{RELEASE_VERSION}: {listed(everyone)}", "", "Keyspaces:")
    for keyspace in (each for each in run.schema.keyspaces.values() if not each.virtual):
        options = keyspace.replication
        strategy, spelled = options.pop("class"), ", ".join(map("=".join, options.items()))
        run.print(f"\t{keyspace.name} -> Replication class: {strategy} {{{spelled}}}")
    if note := _ownership(run, None)[1]:
        run.print("", note)


@COMMANDS.command("describering", "Show each token range of a keyspace, and its replicas", "<keyspace>")
def _describe_ring(run: Invocation) -> None:
    (name,), ring, endpoints = run.arguments, run.membership.ring, run.membership.by_name
    run.print(f"Schema Version:{run.report.gossip[run.node].schema_version}", "TokenRange: ")
    if name not in run.schema.keyspaces:
        raise ClusterError(f"No such keyspace: {name}")
    if (strategy := run.schema.keyspaces[name].strategy) is None:
        raise ClusterError(f"There is no ring for the keyspace: {name}")
    placement, with_port = Placement(ring, strategy), "print-port" in run.options
    for left, right in ring.ranges():
        replicas = [endpoints[each] for each in placement.replicas(right)]
        details = (
            f"EndpointDetails(host:{run.address(m.name)}, datacenter:{m.datacenter}, rack:{m.rack})"
            for m in (each.member for each in replicas)
        )
        run.print(
            f"\tTokenRange(start_token:{left}, end_token:{right}, "
            f"endpoints:{listed(run.address(each.name) for each in replicas)}, "
            f"rpc_endpoints:{listed(each.address + f':{each.port}' * with_port for each in replicas)}, "
            f"endpoint_details:{listed(details)})"
        )


@COMMANDS.command("getendpoints", "Show the replicas of a partition", "<keyspace> <table> <key>")
def _get_endpoints(run: Invocation) -> None:
    """Colons separate the parts of a composite key, and a backslash keeps a colon in a part."""
    keyspace, name, key = run.arguments
    if keyspace not in run.schema.keyspaces:
        raise UsageError(f"Unknown keyspace '{keyspace}'")
    if (table := run.schema.keyspaces[keyspace].tables.get(name)) is None:
        raise UsageError(f"Unknown table '{name}' in keyspace '{keyspace}'")
    if (strategy := run.schema.keyspaces[keyspace].strategy) is None:
        run.print(run.address(run.node))
        return
    parts = [part.replace("\\:", ":") for part in re.split(r"(?<!\\):", key)]
    try:
        token = run.cluster.where(table.cql_name, *parts if len(table.partition_key) > 1 else [key]).token
    except UsageError as error:
        raise ClusterError(str(error)) from None
    run.print(*map(run.address, Placement(run.membership.ring, strategy).replicas(token)))


@COMMANDS.command("gossipinfo", "Show what gossip has brought of each node")
def _gossip_info(run: Invocation) -> None:
    for name, heard in run.report.gossip.items():
        run.print(
            f"/{run.address(name)}", f"  generation:{heard.generation}", f"  heartbeat:{heard.heartbeat}"
        )
        run.print(*(f"  {state}:{heard.version}:{value}" for state, value in heard.states.items()))
        has_tokens = heard.endpoint.member.tokens
        run.print(f"  TOKENS:{heard.version}:<hidden>" if has_tokens else "  TOKENS: not present")
    run.print("")
