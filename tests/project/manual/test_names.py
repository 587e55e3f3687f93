"""Every source path and function that the manual names exists."""

import ast
import re
from functools import cache

import pytest

from tests.project.manual.pages import PAGES, ROOT, prose

PACKAGE = ROOT / "src/ringlab"
# In these pages, a bare name in backticks is a name from the code. Elsewhere it may be the reader's own.
ABOUT_THE_SOURCE = [*ROOT.glob("docs/guide/*.md"), ROOT / "docs/architecture.md", ROOT / "docs/extending.md"]

_PATH = re.compile(r"`(\w+/(?:[\w-]+/)*(?:\w+\.(?:py|proto|html))?)`")
_LINKED_NAME = re.compile(r"\[`([\w.]+)`\]\(([^)]+\.py)\)")
_NAME = re.compile(r"`([A-Za-z_]\w*(?:\.\w+)*)(?:\(\))?`")


def definitions(body, prefix=""):
    """The names that a module defines. A member of a class is given as `Class.member`."""
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield prefix + node.name
        if isinstance(node, ast.ClassDef):
            yield from definitions(node.body, f"{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from (prefix + ast.unparse(target) for target in targets)


@cache
def words_of_the_code():
    files = [*PACKAGE.glob("**/*.py"), *ROOT.glob("tests/swarm/**/*.py"), ROOT / "examples/guide.py"]
    return {word for file in files for word in re.findall(r"\w+", file.read_text(encoding="utf-8"))}


def missing_paths(text):
    """A path may start at the repository's root, or at the package."""
    return [
        path for path in _PATH.findall(text) if not (ROOT / path).exists() and not (PACKAGE / path).exists()
    ]


def missing_definitions(text, folder):
    return [
        name
        for name, path in _LINKED_NAME.findall(text)
        if name not in definitions(ast.parse((folder / path).read_text(encoding="utf-8")).body)
    ]


def unknown_names(text):
    return [name for name in _NAME.findall(text) if not words_of_the_code().issuperset(name.split("."))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_names_only_what_exists(page):
    text = prose(page)
    assert missing_paths(text) == []
    assert missing_definitions(text, page.parent) == []
    if page in ABOUT_THE_SOURCE:
        assert unknown_names(text) == []


def test_wrong_names_are_found():
    assert missing_paths("`node/node.py`, `node/gone.py`, `tests/gone/`") == ["node/gone.py", "tests/gone/"]
    links = "[`Node.start`](node/node.py), [`Node.gone`](node/node.py), [`Node`](node/replica.py)"
    assert missing_definitions(links, PACKAGE) == ["Node.gone", "Node"]
    assert unknown_names("`Node.start`, `Node.no_such_method()`") == ["Node.no_such_method"]
