"""What scenarios import: constants, and checks of errors. README.md explains the rest."""

from ringlab.model.consistency import Consistency
from ringlab.model.errors import RequestError

HINT_ROUNDS = 22  # Seconds. Hints are flushed every ten, and delivered every ten.


def replicated(factor):
    """`factor` is a number for SimpleStrategy, or a number for each datacenter."""
    if isinstance(factor, int):
        return f"replication = {{'class': 'SimpleStrategy', 'replication_factor': {factor}}}"
    return f"replication = { ({'class': 'NetworkTopologyStrategy'} | factor) }"


def error_of(request, *arguments, **options):
    """The error that a request ends in, or None."""
    try:
        request(*arguments, **options)
    except RequestError as error:
        return error
    return None


def assert_error(error, kind, level, **fields):
    found = {name: getattr(error, name, None) for name in ("consistency", *fields)}
    assert (type(error), found) == (kind, {"consistency": Consistency[level], **fields}), (error, found)
