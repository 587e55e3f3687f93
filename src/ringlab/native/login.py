"""The password login: SASL PLAIN, as Cassandra's PasswordAuthenticator speaks it."""

import asyncio
from hashlib import sha256
from hmac import compare_digest

from ringlab.host.host import Host
from ringlab.model.credentials import Credentials
from ringlab.model.errors import BadCredentials

AUTHENTICATOR = "org.apache.cassandra.auth.PasswordAuthenticator"  # Drivers recognise this name.
LOGIN_FRAME_SIZE = 16 << 10  # The largest frame that a client may send before it has logged in.
LOGIN_DEADLINE = 10.0  # Seconds. A client that has not logged in by then is disconnected.
PAUSE_AFTER_FAILURE = 0.1  # Seconds.


class Login:
    """Checks passwords, and slows guessing by pausing logins from an address after each failure."""

    def __init__(self, host: Host, credentials: Credentials) -> None:
        self._host = host
        self._expected = _digest(credentials.username.encode(), credentials.password.encode())
        self._pauses: dict[str, asyncio.Event] = {}  # By client address.

    async def wait_after_failure(self, address: str) -> None:
        """Waits until this address's pause, if any, is over.

        The wait comes before the check. If only wrong passwords were delayed, a guesser could take the delay
        itself as the answer and move on.
        """
        while pause := self._pauses.get(address):
            await pause.wait()

    def check(self, address: str, token: bytes) -> None:
        username, password = _parse(token)
        if not compare_digest(_digest(username, password), self._expected):
            self._pauses[address] = asyncio.Event()
            self._host.call_later(PAUSE_AFTER_FAILURE, lambda: self._pauses.pop(address).set())
            name = username.decode(errors="replace")
            raise BadCredentials(f"Provided username {name} and/or password are incorrect")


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
