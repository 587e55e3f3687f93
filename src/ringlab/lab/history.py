"""What the clients did and saw. This is all that a checker may know."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from msgspec import UNSET, DecodeError, Struct, json, structs

from ringlab.config.arguments import Checked, FilePath, between
from ringlab.util.display import data_frame, html_table
from ringlab.util.text import counted
from ringlab.util.user_errors import UsageError

# A `failed` operation had no effect. An `unknown` one may have taken effect, or may do so later.
Status = Literal["ok", "failed", "unknown"]
Model = Literal["register", "set", "counter", "none"]
Window = Annotated[int, between(1, 2**31 - 1)]

WITHOUT_VALUE = ("read", "delete", "increment", "inspect")  # These operations are given no value to write.
FINAL = "final"  # The client that inspects and reads every key at the end.


class Op(Struct, omit_defaults=True, gc=False):
    """One operation of one client, with all its retries. `f` says what it did, as in Jepsen's histories.

    | `f`         | `value`                                                 |
    |-------------|---------------------------------------------------------|
    | `write`     | what a register was given, unique in the history        |
    | `delete`    | nothing                                                 |
    | `add`       | an element, added to a set once                         |
    | `remove`    | an element, removed at most once                        |
    | `increment` | nothing: it adds one to a counter                       |
    | `read`      | a register's value or None; a set's elements; a count   |
    | `inspect`   | each replica's live data; a list of SSTables or views   |

    A compare-and-set has `expected`. It is a `write`, or, if it found another value, a `read` of that value.
    """

    id: int
    client: str
    f: str
    key: Any
    value: Any
    status: Status
    start: float  # Seconds since the workload began.
    end: float
    node: str = ""  # The coordinator of the attempt that decided the outcome.
    consistency: str = ""  # The level of that attempt, which a retry policy may have lowered.
    timestamp: int | None = None  # The write's timestamp, if the client chose it.
    attempts: int = 1  # How often it was sent to a node, with retries and speculative attempts.
    error: str | None = None
    expected: Any = UNSET
    skipped: int = 0  # Operations that fell due while the client waited for this one, and were never sent.
    speculative: int = 0  # How many of the attempts were speculative.
    due: float | None = None  # When it fell due, if the client was still busy then.

    @property
    def fell_due(self) -> float:
        return self.start if self.due is None else self.due

    @property
    def is_conditional(self) -> bool:
        return self.expected is not UNSET

    @property
    def is_listing(self) -> bool:
        """Whether it is an inspection that lists the nodes' SSTables, or the drift of each view."""
        return self.f == "inspect" and isinstance(self.value, list)

    @property
    def compares_views(self) -> bool:
        """That listing alone is made by reads, and so has a consistency level."""
        return self.is_listing and bool(self.consistency)

    @property
    def name(self) -> str:
        if self.is_conditional:
            return "refused cas" if self.f == "read" else f"cas {self.expected or 'nothing'} to {self.value}"
        return self.f if self.f in WITHOUT_VALUE else f"{self.f} {self.value}"

    def precedes(self, other: "Op") -> bool:
        """Whether this was certainly over before the other began."""
        return self.status == "ok" and self.end < other.start

    def __str__(self) -> str:
        return f"{self.client}'s {self.name} (#{self.id})"


def grouped(ops: Iterable[Op], by: Literal["key", "client"]) -> dict[Any, list[Op]]:
    """Groups operations by their key or by their client. Each group keeps its order."""
    groups = defaultdict(list)
    for op in ops:
        groups[getattr(op, by)].append(op)
    return dict(groups)


class History(Checked):
    """All the operations of a run, in order of their start. `model` says what kind of data a key holds."""

    def __init__(self, ops: Iterable[Op], model: Model = "register", window: Window | None = None) -> None:
        self.ops = sorted(ops, key=lambda op: (op.start, op.id))
        self.model = model
        self.window = window  # A read of a set returns only this many of its greatest elements.

    @cached_property
    def by_key(self) -> dict[Any, list[Op]]:
        return grouped(self.ops, "key")

    @cached_property
    def workload(self) -> list[Op]:
        """The clients' own operations, without the inspections and reads made at the end."""
        return [op for op in self.ops if op.client != FINAL]

    def __repr__(self) -> str:
        counts = Counter(op.status for op in self.ops)
        statuses = ", ".join(f"{counts[status]:,} {status}" for status in get_args(Status))
        return f"<History of {counted(len(self.ops), 'operation')}: {statuses}>"

    def _repr_html_(self) -> str:
        rows = (
            [
                op.id,
                f"{op.start:.6f}",
                op.client,
                op.name,
                op.key,
                op.value if op.f == "read" else "",
                op.status,
                op.error or "",
            ]
            for op in self.ops
        )
        headings = ["#", "Start, s", "Client", "Operation", "Key", "Read", "Status", "Error"]
        return html_table(repr(self).strip("<>") + ".", headings, rows, len(self.ops))

    def to_frame(self) -> Any:
        """Returns a pandas DataFrame with a row for each operation, with its `latency` in seconds."""
        rows = (
            [*(None if value is UNSET else value for value in structs.astuple(op)), op.end - op.start]
            for op in self.ops
        )
        return data_frame([*Op.__struct_fields__, "latency"], rows)

    def save(self, path: FilePath) -> None:
        encode = json.Encoder().encode
        with Path(path).open("wb") as file:
            file.writelines(encode(op) + b"\n" for op in self.ops)

    @classmethod
    def load(cls, path: FilePath, model: Model = "register", window: Window | None = None) -> "History":
        try:
            return cls(json.Decoder(Op).decode_lines(Path(path).read_bytes()), model, window)
        except (DecodeError, UnicodeError) as error:
            raise UsageError(f"{path} is no saved history: {error}") from None
