"""Docker Compose files for a cluster.yaml: a container and a volume for each node."""

import re
from collections.abc import Mapping
from os.path import relpath
from pathlib import Path
from typing import Any

import yaml

from ringlab.cluster.deploy import secret
from ringlab.cluster.deploy.keeper_client import KEEPER_STEP, METRICS_STEP, STORAGE_STEP
from ringlab.cluster.processes.folder.files import write_private
from ringlab.cluster.processes.lifecycle import MAX_PROCESSES
from ringlab.config import addresses
from ringlab.config.spec import ClusterSpec
from ringlab.host.tls import Tls
from ringlab.model.endpoint import Endpoint
from ringlab.util.user_errors import ClusterError, UsageError

_HEADER = "# Written by `ringlab compose`, which overwrites it.\n"
_DATA, _FILE, _SECRETS = "/var/lib/ringlab", "/etc/ringlab.yaml", str(secret.CONTAINER_SECRETS)
_MOST_SEEDS = 3


def write(
    folder: Path, spec: ClusterSpec, keys: Mapping[str, object], image: str, checkout: Path | None
) -> list[str]:
    """Writes compose.yaml and its secrets, and returns the keepers' addresses as seen from the host.

    `keys` are the contents of the cluster.yaml from which `spec` was built.
    """
    if len(spec.members) > MAX_PROCESSES:
        raise UsageError(f"the limit is {MAX_PROCESSES} containers")
    if checkout and not (checkout / "deploy" / "Dockerfile").is_file():
        raise UsageError(f"{checkout} is not a checkout of ringlab: it has no deploy/Dockerfile")
    compose_file, variables, secret_file = folder / "compose.yaml", folder / ".env", folder / "secret"
    for path in compose_file, variables:
        if path.exists() and not path.read_bytes().startswith(_HEADER.strip().encode()):
            raise ClusterError(
                f"{path} is in the way, and is not ringlab's; choose another folder with --out"
            )
    endpoints = addresses.assign(spec, spec.members)
    if endpoints[-1].port + METRICS_STEP >= 2**16:
        raise UsageError(f"a node needs ports up to {METRICS_STEP} above its own; choose a lower one")
    if not secret_file.exists():
        secret.create(secret_file)

    # Secrets are passed as variables. One from a file would keep its owner and mode, and the container could
    # not read it.
    secrets = {"secret": secret.read(secret_file)}
    if spec.tls:
        tls = Tls(Path(spec.tls))
        secrets |= {path.name: path.read_text() for path in (tls.ca, tls.certificate, tls.key)}
    if any("'" in text or "\\" in text for text in secrets.values()):
        raise UsageError(
            "a .env file cannot hold a secret or a certificate with a quote or a backslash in it"
        )
    lines = [f"{_variable(name)}='{text}'\n" for name, text in secrets.items()]
    write_private(variables, "".join([_HEADER, *lines]).encode())

    # The image is never pulled, since one of that name in a registry would be a stranger's.
    built: dict[str, Any] = {"image": image, "pull_policy": "never"}
    building = (
        {"build": {"context": relpath(checkout, folder), "dockerfile": "deploy/Dockerfile"}}
        if checkout
        else {}
    )
    seeds = ",".join(f"{each.name}:{each.port + KEEPER_STEP}" for each in endpoints[:_MOST_SEEDS])
    services = {each.name: built | _service(each, seeds, list(secrets)) for each in endpoints}
    # Only one service builds the image, since two builds of one tag collide.
    services[endpoints[0].name] |= building
    described = {key: value for key, value in keys.items() if key != "tls"}
    project = {
        "name": "-".join(dict.fromkeys(["ringlab", *re.findall("[a-z0-9]+", spec.name.lower())])),
        "services": services,
        "volumes": {each.name: {} for each in endpoints},
        "configs": {"cluster": {"content": yaml.safe_dump(described, sort_keys=False)}},
        "secrets": {name: {"environment": _variable(name)} for name in secrets},
    }
    text = yaml.dump(project, Dumper=_Dumper, sort_keys=False, width=200)
    # Compose would take a single `$` in one of the user's names for a variable.
    compose_file.write_text(_HEADER + text.replace("$", "$$"))
    if not (ignored := folder / ".gitignore").exists():
        ignored.write_text(f"/{variables.name}\n/{secret_file.name}\n")
    return [f"{each.address}:{each.port + KEEPER_STEP}" for each in endpoints]


def _service(node: Endpoint, seeds: str, secrets: list[str]) -> dict[str, Any]:
    ports = [node.port + step for step in (0, STORAGE_STEP, KEEPER_STEP, METRICS_STEP)]
    flags = {
        "NAME": node.name,
        "FILE": _FILE,
        "SEEDS": seeds,
        "LISTEN": "0.0.0.0",
        "ADDRESS": node.address,
        "INTERNAL_HOST": node.name,
        "PORT": str(node.port),
        "METRICS_PORT": str(node.port + METRICS_STEP),
        "SECRET_FILE": f"{_SECRETS}/secret",
    } | ({"TLS": _SECRETS} if len(secrets) > 1 else {})
    return {
        "command": ["ringlab", "node"],
        "init": True,
        "cap_drop": ["ALL"],
        "environment": {"RINGLAB_DIR": _DATA} | {f"RINGLAB_NODE_{name}": flags[name] for name in flags},
        "ports": [f"{node.address}:{port}:{port}" for port in ports],
        "volumes": [f"{node.name}:{_DATA}"],
        "configs": [{"source": "cluster", "target": _FILE}],
        "secrets": list(secrets),
        "healthcheck": {
            "test": ["CMD", "ringlab", "health", f"{node.name}:{node.port + KEEPER_STEP}"],
            "interval": "5s",
            "timeout": "10s",
            "start_period": "10m",  # Nodes join one at a time.
        },
        "stop_grace_period": "20s",
    }


def _variable(secret_name: str) -> str:
    return f"RINGLAB_{secret_name.upper().replace('.', '_')}"


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
