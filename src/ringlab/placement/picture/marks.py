"""The colours, texts and angles that the parts of a picture share."""

from colorsys import hls_to_rgb
from html import escape
from math import cos, sin, tau
from typing import Final, NamedTuple

from ringlab.ring.token import MIN_TOKEN
from ringlab.util.text import clipped, printable

INK, FAINT = "#1c2430", "#566170"
FONT: Final = 12  # No text is smaller.

_FIRST_COLOURS: Final = (
    "#2b6cb0", "#e8890c", "#2f9e6e", "#d1495b", "#8a63c7", "#d9b811",
    "#4cb8d9", "#8c5a3c", "#e58bbd", "#87b33a", "#33415c", "#9aa5b1",
)  # fmt: skip
_GOLDEN_TURN: Final = 0.381_966  # Steps of this size never repeat, and keep neighbours far apart.
_CHARACTER_WIDTH: Final = 0.62  # Of the font's size, for a wide one.


class Box(NamedTuple):
    """A rectangle, in pixels."""

    x: float
    y: float
    width: float
    height: float


class Circle(NamedTuple):
    """Where a ring is. Angles are in turns, clockwise from the top."""

    x: float
    y: float
    radius: float

    def point(self, turn: float, radius: float) -> tuple[float, float]:
        return self.x + radius * sin(turn * tau), self.y - radius * cos(turn * tau)

    def at(self, turn: float, radius: float) -> str:
        return "{:.1f} {:.1f}".format(*self.point(turn, radius))

    def line(self, turn: float, radius: float, to_turn: float, to_radius: float, style: str) -> str:
        (x1, y1), (x2, y2) = self.point(turn, radius), self.point(to_turn, to_radius)
        return f'<line x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}" {style}/>'


def colour(number: int) -> str:
    """Returns a colour of its own for each of a ring's nodes."""
    if number < len(_FIRST_COLOURS):
        return _FIRST_COLOURS[number]
    parts = hls_to_rgb(number * _GOLDEN_TURN % 1, (0.3, 0.52, 0.72)[number % 3], (0.85, 0.55)[number % 2])
    return "#" + "".join(f"{round(part * 255):02x}" for part in parts)


def turn_of(token: int) -> float:
    return (token - MIN_TOKEN) / 2**64


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{safe(words)}</text>'


def safe(words: str) -> str:
    return escape(printable(words))


def width_of(words: str, size: float = FONT) -> float:
    return len(words) * size * _CHARACTER_WIDTH


def fitted(words: str, width: float, size: float = FONT) -> str:
    return clipped(words, max(2, int(width / (size * _CHARACTER_WIDTH) + 1e-6)))
