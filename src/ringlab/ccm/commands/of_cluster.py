"""The commands of the form `ccm COMMAND`."""

from argparse import ArgumentTypeError

from ringlab.ccm import folders
from ringlab.ccm.cluster import CcmCluster, remove_cluster
from ringlab.ccm.commands.declaration import (
    JVM_ARG,
    START,
    STOP,
    UPDATECONF,
    CcmCommands,
    CcmInvocation,
    settings_of,
    switch,
    value,
)
from ringlab.ccm.errors import ArgumentError
from ringlab.ccm.node import BINARY_PORT, STORAGE_PORT
from ringlab.ccm.options import parse_interface

COMMANDS = CcmCommands()
_VNODES = 256


def _counts(text: str) -> int | list[int]:
    if not all(map(str.isdecimal, words := text.split(":"))):
        raise ArgumentTypeError("expected a number such as 3, or one for each datacenter, such as 2:2")
    return list(map(int, words)) if ":" in text else int(text)


_POPULATE = (
    value("-n --nodes", "A number, or one for each datacenter: 2:2.", type=_counts),
    value("-i --ipprefix", "What comes before a node's number in its address: 127.0.0. by default."),
    value("-I --ip-format", "The same as a format: 127.0.0.%%d."),
    switch("--vnodes", f"Give each node {_VNODES} tokens, and not one."),
    switch("-d --debug", "This changes nothing."),
)


@COMMANDS.add(
    "create",
    value("name", "The cluster's name."),
    value("-v --version", "From 3.11 to 5.0. ringlab always answers as 5.0."),
    *_POPULATE,
    switch("-s --start", "Start the nodes."),
    switch("--no-switch", "Keep the current cluster."),
    switch("--pwd-auth", "Use PasswordAuthenticator."),
    value("-p --partitioner", "Only Murmur3Partitioner."),
    value("--datadirs", "Only 1.", type=int, default=1),
    JVM_ARG,
    switch("-b --binary-protocol --root --quiet", "These change nothing."),
    switch("-D --debug-log -T --trace-log", "These change nothing: nodes log at INFO."),
    refused="--install-dir --dse --dse-username --dse-password --dse-credentials -o --opsc --scylla --ssl "
    "--node-ssl --require_client_auth --byteman --profile --profile-opts -S --use-single-interface",
)
def _create(given: CcmInvocation) -> None:
    """Create a cluster, and make it the current one."""
    if given.nodes is None and (given.vnodes or given.start):
        raise ArgumentError("--vnodes and --start go with --nodes")
    try:
        cluster = CcmCluster(given.path, given.name, given.partitioner, version=given.version)
    except FileExistsError as error:
        raise ArgumentError(f"Cannot create cluster: {error.filename} exists") from None
    try:
        cluster.set_datadir_count(given.datadirs)
        if given.debug_log:
            cluster.set_log_level("DEBUG")
        if given.pwd_auth:
            cluster.enable_pwd_auth()
        if given.nodes is not None:
            _add_nodes(cluster, given)
    except ArgumentError:
        cluster.remove()
        raise
    if not given.no_switch:
        folders.switch_cluster(given.path, given.name)
        print(f"Current cluster is now: {given.name}")
    if given.start:
        cluster.start(jvm_args=given.jvm_arg)


@COMMANDS.add("populate", *_POPULATE, refused="--byteman -S --use-single-interface")
def _populate(given: CcmInvocation) -> None:
    """Describe the nodes of the current cluster."""
    if given.nodes is None:
        raise ArgumentError("give the number of nodes with -n")
    _add_nodes(given.cluster(), given)


def _add_nodes(cluster: CcmCluster, given: CcmInvocation) -> None:
    if given.ipprefix and given.ip_format:
        raise ArgumentError("give either -i or -I")
    cluster.populate(given.nodes, use_vnodes=given.vnodes, ipprefix=given.ipprefix, ipformat=given.ip_format)
    if given.vnodes:
        cluster.set_configuration_options({"num_tokens": _VNODES})


