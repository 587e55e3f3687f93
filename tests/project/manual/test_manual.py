"""The manual is true: each page runs from top to bottom in a folder that holds only the examples."""

import os
import random
import re
import shlex
import signal
import socket
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil
import pytest
import yaml

from ringlab import Simulation, errors
from ringlab.cli.examples import copy_examples
from ringlab.config import cluster_file
from ringlab.lab import Experiment
from tests.project.manual.commands import calls, leaves, parse, root
from tests.project.manual.pages import PAGES, ROOT, Block, blocks

BLOCKS = [block for page in PAGES for block in blocks(page)]
_PORT = re.compile(r"(?:(?<=port )|(?<=127\.0\.0\.1:))31\d{3}\b")
_EXPERIMENT_KEYS = {"clients", "workload", "faults", "expect", "schema"}
_OTHER_TOOLS_KEYS = {"services", "scrape_configs", "jobs", "steps"}


def runs(block):
    return block.language in ("sh", "bash", "console", "python") and not block.marks.keys() & {"skip", "file"}


def step(block, store):
    """The block as a part of its page's script."""
    source = store / f"line_{block.line}.{'py' if block.language == 'python' else 'txt'}"
    source.write_text(block.text, encoding="utf-8")
    quoted = shlex.quote(str(source))
    if name := block.marks.get("file"):
        return f"mkdir -p {Path(name).parent} && cp {quoted} {name}"
    if not runs(block):
        return ""
    is_test = re.search(r"^def test_", block.text, re.MULTILINE)
    script = block.script or f"{'pytest -q' if is_test else 'python'} {quoted}\n"
    output = shlex.quote(str(store / f"{block.line}.out"))
    if status := block.marks.get("status"):
        script = f"set +e; (set -e\n{script}); ended=$?; set -e; test $ended = {status}\n"
    return f"echo '--- {block}' >&2\n{{\n{script}}} >{output}"


def on_free_ports(script):
    """Moves the ports that a page names, all by one step, so that a reader's own cluster is never met."""
    ports = {int(port) for port in _PORT.findall(script)}
    for shift in random.sample(range(1_000, 20_000), 100):
        with suppress(OSError):
            for port in ports:
                socket.create_server(("127.0.0.1", port - shift)).close()
            break
    return _PORT.sub(lambda port: str(int(port[0]) - shift), script)


def end_processes_in(folder):
    """Nodes that a page left running: they name its folder among their arguments."""
    for process in psutil.process_iter(["cmdline"]):
        if any(word.startswith(f"{folder}/") for word in process.info["cmdline"] or ()):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def follow(page_blocks, scratch, refresh=False):
    """Runs a page. With `refresh`, an `output` block that differs is rewritten instead of failing."""
    home, store = scratch / "home", scratch / "blocks"
    copy_examples(home / "examples")
    store.mkdir()
    script = on_free_ports("\n".join(["set -euo pipefail", *(step(block, store) for block in page_blocks)]))
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(("RINGLAB", "PYTEST"))
    }
    environment |= {"HOME": str(home), "TMPDIR": str(store), "COLUMNS": "80"}
    # A reader saves a script beside the examples, and so can import them.
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [environment.get("PYTHONPATH"), str(home)]))
    tools = Path(sys.executable).parent
    environment["PATH"] = f"{Path(__file__).with_name('bin')}:{tools}:{environment['PATH']}"
    environment["REAL_RINGLAB"] = str(tools / "ringlab")
    with (store / "errors").open("w") as log:
        shell = subprocess.Popen(
            ["bash", "-c", script],
            cwd=home,
            env=environment,
            stdin=subprocess.DEVNULL,
            stderr=log,
            start_new_session=True,
        )
    try:
        status = shell.wait(timeout=120)
    finally:
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for a dead group.
            os.killpg(shell.pid, signal.SIGKILL)
        end_processes_in(scratch)
    outputs = {int(path.stem): path.read_text(encoding="utf-8") for path in store.glob("*.out")}
    assert status == 0, (store / "errors").read_text() + outputs.get(max(outputs, default=0), "")
    for block in filter(runs, page_blocks):
        if block.is_transcript and "varies" not in block.marks:
            assert block.shows(outputs[block.line]), f"{block} now prints:\n{outputs[block.line]}"
    for block, following in reversed(list(pairwise(page_blocks))):
        if "output" in following.marks and not following.shows(outputs[block.line]):
            assert refresh, f"{block} now prints this; REFRESH_OUTPUT=1 records it:\n{outputs[block.line]}"
            following.rewrite(outputs[block.line])


