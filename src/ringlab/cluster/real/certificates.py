"""Certificates for a cluster that has no authority of its own to sign some."""

from collections.abc import Sequence

import trustme

from ringlab.cluster.processes.folder.files import write_private
from ringlab.cluster.processes.lifecycle import MAX_PROCESSES
from ringlab.host.tls import Tls
from ringlab.util.user_errors import ClusterError, UsageError


def issue(tls: Tls, hosts: Sequence[str] = ()) -> None:
    """Writes one certificate for `hosts`, loopback and Compose. The authority's key is thrown away."""
    for path in (tls.ca, tls.certificate, tls.key):
        if path.exists():
            raise ClusterError(f"{path} exists, and is left untouched")
    numbers = range(1, MAX_PROCESSES + 1)
    usual = ["localhost", *(f"127.0.0.{number}" for number in numbers), *(f"n{number}" for number in numbers)]
    authority = trustme.CA(organization_name="ringlab")
    try:
        leaf = authority.issue_cert(*hosts, *usual, organization_name="ringlab")
    except ValueError as error:
        raise UsageError(f"each host must be a name or an address: {error}") from None
    tls.folder.mkdir(parents=True, exist_ok=True)
    write_private(tls.key, leaf.private_key_pem.bytes())
    tls.certificate.write_bytes(leaf.cert_chain_pems[0].bytes())
    tls.ca.write_bytes(authority.cert_pem.bytes())