@COMMANDS.add(
    "add",
    value("name", "The node's name."),
    value("-i --itf", "Its address."),
    value("--binary-itf", "HOST[:PORT] for clients."),
    value("-l --storage-itf", "HOST[:PORT] for its peers."),
    switch("-b --auto-bootstrap", "Stream its data to it when it joins."),
    switch("-s --seeds", "Make it a seed, which never bootstraps."),
    value("-n --token", "Its initial token."),
    value("-d --data-center", "Its datacenter."),
    value("--rack", "Its rack."),
    value("-j --jmx-port", "This is only shown: there is no JMX.", default="7199"),
    value("-r --remote-debug-port", "This is only shown.", default="2000"),
    value("-t --thrift-itf", "This changes nothing, as in Cassandra 5.0."),
    refused="--dse --scylla",
)
def _add(given: CcmInvocation) -> None:
    """Describe one more node. It joins when it is started."""
    storage, binary = given.storage_itf or given.itf, given.binary_itf or given.itf
    if not (storage and binary):
        raise ArgumentError("give the node's address with -i, or with both --storage-itf and --binary-itf")
    cluster = given.cluster()
    node = cluster.create_node(
        given.name,
        given.auto_bootstrap,
        None,
        parse_interface(storage, STORAGE_PORT),
        given.jmx_port,
        given.remote_debug_port,
        given.token,
        binary_interface=parse_interface(binary, BINARY_PORT),
    )
    cluster.add(node, given.seeds, given.data_center, given.rack)


@COMMANDS.add("updateconf", *UPDATECONF)
def _updateconf(given: CcmInvocation) -> None:
    """Change cassandra.yaml for all nodes, from their next start."""
    given.cluster().set_configuration_options(settings_of(given))


@COMMANDS.add("start", *START, refused="--profile --profile-opts")
def _start(given: CcmInvocation) -> None:
    """Start the nodes that are down."""
    if not (cluster := given.cluster()).nodes:
        raise ArgumentError("No node in this cluster yet; `ccm populate` describes some")
    cluster.start(given.no_wait, wait_other_notice=not given.skip_wait_other_notice, jvm_args=given.jvm_arg)


@COMMANDS.add("stop", *STOP, switch("-v --verbose", "Name the nodes that were down."), refused="--hang-up")
def _stop(given: CcmInvocation) -> None:
    """Stop all nodes."""
    if (down := given.cluster().stop(gently=not given.not_gently)) and given.verbose:
        print("The following nodes were not running:", *(node.name for node in down))


@COMMANDS.add("status", switch("-v --verbose", "Show each node's description too."))
def _status(given: CcmInvocation) -> None:
    """Show which nodes are up."""
    given.cluster().show(given.verbose)


@COMMANDS.add("liveset")
def _liveset(given: CcmInvocation) -> None:
    """Print the addresses of the nodes that are up."""
    print(",".join(node.address() for node in given.cluster().nodes.values() if node.is_live()))


@COMMANDS.add("list")
def _list(given: CcmInvocation) -> None:
    """List the clusters, with a star at the current one."""
    current = folders.current_cluster_name(given.path)
    for name in folders.cluster_names(given.path):
        print(f" {'*' if name == current else ' '}{name}")


@COMMANDS.add("switch", value("name", "The cluster's name."))
def _switch(given: CcmInvocation) -> None:
    """Make another cluster the current one."""
    if given.name not in folders.cluster_names(given.path):
        raise ArgumentError(f"{given.name} is not a cluster of ringlab's ccm; `ccm list` names those")
    folders.switch_cluster(given.path, given.name)


@COMMANDS.add("clear")
def _clear(given: CcmInvocation) -> None:
    """Stop all nodes, and delete their data."""
    given.cluster().clear()


@COMMANDS.add("remove", value("name", "By default the current one.", nargs="?"))
def _remove(given: CcmInvocation) -> None:
    """Stop a cluster, and delete it."""
    remove_cluster(given.path, given.name or given.current())


@COMMANDS.add("flush")
def _flush(given: CcmInvocation) -> None:
    """Flush every node that is up."""
    given.cluster().flush()


@COMMANDS.add("compact")
def _compact(given: CcmInvocation) -> None:
    """Compact every node that is up."""
    given.cluster().compact()


@COMMANDS.add("checklogerror")
def _checklogerror(given: CcmInvocation) -> None:
    """Print the errors that the nodes have logged."""
    for node in given.cluster().nodelist():
        for lines in node.grep_log_for_errors():
            print(*lines, sep="\n")
