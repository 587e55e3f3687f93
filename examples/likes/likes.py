"""Two ways to count the likes of a post. Both retry, and only one of them may."""

from contextlib import suppress
from uuid import uuid4

from cassandra import ConsistencyLevel, OperationTimedOut, WriteTimeout
from cassandra.query import SimpleStatement


def at_quorum(cql):
    return SimpleStatement(cql, consistency_level=ConsistencyLevel.QUORUM)


def write(session, cql, values, attempts=3):
    """A timeout says that no answer came. It does not say that nothing was written."""
    for _ in range(attempts - 1):
        with suppress(OperationTimedOut, WriteTimeout):
            return session.execute(at_quorum(cql), values, timeout=1)
    return session.execute(at_quorum(cql), values)


class CounterLikes:
    """The bug: an increment that is sent twice counts twice."""

    def __init__(self, session):
        self.session = session

    def add(self, post):
        write(self.session, "UPDATE like_counts SET likes = likes + 1 WHERE post = %s", [post])

    def count(self, post):
        row = self.session.execute(at_quorum("SELECT likes FROM like_counts WHERE post = %s"), [post]).one()
        return row.likes if row else 0


class RowLikes:
    """The cure: a like gets its id before the first attempt, so every attempt writes the same row."""

    def __init__(self, session):
        self.session = session

    def add(self, post):
        write(self.session, "INSERT INTO likes (post, id) VALUES (%s, %s)", [post, uuid4()])

    def count(self, post):
        return self.session.execute(at_quorum("SELECT count(*) FROM likes WHERE post = %s"), [post]).one()[0]
