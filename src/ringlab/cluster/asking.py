"""Makes admin calls for the commands, and turns their failures into errors that a user can act on."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import msgpack

from ringlab.cluster.backend import Backend, OnProgress
from ringlab.model.errors import InvalidRequest, RequestError
from ringlab.model.schema.tables import Schema
from ringlab.rpc import admin_calls as calls
from ringlab.rpc import admin_pb2 as admin
from ringlab.rpc.admin_calls import AdminCall, Reply, Request
from ringlab.util.text import printable
from ringlab.util.user_errors import ClusterError, UsageError

if TYPE_CHECKING:
    from ringlab.model.schema.catalog import Catalog

NONE_RUNNING = "no node is running; start them with `ringlab up`"
QUICK = 5.0  # Seconds to wait for the answer to a call that does no lengthy work.
_TELL_TIMEOUT = 60.0  # Seconds for which `tell_all` tries one node.
_TELL_RETRY = 0.1


def require_awake(backend: Backend, nodes: Iterable[str], purpose: str = "") -> None:
    """Raises ClusterError if a node is down or paused. `purpose` tells the user why it is needed."""
    for node in nodes:
        if not backend.is_awake(node):
            state = "paused" if backend.is_running(node) else "not running"
            raise ClusterError(f"{node} is {state}" + (f", and {purpose}" if purpose else ""))


def ask(
    backend: Backend,
    node: str,
    call: AdminCall[Request, Reply],
    request: Request,
    timeout: float | None = None,
    report: OnProgress | None = None,
) -> Reply:
    """Makes an admin call to one node. With no timeout, it waits for as long as the node answers pings."""
    require_awake(backend, [node])
    try:
        with _as_cluster_error():
            return backend.call(node, call, request, timeout, report)
    except ConnectionError as error:
        cause = "; it is paused" if backend.is_paused(node) else ""
        raise ClusterError(f"{error}{cause}") from None


def ask_any(backend: Backend, call: AdminCall[Request, Reply], request: Request) -> Reply:
    """Asks each awake node in turn, and returns the first answer."""
    refusal: UsageError | None = None
    for node in backend.awake():
        try:
            with _as_cluster_error():
                return backend.call(node, call, request, QUICK, None)
        except ConnectionError:
            continue
        except UsageError as error:  # This node may only have missed a schema change.
            refusal = refusal or error
    if refusal:
        raise refusal
    if any(map(backend.is_running, backend.nodes)):
        raise ClusterError("no node answers; see `ringlab faults`")
    raise ClusterError(NONE_RUNNING)


def schema_known_to(backend: Backend, nodes: Sequence[str] = ()) -> Schema:
    """Merges the schemas of these nodes; by default, of all that are awake."""
    return _merged_schema(*schema_entries(backend, nodes or backend.awake()))


def schema_entries(backend: Backend, nodes: Iterable[str]) -> list[bytes]:
    """Asks each node for its encoded schema, and returns the distinct answers."""
    return list(
        dict.fromkeys(ask(backend, node, calls.SCHEMA, admin.Nothing(), QUICK).entries for node in nodes)
    )


def catalog_of(*encoded: bytes) -> "Catalog":
    """Merges answers of `schema_entries` into a new catalog."""
    # These are slow to import, and most commands need no schema.
    from ringlab.model.schema.catalog import Catalog
    from ringlab.model.schema.definitions import Entry
    from ringlab.node.system_tables import LOCAL_KEYSPACES

    merged = Catalog(local_keyspaces=LOCAL_KEYSPACES)
    for entries in encoded:
        merged.merge(msgpack.decode(entries, type=list[Entry]))
    return merged


def tell_all(
    backend: Backend, nodes: Iterable[str], call: AdminCall[Request, admin.Nothing], request: Request
) -> None:
    """Tells the nodes of a change that is already stored. One that is not awake reads it on coming back.

    Raises ClusterError, once the rest have been told, if a node is awake and keeps failing to answer.
    """
    if silent := [node for node in nodes if not _tell(backend, node, call, request)]:
        raise ClusterError(f"{silent[0]} is running, but does not answer; kill it, and start it again")


def _tell(backend: Backend, node: str, call: AdminCall[Request, admin.Nothing], request: Request) -> bool:
    """Returns False if the node is still awake and silent at the deadline."""
    deadline_us = backend.now_us() + _TELL_TIMEOUT * 1e6
    while backend.is_awake(node):
        try:
            backend.call(node, call, request, QUICK, None)
            break
        except ConnectionError:
            if backend.now_us() > deadline_us:
                return False
            backend.sleep(_TELL_RETRY)
    return True


@lru_cache(maxsize=1)  # The schema seldom changes between two commands.
def _merged_schema(*encoded: bytes) -> Schema:
    return catalog_of(*encoded).schema


@contextmanager
def _as_cluster_error() -> Iterator[None]:
    try:
        yield
    except RequestError as error:
        kind = UsageError if isinstance(error, InvalidRequest) else ClusterError
        raise kind(printable(error.message)) from None  # The message may quote what the user typed.
