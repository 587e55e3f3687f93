"""Which nodes make up the cluster, and the change that is under way."""

from dataclasses import dataclass

from ringlab.model.endpoint import Endpoint


@dataclass(frozen=True)
class Membership:
    """The nodes of the cluster. At most one is joining and one leaving; a replacement is both at once."""

    endpoints: tuple[Endpoint, ...]  # The joining and the leaving node are included.
    joining: str | None = None  # This node is sent writes for the ranges that it will hold, but no reads.
    # This node is still a replica. The nodes that gain its ranges get its writes too.
    leaving: str | None = None
    # True once the data has moved. Reads then follow the new ring, while writes still reach both rings. This
    # middle step keeps quorums overlapping while some nodes are one step ahead of the others.
    streamed: bool = False
    names_used: int = 0  # At least this many node names have been used. A name is never given twice.

    @property
    def is_changing(self) -> bool:
        return bool(self.joining or self.leaving)

    @property
    def node_to_drop(self) -> str | None:
        """The node that would be dropped if the change ended now."""
        return self.leaving if self.streamed else self.joining

    def endpoint(self, name: str) -> Endpoint | None:
        return next((endpoint for endpoint in self.endpoints if endpoint.name == name), None)

    def before(self) -> "Membership":
        """Returns the membership as it was before the change."""
        return self._without(self.joining)

    def after(self) -> "Membership":
        """Returns the membership as it will be after the change."""
        return self._without(self.leaving)

    def serving(self) -> "Membership":
        """Returns the membership that reads use, and that clients are told of."""
        return self._without(self.node_to_drop) if self.is_changing else self

    def _without(self, name: str | None) -> "Membership":
        endpoints = tuple(endpoint for endpoint in self.endpoints if endpoint.name != name)
        return Membership(endpoints, names_used=max(self.names_used, len(self.endpoints)))
