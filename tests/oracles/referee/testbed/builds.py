"""What is built once and kept beside Cassandra's jars: the agent, and an archive of loaded classes."""

import hashlib
import tempfile
from functools import cache
from pathlib import Path

from tests.oracles.referee.launcher import CACHE, class_path
from tests.oracles.referee.testbed.namespaces import run

AGENT_SOURCES = sorted(Path(__file__).with_name("agent").glob("*.java"))
# A JVM maps these classes instead of loading them, which shortens a node's start. One that cannot use the
# archive ignores it.
CLASS_ARCHIVE = CACHE / "classes.jsa"


@cache
def agent_jar() -> Path:
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in AGENT_SOURCES)).hexdigest()
    jar, libraries = CACHE / f"agent-{digest[:12]}.jar", class_path()
    if not jar.exists():
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            classes, built = Path(scratch, "classes"), Path(scratch, "agent.jar")
            run("javac", "-proc:none", "-cp", libraries, "-d", classes, *AGENT_SOURCES)
            run("jar", "--create", "--file", built, "-C", classes, ".")
            built.rename(jar)
    return jar


def archive_classes(listed: Path) -> None:
    """Builds the archive from the list of the classes that a node loaded."""
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        whole_lines, built = Path(scratch, "classes"), Path(scratch, "classes.jsa")
        whole_lines.write_text(listed.read_text().rpartition("\n")[0] + "\n")
        options = f"-XX:SharedClassListFile={whole_lines}", f"-XX:SharedArchiveFile={built}"
        run("java", "-Xshare:dump", *options, "-cp", class_path())
        built.rename(CLASS_ARCHIVE)
