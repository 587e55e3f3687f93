"""Commands for nodes that run in containers or on other machines."""

import os
from contextlib import closing
from pathlib import Path
from shlex import quote
from typing import Annotated, Any

import typer

import ringlab
from ringlab.cli.common import ClusterFileOption, NodesOption, for_example, given_keys, or_default
from ringlab.cluster.deploy import secret
from ringlab.cluster.deploy.keeper_client import (
    KEEPER_PORT,
    KEEPER_STEP,
    STORAGE_STEP,
    is_healthy,
    keeper_address,
)
from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.cluster.targets import words_of
from ringlab.config.addresses import DEFAULT_PORT
from ringlab.config.load import describe
from ringlab.host.tls import Tls
from ringlab.rpc.grpc.server import ClusterAccess
from ringlab.util.user_errors import ClusterError

app = typer.Typer()
PANEL = "Deployment"
_LOOPBACK = "127.0.0.1"


def _flag(name: str, metavar: str, help: str, *short: str, **more: Any) -> Any:
    """Declares an option of `ringlab node`. Each may come from the environment, as is usual in containers."""
    variable = f"RINGLAB_NODE_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", *short, metavar=metavar, help=help, envvar=variable, **more)


def _port(name: str, help: str) -> Any:
    return _flag(name, "P", help, min=1, max=65_535)


Certificates = Annotated[Path | None, _flag("tls", "FOLDER", "Speak TLS, with the certificates there.")]


@app.command(
    rich_help_panel=PANEL,
    epilog=for_example(
        "node --address 192.0.2.1", "node --address 192.0.2.2 --seeds 192.0.2.1 --secret-file secret"
    ),
)
def node(
    seeds: Annotated[
        str | None, _flag("seeds", "HOST[:P],...", "Keepers to join through. The first founds the cluster.")
    ] = None,
    address: Annotated[
        str | None, _flag("address", "IP", f"Where drivers and commands reach it: by default {_LOOPBACK}.")
    ] = None,
    listen: Annotated[str | None, _flag("listen", "IP", "Where it listens, if not on --address.")] = None,
    internal_host: Annotated[
        str | None, _flag("internal-host", "HOST", "Where other nodes reach it, if not at --address.")
    ] = None,
    port: Annotated[int | None, _port("port", f"For clients: by default {DEFAULT_PORT}.")] = None,
    storage_port: Annotated[
        int | None, _port("storage-port", f"For other nodes: by default {STORAGE_STEP} above --port.")
    ] = None,
    keeper_port: Annotated[
        int | None, _port("keeper-port", f"For commands: by default {KEEPER_STEP} above --port.")
    ] = None,
    metrics_port: Annotated[int | None, _port("metrics-port", "Serve Prometheus metrics there.")] = None,
    file: Annotated[
        Path | None, _flag("file", "FILE", "A cluster.yaml: its settings, and this node's place in it.", "-f")
    ] = None,
    cassandra_yaml: Annotated[
        Path | None, _flag("cassandra-yaml", "FILE", "Take settings from a cassandra.yaml of 3.11 to 5.0.")
    ] = None,
    init: Annotated[
        list[Path] | None, _flag("init", "PATH", "CQL scripts to run if this node founds the cluster.")
    ] = None,
    name: Annotated[str | None, _flag("name", "NAME", "n1, n2, ...: by default the next.")] = None,
    datacenter: Annotated[str | None, _flag("datacenter", "NAME", "By default the last node's.")] = None,
    rack: Annotated[str | None, _flag("rack", "NAME", "By default the last in its datacenter.")] = None,
    replaces: Annotated[str | None, _flag("replace", "NODE", "Take the tokens of this dead node.")] = None,
    no_bootstrap: Annotated[
        bool,
        typer.Option(
            "--no-bootstrap", help="Stream nothing: `rebuild` it later.", envvar="RINGLAB_NODE_NO_BOOTSTRAP"
        ),
    ] = False,
    secret_file: Annotated[
        Path | None, _flag("secret-file", "FILE", "The cluster's secret: by default `secret` in its folder.")
    ] = None,
    password_file: Annotated[
        Path | None, _flag("password-file", "FILE", "Ask clients for this password, and not a random one.")
    ] = None,
    no_password: Annotated[
        bool,
        typer.Option(
            "--no-password",
            help="Let in any client, even beyond loopback.",
            envvar="RINGLAB_NODE_NO_PASSWORD",
        ),
    ] = False,
    tls: Certificates = None,
) -> None:
    """Run one node in the foreground, which founds a cluster or joins one through its seeds.

    Its data lives in .ringlab, or in $RINGLAB_DIR. Beyond loopback, it asks clients for a password.
    Where no option says otherwise, it follows the CASSANDRA_* variables of the official image.
    """
    from ringlab.cluster.deploy import main
    from ringlab.cluster.deploy.image_variables import read_image_variables
    from ringlab.cluster.deploy.options import NodeOptions
    from ringlab.cluster.real.init_scripts import find_scripts

    folder = ClusterFolder.default()
    image = read_image_variables(os.environ, with_addresses=address is None)
    keys = image.keys | given_keys(cassandra_yaml=cassandra_yaml)
    # Without a cluster.yaml, only the node itself is described, and it chooses its own tokens.
    spec = describe(file, keys if file else keys | {"nodes": 1}).for_processes() if file or keys else None
    seeds, address = seeds or image.seeds, address or image.address or _LOOPBACK
    port = port or (spec.port if spec else None) or DEFAULT_PORT
    options = NodeOptions(
        secret_file=secret_file or folder.path / "secret",
        spec=spec,
        is_placed=file is not None,
        scripts=tuple(find_scripts(init or ())),
        allows_all=no_password or image.allows_all,
        seeds=tuple(map(keeper_address, words_of(seeds))) if seeds else (),
        name=name,
        datacenter=datacenter or (None if replaces else image.datacenter),
        rack=rack or (None if replaces else image.rack),
        replaces=replaces,
        auto_bootstrap=not no_bootstrap,
        address=address,
        listen=listen or image.listen or address,
        internal_host=internal_host or image.internal_host or "",
        port=port,
        storage_port=storage_port or port + STORAGE_STEP,
        keeper_port=keeper_port or port + KEEPER_STEP,
        metrics_port=metrics_port,
        password=secret.read(password_file, shortest=1) if password_file else "",
        tls=_checked(tls or (spec.tls if spec else None)),
    )
    main.run(folder, options)


