"""Which nodes make up the cluster, and the change that is under way."""

from dataclasses import dataclass

from ringlab.model.endpoint import Endpoint


@dataclass(frozen=True)
class Membership:
    """While a node is replaced, one is joining and one leaving."""

    endpoints: tuple[Endpoint, ...]  # Joining and leaving nodes too.
    joining: str | None = None  # Is sent writes for the ranges that it will hold, but no reads.
    leaving: str | None = None  # Is still a replica, while its heirs are sent its writes too.
    # The data has moved: reads follow the new ring, and writes still reach the old one too. With this step
    # between, quorums overlap while some nodes have heard of a step and others have not.
    streamed: bool = False
    names_used: int = 0  # At least this many: the name of a node that left is never given again.

    @property
    def is_changing(self) -> bool:
        return bool(self.joining or self.leaving)

    @property
    def outsider(self) -> str | None:
        """The node that would be dropped if the change ended now."""
        return self.leaving if self.streamed else self.joining

    def endpoint(self, name: str) -> Endpoint | None:
        return next((endpoint for endpoint in self.endpoints if endpoint.name == name), None)

    def before(self) -> "Membership":
        return self._without(self.joining)

    def after(self) -> "Membership":
        return self._without(self.leaving)

    def serving(self) -> "Membership":
        """The nodes that reads go to, and that clients are told of."""
        return self._without(self.outsider) if self.is_changing else self

    def _without(self, name: str | None) -> "Membership":
        endpoints = tuple(endpoint for endpoint in self.endpoints if endpoint.name != name)
        return Membership(endpoints, names_used=max(self.names_used, len(self.endpoints)))
