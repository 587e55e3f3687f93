"""What a table remembers between the two rounds of a TRUNCATE."""

from dataclasses import dataclass


@dataclass
class Truncating:
    """Tracks whether data from before a TRUNCATE has reached the table since it was emptied."""

    deadline_us: int  # The TRUNCATE has succeeded or failed by this true time.
    held: int  # The TRUNCATE that the table's earlier data follows. It rises once that data is gone.
    taken: int  # The oldest TRUNCATE that any mutation has carried since the emptying began.

    @property
    def truncation(self) -> int:
        return min(self.held, self.taken)
