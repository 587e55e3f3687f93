"""Hashes and checks passwords with bcrypt, in the form that Cassandra stores."""

import re
from base64 import b64encode
from functools import partial
from hashlib import sha256
from hmac import compare_digest

from ringlab.host.host import Host
from ringlab.model.errors import InvalidRequest, Unsupported

DEFAULT_PASSWORD = b"cassandra"
# The hash of that password. It is fixed, so that a node can tell that no user has chosen it.
DEFAULT_HASH = "$2a$10$QhZ7PLVpyzIq4AUtnwZ6beYDJSGtGIs336S3tTSOhO0aEvBmJl5p."
MAX_COST = 14  # A check takes about a second at this cost, and twice as long with each step above it.

_HASH = re.compile(r"\$2a\$(0[4-9]|[12][0-9]|30)\$[./A-Za-z0-9]{22}")
_SIGNIFICANT_BYTES = 72  # bcrypt ignores the rest of a password.
_LETTERS_AND_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
_TO_BCRYPT_ALPHABET = bytes.maketrans(_LETTERS_AND_DIGITS + b"+/", b"./" + _LETTERS_AND_DIGITS)
_MAX_REMEMBERED = 1_000


def check_hash(salted_hash: str) -> None:
    """Refuses a HASHED PASSWORD that no login could be checked against."""
    if not (match := _HASH.match(salted_hash)):
        raise InvalidRequest("Invalid hashed password value. Please use jBcrypt.")
    if int(match[1]) > MAX_COST:
        raise Unsupported(f"hashed passwords with a cost above {MAX_COST}")


class Passwords:
    """Does bcrypt's slow work away from the event loop, and remembers the passwords that were right."""

    def __init__(self, host: Host, cost: int) -> None:
        self._host = host
        self._cost = cost
        self._right = {DEFAULT_HASH: _digest(DEFAULT_PASSWORD)}  # By hash. A driver logs in many times.

    async def hash(self, password: str) -> str:
        import bcrypt

        salt = b64encode(self._host.random.randbytes(16)).rstrip(b"=").translate(_TO_BCRYPT_ALPHABET)
        work = partial(
            bcrypt.hashpw, password.encode()[:_SIGNIFICANT_BYTES], b"$2a$%02d$" % self._cost + salt
        )
        return (await self._host.compute(work)).decode()

    async def matches(self, password: bytes, salted_hash: str) -> bool:
        if known := self._right.get(salted_hash):
            return compare_digest(known, _digest(password))
        import bcrypt

        try:
            check_hash(salted_hash)  # A superuser may have written anything into the table.
            work = partial(bcrypt.checkpw, password[:_SIGNIFICANT_BYTES], salted_hash.encode())
            is_right = await self._host.compute(work)
        except (InvalidRequest, ValueError):
            return False
        if is_right:
            self._right[salted_hash] = _digest(password)
            if len(self._right) > _MAX_REMEMBERED:
                del self._right[next(iter(self._right))]
        return is_right


def _digest(password: bytes) -> bytes:
    return sha256(password[:_SIGNIFICANT_BYTES]).digest()
