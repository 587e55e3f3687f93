"""Keeps what a node has read from `system_auth` for a while. No statement invalidates it."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from ringlab.host.host import Host
from ringlab.model.errors import RequestError

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_MAX_ENTRIES = 1_000


class AuthCache(Generic[K, V]):
    """Loads each value at most once in `validity_s`. A failure is not kept, and neither is None."""

    def __init__(self, host: Host, validity_s: float, load: Callable[[K], Awaitable[V]]) -> None:
        self._host = host
        self._validity_s = validity_s
        self._load = load
        self._values: dict[K, tuple[float, V]] = {}  # Each with the time at which it expires, oldest first.
        self._loading: dict[K, asyncio.Task[V | RequestError]] = {}

    async def get(self, key: K) -> V:
        """Raises the RequestError of the load. Those who ask for a key at the same time share one load."""
        if not self._validity_s:
            return await self._load(key)
        if (kept := self._values.get(key)) and kept[0] > self._host.clock.monotonic():
            return kept[1]
        if key not in self._loading:
            self._loading[key] = self._host.spawn(self._fill(key))
        outcome = await asyncio.shield(self._loading[key])
        if isinstance(outcome, RequestError):
            raise outcome
        return outcome

    async def _fill(self, key: K) -> V | RequestError:
        self._values.pop(key, None)
        try:
            value = await self._load(key)
        except RequestError as error:
            return error
        finally:
            del self._loading[key]
        if value is not None:
            self._values[key] = self._host.clock.monotonic() + self._validity_s, value
        if len(self._values) > _MAX_ENTRIES:
            del self._values[next(iter(self._values))]
        return value
