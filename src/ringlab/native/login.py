"""The password login: SASL PLAIN, as Cassandra's PasswordAuthenticator speaks it."""

import asyncio
from hashlib import sha256
from hmac import compare_digest

from ringlab.model.credentials import OPERATOR, Credentials, User
from ringlab.model.errors import BadCredentials, WrongPassword
from ringlab.node.node import Node

AUTHENTICATOR = "org.apache.cassandra.auth.PasswordAuthenticator"  # Drivers recognise this name.
LOGIN_FRAME_SIZE = 16 << 10  # The largest frame that a client may send before it has logged in.
# A client that has not logged in after so many seconds is dropped, once any check under way is answered.
LOGIN_DEADLINE = 10.0
PAUSE_AFTER_FAILURE = 0.1  # Seconds.


class Login:
    """Checks passwords, and slows guessing: an address must pause after each attempt that fails."""

    def __init__(self, node: Node, credentials: Credentials | None) -> None:
        """`credentials` are the cluster's own. Any others must be those of a role."""
        self._node = node
        self._host = node.services.host
        self._expected = credentials and _digest(credentials.username.encode(), credentials.password.encode())
        self._pauses: dict[str, asyncio.Event] = {}  # By client address.

    async def wait_after_failure(self, address: str) -> None:
        """Waits until this address's pause, if any, is over.

        The wait comes before the check. If only wrong passwords were delayed, a guesser could take the delay
        itself as the answer and move on.
        """
        while pause := self._pauses.get(address):
            await pause.wait()

    async def check(self, address: str, token: bytes) -> User:
        """Raises BadCredentials."""
        username, password = _parse(token)
        if self._expected and compare_digest(_digest(username, password), self._expected):
            return OPERATOR
        # The pause starts now, because looking up a role takes a while, in which more guesses could come.
        pause = self._pauses[address] = asyncio.Event()

        def end_pause() -> None:
            if not pause.is_set():
                self._pauses.pop(address).set()

        self._host.call_later(PAUSE_AFTER_FAILURE, end_pause)
        name = username.decode(errors="replace")
        if not self._node.services.config.settings.has_roles:
            raise WrongPassword(name)
        user = await self._node.coordinator.auth.log_in(name, password)
        end_pause()
        return user


def _parse(token: bytes) -> tuple[bytes, bytes]:
    """Returns the username and password. The token's first field, the identity to act for, is ignored."""
    fields = token.split(b"\0")[1:]
    if len(fields) > 2:
        raise BadCredentials(
            "Credential format error: username or password is empty or contains NUL(\\0) character"
        )
    if not fields or not fields[-1]:
        raise BadCredentials("Password must not be null")
    if len(fields) < 2 or not fields[0]:
        raise BadCredentials("Authentication ID must not be null")
    return fields[0], fields[1]


def _digest(username: bytes, password: bytes) -> bytes:
    """Hashes the credentials, so that the time to compare them does not reveal the password's length."""
    return sha256(username + b"\0" + password).digest()