@pytest.fixture(scope="module")
def readings(request, tmp_path_factory):
    """The chosen pages, followed two at a time, since each spends a while waiting."""
    pages = [
        item.callspec.params["page"] for item in request.session.items if "readings" in item.fixturenames
    ]
    refresh = bool(os.environ.get("REFRESH_OUTPUT"))
    with ThreadPoolExecutor(2) as pool:
        yield {
            page: pool.submit(follow, list(blocks(page)), tmp_path_factory.mktemp(page.stem), refresh)
            for page in pages
        }
        pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(map(runs, blocks(page)))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_a_page_runs(page, readings):
    readings[page].result()


@pytest.mark.parametrize(
    ("language", "marks", "text"),
    [
        ("sh", {}, "false\ntrue\n"),
        ("sh", {"status": "1"}, "true\n"),
        ("python", {}, "raise ValueError\n"),
        ("console", {}, "$ echo plum\npear\n"),
    ],
)
def test_a_wrong_page_fails(language, marks, text, tmp_path):
    with pytest.raises(AssertionError, match=r"README\.md:1"):
        follow([Block(PAGES[0], 1, language, marks, text)], tmp_path)


def test_stale_output_fails_until_it_is_refreshed(tmp_path_factory):
    page = tmp_path_factory.mktemp("page") / "page.md"
    text = "```sh\necho a; echo b\n```\n```text output\n{}```\n```sh\necho c\n```\n```text output\n{}```\n"
    page.write_text(text.format("old\n", ""))
    with pytest.raises(AssertionError, match="now prints"):
        follow(list(blocks(page)), tmp_path_factory.mktemp("stale"))
    follow(list(blocks(page)), tmp_path_factory.mktemp("refresh"), refresh=True)
    assert page.read_text() == text.format("a\nb\n", "c\n")


@pytest.mark.parametrize("block", [block for block in BLOCKS if calls(block.script)], ids=str)
def test_commands_parse(block):
    for arguments in calls(block.script):
        parse(arguments)


@pytest.mark.parametrize("block", [block for block in BLOCKS if block.language == "sql"], ids=str)
def test_cql_parses(block):
    cluster = Simulation(nodes=1)
    for statement in filter(str.strip, re.sub(r"--.*", "", block.text).split(";")):
        with suppress(errors.InvalidRequest):  # Its table is missing. A syntax error is not one of these.
            cluster.execute(statement)


def test_python_compiles():
    sources = [block for block in BLOCKS if block.language == "python"]
    assert sources
    for block in sources:
        compile(block.text, str(block), "exec")


@pytest.mark.parametrize("block", [block for block in BLOCKS if block.language == "yaml"], ids=str)
def test_yaml_loads(block, tmp_path):
    file = tmp_path / "block.yaml"
    file.write_text(block.text, encoding="utf-8")
    keys = yaml.safe_load(block.text).keys()
    if keys & _EXPERIMENT_KEYS:
        Experiment.load(file)
    elif not keys & _OTHER_TOOLS_KEYS:
        cluster_file.load(file)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_reference_lists_every_command():
    reference = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert [path for path, _ in leaves(root()) if not re.search(rf"`{path[0]}[ `]", reference)] == []


def test_the_guide_lists_every_chapter():
    index = (ROOT / "docs/guide/README.md").read_text(encoding="utf-8")
    chapters = sorted(page.name for page in ROOT.glob("docs/guide/[0-9]*.md"))
    assert re.findall(r"^\| \[.*?\]\((.*?)\)", index, re.MULTILINE) == chapters


def test_the_architecture_lists_the_packages_in_the_order_of_their_layers():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?`) \|", page, re.MULTILINE)
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    assert [row.replace("`", "").replace(",", " |") for row in rows] == contracts[0]["layers"]


def test_contributing_lists_every_make_target():
    page = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert sorted(re.findall(r"^\| `make ([a-z-]+)` \|", page, re.MULTILINE)) == sorted(targets)
