"""What makes the command and the package feel at home: help, version, completion, examples and types."""

import os
import shutil
import ssl
import subprocess
import sys
import tomllib
from contextlib import closing
from copy import copy
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import pytest
import typer

from ringlab import Cluster
from ringlab.cli.app import build
from ringlab.cli.common import print_table
from ringlab.cli.plain_values import adapt, is_checked_release
from tests.project.manual.commands import calls, leaves, parse, root
from tests.support.paths import ROOT
from tests.support.processes import Shell

COMMANDS = {" ".join(path): command for path, command in leaves(root())}


@pytest.fixture
def ringlab(tmp_path):
    with closing(Shell(tmp_path)) as shell:
        shell.environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        yield shell


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_that_parse(name):
    heading, _, lines = (COMMANDS[name].epilog or "").partition(":")
    assert heading in ("Example", "Examples")
    examples = calls(lines)
    assert any(" ".join(arguments).startswith(name) for arguments in examples)
    for arguments in examples:
        parse(arguments)


@pytest.mark.parametrize(
    "wrong", ["kil n2", "kill", "kill n2 --power", "up -n many", "columns put app.users"]
)
def test_a_wrong_example_does_not_parse(wrong):
    with pytest.raises(Exception, match=r"no command|Missing|No such option|valid integer"):
        parse(wrong.split())


def test_version(ringlab):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert ringlab("--version") == f"ringlab {declared}\n"
    assert f"\n## {declared}\n" in (ROOT / "CHANGELOG.md").read_text()


def loaded_by(*arguments):
    """The modules that are loaded once the command line has been read."""
    program = """if True:
        import sys, typer
        from ringlab.cli.app import build
        root = typer.main.get_command(build(sys.argv[1]))
        top = root.make_context("ringlab", sys.argv[1:])
        name, command, rest = root.resolve_command(top, sys.argv[1:])
        command.make_context(name, rest, top)
        print(*sys.modules)"""
    return set(subprocess.check_output([sys.executable, "-c", program, *arguments], text=True).split())


def test_up_loads_no_other_group_of_commands():
    loaded = loaded_by("up", "n1", "--port", "0")
    assert {name.removeprefix("ringlab.cli.") for name in loaded if name.startswith("ringlab.cli.")} == {
        *("app", "common", "plain_values", "commands", "commands.lifecycle")
    }
    assert not loaded & {"aiohttp", "asyncio", "cassandra", "rich", "ringlab.cluster.commands"}


def test_an_everyday_command_loads_no_part_of_a_node():
    unused = {"rich", "yaml", "ringlab.node.system_tables", "ringlab.storage.sstable"}
    assert not loaded_by("where", "shop.items", "7") & unused


under_checked_typer = pytest.mark.skipif(not is_checked_release(), reason="Typer converts every value")


@under_checked_typer
@pytest.mark.parametrize("line", ["up n1 --port 0", "where shop.items 7"])
def test_plain_values_need_no_pydantic(line):
    assert "pydantic" not in loaded_by(*line.split())


def test_another_release_of_typer_is_left_as_it_is(monkeypatch):
    monkeypatch.setattr(typer, "__version__", "0.37.0")
    assert type(typer.main.get_command(build("up"))) is typer.core.TyperGroup


@under_checked_typer
def test_a_plain_value_is_read_as_typer_would_read_it():
    def outcomes(command, parameter):
        words = ["", "7", "007", "-1", " 7", "1_0", "9" * 30, "n1", "\N{ARABIC-INDIC DIGIT ONE}", "\udcff"]
        is_list = parameter.multiple or parameter.nargs == -1
        for value in [None, *([(), *((word, "x") for word in words)] if is_list else words)]:
            try:
                yield parameter.get_runtime_param().coerce(value, param=parameter, ctx=typer.Context(command))
            except typer.BadParameter as error:
                yield f"refused: {error}"

    commands = root().commands
    for command in map(commands.get, ("up", "logs", "kill", "link", "where")):
        for parameter in command.params:
            adapt([adapted := copy(parameter)])
            assert list(outcomes(command, adapted)) == list(outcomes(command, parameter))


