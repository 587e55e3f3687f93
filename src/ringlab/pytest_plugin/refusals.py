"""How the plugin reports a user's mistake."""

from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from ringlab import ClusterError, SpecError


@contextmanager
def plainly(attempt: str) -> Iterator[None]:
    """Reports a user's mistake in one line, with no traceback."""
    try:
        yield
    except (ClusterError, SpecError, OSError) as error:
        raise pytest.fail.Exception(f"ringlab: {attempt}: {error}", pytrace=False) from None
