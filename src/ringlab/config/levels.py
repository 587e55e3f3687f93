"""Consistency levels, as users name them."""

from functools import lru_cache
from typing import Annotated

from ringlab.model.consistency import Consistency
from ringlab.util.user_errors import UsageError


@lru_cache
def level_named(name: str) -> Consistency:
    if name.upper() not in Consistency.__members__:
        raise UsageError(f"{name} is no consistency level; use one of {', '.join(Consistency.__members__)}")
    return Consistency[name.upper()]


Level = Annotated[str, level_named]
