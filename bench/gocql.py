"""Building and running the client in `client/`."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.report import Failure

SOURCE = Path(__file__).parent / "client"
PROGRAM = SOURCE / "build" / "client"


def build() -> None:
    subprocess.run(["go", "build", "-o", PROGRAM, "."], cwd=SOURCE, check=True)


@dataclass(frozen=True)
class Client:
    addresses: Sequence[str]
    port: int

    def run(self, job: str, **options: object) -> dict[str, float]:
        flags = {"hosts": ",".join(self.addresses), "port": self.port} | options
        words = [f"-{name.replace('_', '-')}={value}" for name, value in flags.items()]
        done = subprocess.run([PROGRAM, *words, job], capture_output=True, text=True)
        if done.returncode:
            raise Failure(f"the client's {job} failed: {done.stderr.strip()}")
        figures: dict[str, float] = json.loads(done.stdout)
        return figures
