"""The manual's fenced blocks. Words after a block's language say how to treat it, and are not rendered:

file=NAME    Is saved under that name, for the blocks that follow.
skip=REASON  Cannot run here. Its ringlab commands are parsed, and its Python is compiled.
status=N     Ends with that exit status.
output       Is what the block before it prints.
varies       A transcript whose output differs from run to run.
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from tests.support.paths import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/**/*.md")),
    ROOT / "examples/experiments/README.md",
]

_FENCE = re.compile(r"^ *```(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)
_MARKS = {"file", "output", "skip", "status", "varies"}


@dataclass
class Block:
    page: Path
    line: int
    language: str
    marks: dict[str, str]
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def is_transcript(self):
        return self.text.startswith("$ ")

    @property
    def script(self):
        """Its shell commands, if it has any."""
        if self.is_transcript:
            return "".join(re.findall(r"^\$ (.*\n)", self.text, re.MULTILINE))
        return self.text if self.language in ("sh", "bash") else ""

    def shows(self, output):
        """Whether it shows this output. `...` stands for anything."""
        shown = re.sub(r"^\$ .*\n", "", self.text, flags=re.MULTILINE)
        pattern = ".*".join(map(re.escape, _trimmed(shown).split("...")))
        return bool(re.fullmatch(pattern, _trimmed(output), re.DOTALL))

    def rewrite(self, text):
        """Replaces the block's text in its page. This may move the blocks below it."""
        lines = self.page.read_text(encoding="utf-8").splitlines(keepends=True)
        lines[self.line : self.line + self.text.count("\n")] = [text]
        self.page.write_text("".join(lines), encoding="utf-8")


def blocks(page):
    text = page.read_text(encoding="utf-8")
    for fence in _FENCE.finditer(text):
        language, *words = shlex.split(fence[1]) or [""]
        marks = dict(word.partition("=")[::2] for word in words)
        block = Block(page, text.count("\n", 0, fence.start()) + 1, language, marks, dedent(fence[2]))
        assert marks.keys() <= _MARKS, f"{block} has an unknown mark"
        yield block


def prose(page):
    """The page without its fenced blocks."""
    return _FENCE.sub("", page.read_text(encoding="utf-8"))


def _trimmed(text):
    return "\n".join(line.rstrip() for line in text.strip().splitlines())
