"""How results show in a notebook. Jupyter calls an object's `_repr_html_`, and the terminal its `repr`."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice
from typing import Any, Final

from ringlab.util.text import clipped, printable

MOST_SHOWN: Final = 50  # A table leaves out its later rows.
_LONGEST_CELL: Final = 2_000
_CELL: Final = "text-align: left; padding: 2px 8px; white-space: pre-wrap"
_MOST_CHARACTERS: Final = 1_000


def html_table(
    caption: str, headings: Sequence[str], rows: Iterable[Sequence[object]], count: int = 0
) -> str:
    """All that it is given stays text. `count` is the number of rows, if they may be too many to show."""

    def line(tag: str, cells: Sequence[object]) -> str:
        marked = (
            f'<{tag} style="{_CELL}">{_safe(clipped(str(cell), _LONGEST_CELL))}</{tag}>' for cell in cells
        )
        return f"<tr>{''.join(marked)}</tr>"

    body = "".join(line("td", row) for row in islice(rows, MOST_SHOWN))
    table = f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>" if body else ""
    rest = f"<p>And {count - MOST_SHOWN:,} more.</p>" if count > MOST_SHOWN else ""
    return f"<p>{_safe(caption)}</p>{table}{rest}"


def html_frame(page: str, title: str) -> str:
    """Shows a whole page, whose styles then neither reach the notebook nor are reached by it."""
    style = "width: 100%; height: 600px; border: 1px solid #ccc; background: #fff; resize: vertical"
    # Without this, a link within the page would load the notebook into the frame.
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    looks = f'title="{escape(title)}" style="{style}"'
    return f'<iframe sandbox="allow-scripts" {looks} srcdoc="{escape(page)}"></iframe>'


def short_list(items: Sequence[object]) -> str:
    """Returns what a list's repr would, or its beginning if that is long."""
    shown: list[str] = []
    room = _MOST_CHARACTERS
    for item in items:
        if room <= 0:
            break
        shown.append(clipped(repr(item), _MOST_CHARACTERS // 2, "..."))
        room -= len(shown[-1]) + 2
    rest = [f"... and {len(items) - len(shown):,} more"] if len(shown) < len(items) else []
    return f"[{', '.join(shown + rest)}]"


class ShortList(list[Any]):
    """A list whose repr is short. `print` still shows all of it."""

    def __repr__(self) -> str:
        return short_list(self)

    def __str__(self) -> str:
        return list.__repr__(self)


def data_frame(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Any:
    """Returns a pandas DataFrame, in which whole numbers stay exact even beside missing values."""
    try:
        import pandas
    except ImportError:
        raise ImportError("a data frame needs pandas: pip install 'ringlab[notebook]'") from None
    return pandas.DataFrame(list(rows), columns=list(columns), dtype=object).convert_dtypes()


def _safe(text: str) -> str:
    """A dollar sign gets an element of its own, or Jupyter would take two of them for mathematics."""
    return escape("\n".join(map(printable, text.split("\n")))).replace("$", "<span>$</span>")
