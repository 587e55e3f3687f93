"""Write recorded.txt from Cassandra's own classes. Needs JDK 17 and the folder of Cassandra's jars:

python tests/ring/record.py ~/.cache/cassandra-reference/5.0.9/lib
"""

import subprocess
import sys
from pathlib import Path
from random import Random

from ringlab.ring.allocation.allocator import random_token

HERE = Path(__file__).parent

# Each is (datacenter and rack of the nodes in join order, tokens for each node, allocation factor).
RINGS = {
    "default": (["dc1 a"] * 12, 16, 3),
    "one-replica": (["dc1 a"] * 20, 8, 1),
    "two-replicas": (["dc1 a"] * 15, 16, 2),  # The 14th node meets a tie.
    "five-replicas": (["dc1 a"] * 10, 8, 5),
    "single-tokens": (["dc1 a"] * 12, 1, 3),
    "as-many-racks-as-replicas": (["dc1 a", "dc1 b", "dc1 c"] * 4, 16, 3),
    "more-racks-than-replicas": (["dc1 a", "dc1 b", "dc1 c", "dc1 d", "dc1 e"] * 3, 8, 3),
    "rack-after-rack": (["dc1 a"] * 4 + ["dc1 b"] * 3 + ["dc1 c"] * 3, 8, 2),
    "two-datacenters": (["dc1 a", "dc2 a", "dc2 b", "dc1 a", "dc2 c"] * 3, 4, 3),
}


def questions():
    random = Random(0)
    for length in range(1, 50):
        yield f"token {random.randbytes(length).hex()}"
    for name, (places, num_tokens, factor) in RINGS.items():
        yield f"clear {name}"
        for number, place in enumerate(places):
            yield f"join {place} {num_tokens} {factor} {random_token(Random(number))}"
        for _ in range(12):
            yield f"replicas {random_token(random)} dc1={random.randint(1, 7)} dc2={random.randint(0, 5)}"


def ask(jars, asked):
    command = ["java", "-cp", f"{jars}/*", HERE / "Referee.java"]
    output = subprocess.check_output(command, input="\n".join(asked), text=True)
    answers = [line for line in output.splitlines() if line.startswith("= ")]
    return [f"{question} {answer}".strip() for question, answer in zip(asked, answers, strict=True)]


if __name__ == "__main__":
    lines = [
        "# Written by record.py from Cassandra 5.0.9. Do not edit.",
        *ask(sys.argv[1], list(questions())),
    ]
    (HERE / "recorded.txt").write_text("\n".join(lines) + "\n")
