"""Binding a node's ports, with an error that tells the user what is wrong."""

import errno
import socket
import time

from ringlab.config.addresses import bind
from ringlab.util.user_errors import ClusterError

_RETRY = 0.01


def claim_port(address: str, port: int, wait_s: float = 0, if_taken: str = "") -> socket.socket:
    """Binds the port, and tries again for up to `wait_s`. `if_taken` is advice for a port that is in use."""
    deadline = time.monotonic() + wait_s
    while True:
        try:
            return bind(address, port)
        except OSError as error:
            if time.monotonic() < deadline:
                time.sleep(_RETRY)
            elif if_taken and error.errno == errno.EADDRINUSE:
                raise ClusterError(f"port {port} on {address} is taken; {if_taken}") from None
            else:
                raise ClusterError(f"cannot listen on {address}:{port}: {error.strerror}") from None