@app.command(rich_help_panel=PANEL, epilog=for_example("attach 127.0.0.1 --secret-file deploy/secret"))
def attach(
    seeds: Annotated[list[str], typer.Argument(metavar="HOST[:P]...", help="Any of its keepers.")],
    secret_file: Annotated[Path, typer.Option(metavar="FILE", help="The cluster's secret.")],
    tls: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Trust the ca.crt there.")] = None,
) -> None:
    """Point the other commands at a cluster that `ringlab node` or Compose runs."""
    from ringlab.cluster.deploy.backend import DeploymentBackend

    access = ClusterAccess(secret.read(secret_file), _trusted(tls))
    with closing(
        DeploymentBackend(ClusterFolder.default(), list(map(keeper_address, words_of(seeds))), access)
    ) as cluster:
        cluster.attach()
        print(f"Attached to {', '.join(cluster.nodes)}. Next: `ringlab status`, `cqlsh`, `env` or `detach`.")


@app.command(rich_help_panel=PANEL, epilog=for_example("detach"))
def detach() -> None:
    """Forget the cluster of `ringlab attach`, and leave it running."""
    ClusterFolder.default().detach()
    print("Detached.")


@app.command(rich_help_panel=PANEL, epilog=for_example("health", f"health n2:{KEEPER_PORT}"))
def health(
    keeper: Annotated[str, typer.Argument(metavar="HOST[:P]", help="The node's keeper.")] = _LOOPBACK,
    tls: Certificates = None,
) -> None:
    """Exit with 0 if the node of a `ringlab node` serves clients, and otherwise with 1."""
    place = keeper_address(keeper)
    try:
        healthy = is_healthy(place, _trusted(tls))
    except ConnectionError:
        raise ClusterError(f"nothing answers at {place}") from None
    if not healthy:
        raise ClusterError(f"the node at {place} is not serving")
    print("Serving.")


@app.command(rich_help_panel=PANEL, epilog=for_example("compose", "compose -n 5 --out five --build ."))
def compose(
    file: ClusterFileOption = None,
    nodes: NodesOption = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("deploy"),
    image: Annotated[
        str, typer.Option(metavar="NAME", help="Never pulled.")
    ] = f"ringlab:{ringlab.__version__}",
    build: Annotated[
        Path | None, typer.Option(metavar="CHECKOUT", help="Have Compose build the image from this source.")
    ] = None,
) -> None:
    """Write Docker Compose files: a container and a volume for each node, published on loopback."""
    from ringlab.cluster.deploy.compose import write
    from ringlab.config.cluster_file import keys_in, with_cassandra_yaml
    from ringlab.config.yaml_file import YamlFile

    file, given = or_default(file), given_keys(nodes=nodes)
    spec = describe(file, given).for_processes()
    keys = (
        with_cassandra_yaml(keys_in(YamlFile(file).value, file.parent))
        if file
        else {"nodes": len(spec.members)}
    )
    if given:
        keys = {key: value for key, value in keys.items() if key != "datacenters"} | given
    places = write(out, spec, keys, image, build)
    print(f"Wrote compose.yaml, .env and secret in {out}. Next:")
    if not build:
        print(f"  docker build -t {quote(image)} -f deploy/Dockerfile .   # in ringlab's checkout")
    print(f"  docker compose -f {quote(str(out / 'compose.yaml'))} up --wait")
    trust = f" --tls {quote(spec.tls)}" if spec.tls else ""
    print(f"  ringlab attach {places[0]} --secret-file {quote(str(out / 'secret'))}{trust}")


@app.command(rich_help_panel=PANEL, epilog=for_example("certs certs", "certs certs 192.0.2.1 db.example.org"))
def certs(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER")],
    hosts: Annotated[
        list[str] | None,
        typer.Argument(metavar="HOST...", help="Nodes' names and addresses, besides loopback and Compose's."),
    ] = None,
) -> None:
    """Write a certificate, its key and its authority, for TLS."""
    from ringlab.cluster.real.certificates import issue  # The cryptography package is slow to import.

    issue(Tls(folder), hosts or ())
    print(f"Wrote ca.crt, tls.crt and tls.key in {folder}.")


def _checked(folder: Path | str | None) -> Tls | None:
    if not folder:
        return None
    (tls := Tls(Path(folder).absolute())).server_context()
    return tls


def _trusted(folder: Path | None) -> Tls | None:
    """Reads only the authority's certificate, which is all that a client needs."""
    if not folder:
        return None
    (tls := Tls(folder.absolute())).client_context()
    return tls
