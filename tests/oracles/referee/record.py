"""Record what real Cassandra answers to the behaviour scripts."""

import argparse
import logging
import sys
from contextlib import ExitStack, suppress

from cassandra import AuthenticationFailed

from tests.oracles.referee.client import Client, wait_until
from tests.oracles.referee.launcher import Cassandra, LaunchError
from tests.oracles.referee.script import SUPERUSER, Script, ScriptError, by_settings, find_scripts
from tests.oracles.referee.transcript import transcribe


def await_indexes(client: Client, keyspace: str) -> None:
    """Cassandra builds an index in the background, and fails the reads that come too early."""

    def built() -> bool:
        wanted = client.run(
            f"SELECT index_name FROM system_schema.indexes WHERE keyspace_name = '{keyspace}'"
        )
        done = client.run(f"""SELECT index_name FROM system."IndexInfo" WHERE table_name = '{keyspace}'""")
        return all(index in done.rows for index in wanted.rows)

    wait_until(built, f"the indexes of {keyspace}")


def has_superuser(addresses: list[str]) -> bool:
    """Cassandra creates it a little after it opens its port."""
    with suppress(AuthenticationFailed):
        Client(addresses, Cassandra.port, SUPERUSER).close()
        return True
    return False


def record(scripts: list[Script], host: str | None) -> None:
    with ExitStack() as stack:
        addresses = (
            [host] if host else stack.enter_context(Cassandra(settings=scripts[0].settings)).contact_points
        )
        wait_until(lambda: has_superuser(addresses), "the default superuser")
        for script in scripts:
            transcript = transcribe(script, addresses, Cassandra.port, await_indexes).encode()
            same = script.recording.exists() and script.recording.read_bytes() == transcript
            script.recording.write_bytes(transcript)
            print(f"{script.name}: {'unchanged' if same else 'recorded'}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", help="a running Cassandra node of datacenter1, instead of a new one")
    parser.add_argument("names", nargs="*", help="scripts, without .cql; all by default")
    arguments = parser.parse_args()
    logging.getLogger("cassandra").setLevel(logging.ERROR)  # Warnings are in the transcript.
    try:
        for scripts in by_settings(find_scripts(*arguments.names)):
            record(scripts, arguments.host)
    except (LaunchError, ScriptError, OSError) as error:
        sys.exit(f"cannot record: {error}")


if __name__ == "__main__":
    main()
