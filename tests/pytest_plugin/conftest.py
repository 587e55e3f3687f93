import os
import subprocess
import sys
from textwrap import dedent

import pytest


class Project:
    """An application's folder, in which pytest runs as a process of its own."""

    def __init__(self, home):
        self.home = home
        self.scratch = home / "scratch"
        self.scratch.mkdir()

    def write(self, name, text):
        (self.home / name).write_text(dedent(text))

    def pytest(self, *arguments, cache=False):
        environment = {"TMPDIR": str(self.scratch), "PYTEST_ADDOPTS": "", "COLUMNS": "120"}
        command = [sys.executable, "-m", "pytest", *([] if cache else ["-p", "no:cacheprovider"]), *arguments]
        done = subprocess.run(command, cwd=self.home, env=os.environ | environment, capture_output=True)
        assert done.stderr == b""
        assert list(self.scratch.glob("ringlab-*")) == []
        return pytest.RunResult(done.returncode, done.stdout.decode().splitlines(), [], 0)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
