"""Names a use of the real world that no seed could replay: a socket, a process, or a bare thread."""

import _posixsubprocess
import _socket
import _thread
import os
import select
import selectors
import socket
import ssl
import sys
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from multiprocessing.connection import Connection
from typing import Any

from ringlab.patching.patches import Patches
from ringlab.patching.scheduler import Scheduler
from ringlab.patching.stacks import is_incidental

ADVICE = "use it before or after `run`, or give the program a stand-in for it"

_SOCKET = "connect connect_ex listen accept send sendall sendto sendmsg recv recv_into recvfrom recvmsg"
_REFUSED: list[tuple[str, Any, str]] = [
    ("a real socket", socket.socket, _SOCKET),
    ("a real socket", ssl.SSLSocket, "read write send"),
    ("a wait for real sockets or pipes", select, "select"),
    ("a wait for real sockets or pipes", selectors.DefaultSelector, "select"),
    ("a wait for real sockets or pipes", type(select.poll()), "poll"),
    ("a wait for real sockets or pipes", Connection, "recv recv_bytes"),
    ("another process", os, "fork system posix_spawn posix_spawnp"),
    ("another process", _posixsubprocess, "fork_exec"),
    ("a thread that `threading` did not start", _thread, "start_new_thread"),
]


def install(patches: Patches) -> None:
    for what, owner, names in _REFUSED:
        for name in names.split():
            patches.replace(owner, name, partial(_refuse, f"{what} (`{name}`)"))
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex"):
        patches.replace(_socket, name, _look_up)


def _refuse(what: str, scheduler: Scheduler, real: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """A library may probe the machine when it is imported, and a log may go to a socket. Those are let be."""
    if not is_incidental(sys._getframe()):
        raise scheduler.refuse(what, ADVICE)
    with scheduler.outside():
        return real(*arguments, **keywords)


def _look_up(scheduler: Scheduler, real: Any, host: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Simulated nodes listen on IPv4 loopback, whatever this machine means by `localhost`."""
    with suppress(ValueError):
        address = ip_address("127.0.0.1" if host == "localhost" else host)
        return real(str(address), *arguments, **keywords)
    what = f"a lookup of the name {host!r}"
    if not is_incidental(sys._getframe()):
        raise scheduler.refuse(what, "give the program the simulation's `contact_points`")
    return real(host, *arguments, **keywords)
