"""Run behaviour scripts on a ringlab cluster, and print where it departs from Cassandra."""

import argparse
import logging
import sys

import ringlab
from tests.oracles.referee.script import ScriptError, by_settings, find_scripts
from tests.oracles.referee.transcript import differences, transcribe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="scripts, without .cql; all by default")
    try:
        scripts = find_scripts(*parser.parse_args().names)
    except ScriptError as error:
        parser.error(str(error))
    logging.getLogger("cassandra").setLevel(logging.ERROR)  # Warnings are in the transcript.
    failed = []
    for group in by_settings(scripts):
        with ringlab.Cluster(nodes=3, strict=True, settings=group[0].settings) as cluster:
            for script in group:
                if diff := differences(script, transcribe(script, cluster.contact_points, cluster.port)):
                    print(diff, flush=True)
                    failed.append(script.name)
    print(f"{len(scripts) - len(failed)} of {len(scripts)} scripts match")
    if failed:
        sys.exit(f"different: {' '.join(failed)}")


if __name__ == "__main__":
    main()