# Each shell loads the script that ringlab gives it, and prints what Tab would offer after $LINE.
# The last `true` keeps the shell from replacing itself with ringlab, which would then not know who asks.
TAB = {
    "bash": """eval "$(ringlab --show-completion; true)"
        read -ra COMP_WORDS <<<"$LINE"; [[ $LINE == *' ' ]] && COMP_WORDS+=('')
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _ringlab_completion ringlab; printf '%s\n' "${COMPREPLY[@]}"
    """,
    "zsh": """compdef() { }; _arguments() { print -r -- $1 | sed -E 's/^[^"]*"([^"]*)".*/\\1/' }
        eval "$(ringlab --show-completion; true)"
        words=("$LINE"); CURRENT=1; _ringlab_completion
    """,
    "fish": """ringlab --show-completion | source; complete --do-complete "$LINE" | cut -f1""",
}


def offered(ringlab, line, shell="bash"):
    environment = ringlab.environment | {"LINE": line}
    return subprocess.check_output([shell, "-c", TAB[shell]], env=environment, text=True).split()


@pytest.mark.parametrize("shell", TAB)
def test_completion_reaches_groups_that_load_late(ringlab, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    assert offered(ringlab, "ringlab sweep x --sch", shell) == ["--scheduler"]


def test_completion_of_commands_and_nodes(ringlab):
    assert offered(ringlab, "ringlab rep") == ["repair", "replace", "replicas"]
    assert offered(ringlab, "ringlab decommission ") == []
    with Cluster(nodes=2, port=0, directory=ringlab.state):
        assert offered(ringlab, "ringlab kill ") == ["n1", "n2", "datacenter1", "datacenter1/rack1", "all"]
        assert offered(ringlab, "ringlab cqlsh --node n") == ["n1", "n2"]


def test_examples_overwrites_nothing(ringlab):
    folder = ringlab.home / "examples"
    folder.mkdir()
    (folder / "shop.cql").write_text("mine")
    assert ringlab("examples").endswith("Left 1 that were already there.\n")
    assert (folder / "shop.cql").read_text() == "mine"
    lesson = "examples/experiments/zombie_data.yaml"
    assert (ringlab.home / lesson).read_bytes() == (ROOT / lesson).read_bytes()
    assert not list(folder.rglob("__pycache__"))
    assert "shop.cql" in ringlab.refusal(1, "examples", "examples/shop.cql")


def test_the_page_is_served_over_tls(ringlab):
    ringlab("certs", "certs")
    context = ssl.create_default_context(cafile=ringlab.home / "certs" / "ca.crt")
    fetch = build_opener(ProxyHandler({}), HTTPSHandler(context=context)).open
    with Cluster(nodes=1, port=0, directory=ringlab.state):
        assert "`ringlab certs`" in ringlab.refusal(1, "ui", "--tls", "nowhere")
        with ringlab.spawn("ui", "--tls", "certs") as page:
            try:
                origin, token = page.stdout.readline().strip().split("/#")

                def call(origin_shown):
                    headers = {"Authorization": f"Bearer {token}", "Origin": origin_shown}
                    return fetch(Request(f"{origin}/api/state", b"{}", headers))

                assert origin.startswith("https://127.0.0.1:")
                assert b'"n1"' in call(origin).read()
                with pytest.raises(HTTPError, match="403"):
                    call(origin.replace("https", "http"))
            finally:
                page.terminate()


def test_a_table_aligns_wide_characters(capsys):
    print_table(["CITY", "N"], [["東京", 1], ["Oslo", 2]])
    assert capsys.readouterr().out.splitlines() == ["CITY  N", "東京  1", "Oslo  2"]
