"""`make test-install`: the package as a user gets it, on each of PYTHONS and by each of ROUTES."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from contextlib import closing
from urllib.request import ProxyHandler, Request, build_opener
from zipfile import ZipFile

import pytest

from tests.support.paths import ROOT
from tests.support.processes import Shell

PYTHONS = os.environ.get("PYTHONS", sys.executable).split()
ROUTES = os.environ.get("ROUTES", "wheel git").split()


class User(Shell):
    """Has an empty folder, and a virtual environment that holds only what they installed."""

    def __init__(self, home, venv):
        super().__init__(home)
        self.python = venv / "bin" / "python"
        self.environment = {
            k: v for k, v in self.environment.items() if not k.startswith(("PYTHON", "PYTEST"))
        }
        self.environment["PATH"] = f"{venv / 'bin'}:{os.defpath}"

    def spawn(self, *command):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, cwd=self.home, env=self.environment, encoding="utf-8", **pipes)


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The wheel is built from the sdist, so that must be whole too."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return folder


@pytest.fixture(
    scope="module", params=[(python, route) for python in PYTHONS for route in ROUTES], ids="-".join
)
def venv(request, dist, tmp_path_factory):
    python, route = request.param
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([python, "-m", "venv", folder], check=True)
    source = {"wheel": next(dist.glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}[route]
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", source, "pytest"], check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def user(venv, tmp_path):
    with closing(User(tmp_path, venv)) as user:
        yield user


def test_the_archives_hold_the_project_and_no_litter(dist):
    def tracked(*folders):
        command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *folders]
        return {
            name
            for name in subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
            if (ROOT / name).exists()
        }

    with ZipFile(next(dist.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {"ringlab/" + name.removeprefix("src/ringlab/") for name in tracked("src", "examples")}
    with tarfile.open(next(dist.glob("*.tar.gz"))) as sdist:
        assert {name.partition("/")[2] for name in sdist.getnames()} == tracked() | {"PKG-INFO"}


def test_demo(user, venv):
    assert user("python", "-c", "import ringlab; print(ringlab.__file__)").startswith(str(venv))
    assert re.fullmatch(r"ringlab \d+\.\d+\.\d+\n", user("ringlab", "--version"))
    assert "Wrote 3,600 rows" in user("ringlab", "demo")


def test_an_example_experiment(user):
    user("ringlab", "examples")
    assert "As expected." in user("ringlab", "run", "examples/experiments/stale_read_at_one.yaml")
    assert "<svg" in (user.home / "ringlab-runs/stale_read_at_one-1/report.html").read_text(encoding="utf-8")


def test_cqlsh_and_the_page(user):
    user("ringlab", "examples")
    user("ringlab", "up", "--port", "0")
    user("ringlab", "cqlsh", "-f", "examples/shop.cql")
    assert "(3 rows)" in user("ringlab", "cqlsh", "-e", "CONSISTENCY ALL; SELECT * FROM shop.orders")
    fetch = build_opener(ProxyHandler({})).open
    with user.spawn("ringlab", "ui") as page:
        try:
            origin, token = page.stdout.readline().strip().split("/#")
            assert b"<title>" in fetch(origin).read()
            static = ROOT / "src/ringlab/web/static"
            for asset in static.rglob("*.*"):
                assert fetch(f"{origin}/{asset.relative_to(static)}").read() == asset.read_bytes()
            statement = b'{"cql": "SELECT * FROM shop.orders", "node": "n1", "consistency": "QUORUM"}'
            call = Request(f"{origin}/api/statement", statement, {"Authorization": f"Bearer {token}"})
            assert b"7.25" in fetch(call).read()
        finally:
            page.terminate()
    user("ringlab", "down", "--wipe")
    assert user.left_nothing()


def test_exec(user):
    script = "ringlab cqlsh -e 'SELECT release_version FROM system.local' && exit 7"
    status, output, _ = user.run("ringlab", "exec", "--", "sh", "-c", script)
    assert (status, "5.0" in output) == (7, True)


def test_the_pytest_plugin(user):
    user("ringlab", "examples")
    assert " passed" in user("pytest", "examples/likes")


def test_a_type_checker_sees_the_types(user):
    (user.home / "mine.py").write_text(
        "import ringlab\n"
        "reveal_type(ringlab.Cluster(nodes=3).status()[0].up)\n"
        "reveal_type(ringlab.Simulation().kill('n1'))\n"
        "reveal_type(ringlab.__version__)\n"
        "ringlab.errors.WriteTimeout\n"
        "ringlab.Clutser\n"
    )
    _, output, _ = user.run(
        sys.executable, "-m", "mypy", "--strict", "--python-executable", user.python, "mine.py"
    )
    assert re.findall(r'Revealed type is "(.*)"', output.replace("builtins.", "")) == [
        "bool",
        "list[str]",
        "str",
    ]
    assert re.findall(r"^(\S+) error", output, re.MULTILINE) == ["mine.py:6:"]


def test_a_programs_seed_gives_the_same_run_on_every_interpreter(user):
    command = [str(ROOT / "tests/patching/busy_program.py"), "1", "2", "3"]
    assert user("python", *command) == subprocess.check_output([sys.executable, *command], text=True)
