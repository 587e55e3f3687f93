"""Records what Cassandra's nodetool answers to script.txt. Needs JDK 17 and Maven."""

import json
import subprocess
from pathlib import Path

SCRIPT = Path(__file__).with_name("script.txt")
RECORDED = Path(__file__).with_name("recorded.json")


def play(nodetool, execute, stop):
    """Returns each line that has an answer, with its status and its lines. A stack trace is left out."""
    host_id, answers = next(iter(execute("SELECT host_id FROM system.peers")))[0], []
    for line in SCRIPT.read_text().splitlines()[1:]:
        if line.startswith("stop "):
            stop(line.split()[1])
        elif not line[0].isupper():
            stdout, stderr, status = nodetool(line.format(n2=host_id).split())
            errors = stderr.partition("-- StackTrace --")[0].splitlines()
            answers.append({"line": line, "status": status, "out": stdout.splitlines(), "err": errors})
        elif rows := [" | ".join(map(str, row)) for row in execute(line)]:
            answers.append({"line": line, "status": 0, "out": rows, "err": []})
    return answers


def record():
    from cassandra import ConsistencyLevel
    from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile
    from cassandra.policies import WhiteListRoundRobinPolicy

    from tests.oracles.referee.launcher import Cassandra

    with Cassandra(nodes=2, settings={"num_tokens": 2}, heap_mib=512) as cassandra:

        def nodetool(arguments):
            ended = subprocess.run(
                cassandra.nodetool_command("n1", *arguments), capture_output=True, text=True
            )
            return ended.stdout, ended.stderr, ended.returncode

        while nodetool(["status"])[0].count("UN ") < 2:
            pass
        first = cassandra.contact_points[:1]
        profile = ExecutionProfile(
            WhiteListRoundRobinPolicy(first), consistency_level=ConsistencyLevel.ONE, request_timeout=60
        )
        with Cluster(first, execution_profiles={EXEC_PROFILE_DEFAULT: profile}) as driver:
            return play(nodetool, driver.connect().execute, cassandra.stop)


if __name__ == "__main__":
    RECORDED.write_text(json.dumps(record(), indent=1) + "\n")
