"""The network between nodes."""

from collections.abc import Callable
from typing import Protocol

from ringlab.model.endpoint import Endpoint

MAX_QUEUED_BYTES = 64 << 20  # For one peer.

OnMessage = Callable[[str, bytes], None]  # The sender's name, and the message.


class Transport(Protocol):
    """Carries messages between this node and its peers.

    Messages to one peer arrive in order and at most once. Those to a peer that is not running are lost.
    """

    async def listen(self, receiver: OnMessage) -> None: ...

    def add_peer(self, peer: Endpoint) -> None:
        """Learns where a peer listens. Messages to a name that was never added are lost."""

    def remove_peer(self, name: str) -> None:
        """Does nothing if there is no such peer, as after `close`."""

    def send(self, peer: str, message: bytes) -> None:
        """Never waits and never fails. The message is lost if MAX_QUEUED_BYTES already wait for the peer."""

    def is_refusing(self, peer: str) -> bool:
        """Whether the connection broke and has not come back. A silent peer is not refusing."""

    async def close(self) -> None:
        """Delivers what was sent, as far as the peers will take it, and stops."""
