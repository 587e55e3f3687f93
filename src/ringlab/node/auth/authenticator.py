"""Checks a role's password, as Cassandra's PasswordAuthenticator does."""

from ringlab.cql.keys import MAX_KEY_BYTES
from ringlab.model.credentials import User
from ringlab.model.errors import BadCredentials, WrongPassword
from ringlab.node.auth.authorizer import Authorizer
from ringlab.node.auth.cache import AuthCache
from ringlab.node.auth.passwords import DEFAULT_HASH, Passwords
from ringlab.node.auth.roles import RoleManager
from ringlab.node.auth.tables import EXECUTION_ERRORS
from ringlab.node.services import Services

_UNABLE = "Unable to perform authentication: "


class Authenticator:
    """Turns a name and a password into a user."""

    def __init__(
        self, services: Services, roles: RoleManager, passwords: Passwords, authorizer: Authorizer
    ) -> None:
        self._roles = roles
        self._passwords = passwords
        self._authorizer = authorizer
        self._allows_default_password = services.config.allows_default_password
        self._hashes = AuthCache(services.host, services.config.settings.credentials_validity, self._hash_of)

    async def log_in(self, name: str, password: bytes) -> User:
        """Raises BadCredentials."""
        try:
            salted_hash = await self._hashes.get(name) if 0 < len(name.encode()) <= MAX_KEY_BYTES else None
        except EXECUTION_ERRORS as error:
            raise BadCredentials(f"{_UNABLE}{error}") from None
        if salted_hash is None or not await self._passwords.matches(password, salted_hash):
            raise WrongPassword(name)
        try:
            role = (await self._authorizer.roles_of(name)).get(name)
        except EXECUTION_ERRORS as error:
            message = f"{_UNABLE}Unable to perform authorization of login permission: {error}"
            raise BadCredentials(message) from None
        if role is None or not role.can_login:
            raise BadCredentials(f"{name} is not permitted to log in")
        return User(name)

    async def _hash_of(self, name: str) -> str | None:
        role = await self._roles.find(name)
        if role is None or (role.salted_hash == DEFAULT_HASH and not self._allows_default_password):
            return None
        return role.salted_hash
