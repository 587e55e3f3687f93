"""The few characters from which a run is replayed."""

import re
from dataclasses import dataclass

from ringlab.util.user_errors import UsageError

ID_DIGITS = 4
_ID = f"[0-9a-f]{{{ID_DIGITS}}}"
_FORM = re.compile(rf"([0-9]{{1,18}})(?::(none|{_ID}(?:,{_ID})*))?")


@dataclass(frozen=True)
class ReplayKey:
    """A seed, and which of its faults strike: `17` has all, `17:a3f2,09c1` two, and `17:none` none."""

    seed: int
    only: tuple[str, ...] | None = None  # The ids of the faults that are kept, or None for all.

    @classmethod
    def parse(cls, text: str) -> "ReplayKey":
        if not (form := _FORM.fullmatch(text)):
            raise UsageError(f"{text!r:.60} is no seed; write it as a report does: 17, or 17:a3f2,09c1")
        seed, ids = int(form[1]), form[2]
        return cls(seed, None if ids is None else () if ids == "none" else tuple(ids.split(",")))

    def __str__(self) -> str:
        return str(self.seed) if self.only is None else f"{self.seed}:{','.join(self.only) or 'none'}"
