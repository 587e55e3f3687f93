"""Limits on a data model, which fail a CI run."""

from msgspec import Struct


class LimitCheck(Struct, frozen=True):
    """One limit, spelled as its option, and a sentence for each thing that breaks it."""

    limit: str
    breaches: list[str]
