"""Formats tables as plain lines of text, which can be piped. Control characters in cells are escaped."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ringlab.util.text import printable

_EIGHTHS = " ▏▎▍▌▋▊▉"
_NARROWEST, _WIDEST_BAR = 8, 48
_NARROWEST_PROSE = 24


@dataclass(frozen=True)
class TextBar:
    """A cell that is drawn as a horizontal bar."""

    filled: float  # From 0 to 1.

    def drawn(self, width: int) -> str:
        whole, eighths = divmod(round(self.filled * width * 8), 8)
        return ("█" * whole + _EIGHTHS[eighths]).rstrip()


TableCell = str | TextBar


def table(headings: Sequence[str], rows: Sequence[Sequence[TableCell]], width: int) -> Iterator[str]:
    """Yields the lines of a table that is `width` characters wide.

    A heading that starts with > aligns its column right. Bars share the spare width, and the last column
    wraps.
    """
    right = [heading.startswith(">") for heading in headings]
    lines = [[heading.removeprefix(">") for heading in headings], *rows]
    cells = [[printable(cell) if isinstance(cell, str) else cell for cell in line] for line in lines]
    columns = list(zip(*cells, strict=True))
    widths = [max(_width(cell) for cell in column if isinstance(cell, str)) for column in columns]
    bars = [
        index for index, column in enumerate(columns) if any(isinstance(cell, TextBar) for cell in column)
    ]
    spare = width - sum(size + 2 for index, size in enumerate(widths) if index not in bars)
    for index in bars:
        widths[index] = max(_NARROWEST, min(spare // len(bars) - 2, _WIDEST_BAR))
    indent = sum(widths[:-1]) + 2 * len(widths[:-1])
    for line in cells:
        texts = [
            _padded(cell if isinstance(cell, str) else cell.drawn(size), size, to_right)
            for cell, size, to_right in zip(line, widths, right, strict=True)
        ]
        last = [texts[-1]]
        if not right[-1] and indent + widths[-1] > width:
            last = textwrap.wrap(texts[-1], max(width - indent, _NARROWEST_PROSE), break_on_hyphens=False)
        yield "  ".join([*texts[:-1], *last[:1]]).rstrip()
        yield from (" " * indent + rest for rest in last[1:])


def prose(text: str, width: int) -> list[str]:
    return textwrap.wrap(printable(text), width, break_on_hyphens=False)


def percent(share: float) -> str:
    """Formats a share, adding digits so that one which is only nearly 0% or 100% does not show as such."""
    fewest = 2 if 1e-12 < min(share, abs(share - 1)) < 0.02 else 1
    for digits in range(fewest, 5):
        text = f"{share:.{digits}%}"
        if float(text[:-1]) not in (0, 100) or min(abs(share), abs(share - 1)) < 1e-12:
            return text.replace("-", "")
    return "<0.0001%" if share < 0.5 else ">99.9999%" if share < 1 else "100.0%"


def _width(text: str) -> int:
    """The columns that the text takes in a terminal, where some characters take two, or none."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # Imported only here, so that `ringlab up` does not wait for rich.

    return cell_len(text)


def _padded(text: str, width: int, right: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if right else text + padding
