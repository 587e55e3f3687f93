"""CQL's types: how each is spelled, checked, ordered and converted."""


class CqlType:
    name: str  # As CQL spells it: `int`, `frozen<list<text>>`.
    option: bytes  # The native protocol's (v4) [option] for this type, ready to send.

    def encode(self, value: object) -> bytes:
        """A Python value's wire bytes."""
        raise NotImplementedError

    def decode(self, data: bytes) -> object:
        raise NotImplementedError

    def validate(self, data: bytes) -> None:
        """Raise InvalidRequest, in Cassandra's words, unless a client may send these bytes."""
        raise NotImplementedError

    def sort_key(self, data: bytes) -> bytes:
        """Bytes that compare as the values do. No key is a prefix of another, so they can be joined."""
        raise NotImplementedError
