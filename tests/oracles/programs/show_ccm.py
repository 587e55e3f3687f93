"""Published test suites that drive ccm, unchanged, under `ringlab exec --ccm`. They use only loopback."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

JAVA_DRIVER = Path(__file__).parent / "java_driver"
GOCQL = "github.com/gocql/gocql@v1.7.0"

# These classes of the Java driver 3.11.5 stop, start, pause, add or decommission nodes, or read ccm's tokens.
# Each has the number of its tests.
JAVA_TESTS = {
    "AuthenticationTest": 5,
    "LoadBalancingPolicyBootstrapTest": 2,
    "M3PTokenIntegrationTest": 9,
    "M3PTokenVnodeIntegrationTest": 9,
    "MetadataTest": 1,
    "NodeRefreshDebouncerTest": 1,
    "ReconnectionTest": 5,
    "RefreshConnectedHostTest": 1,
    "SchemaChangesCCTest": 1,
    "SessionLeakTest": 2,
    "StateListenerTest": 1,
}

# gocql's own script does the same, but also sets up Java's keystores, which ringlab refuses.
GOCQL_SCRIPT = """
set -e
ccm create test -v 5.0.0 -n 3 -d --vnodes --jvm_arg="-Xmx256m -XX:NewSize=100m"
ccm updateconf "concurrent_reads: 2" "write_request_timeout_in_ms: 5000" "read_request_timeout_in_ms: 5000"
ccm start --wait-for-binary-proto
go test -v -count=1 -tags ccm ./internal/ccm
go test -v -count=1 -tags ccm -run TestControlConn_ReconnectRefreshesRing . \
    -gocql.timeout=60s -proto=4 -rf=3 -clusterSize=3 -gocql.cversion=5.0.0 -cluster=$(ccm liveset)
ccm remove
"""


def with_ccm(folder, *command):
    ringlab = sys.executable, "-m", "ringlab"
    return subprocess.run([*ringlab, "exec", "--ccm", "--", *command], cwd=folder, check=False).returncode


@pytest.fixture(scope="module")
def class_path():
    subprocess.run(["mvn", "-q", "-B", "dependency:copy-dependencies"], cwd=JAVA_DRIVER, check=True)
    return str(JAVA_DRIVER / "build/dependency/*")


@pytest.mark.parametrize("name", JAVA_TESTS)
def test_the_java_drivers_integration_tests(name, class_path, tmp_path):
    java = "java", "-XX:TieredStopAtLevel=1", "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", class_path
    properties = "-Dcassandra.version=5.0.0", f"-Djava.io.tmpdir={tmp_path}"
    testng = (
        "org.testng.TestNG",
        "-groups",
        "short,long",
        "-listener",
        "com.datastax.driver.core.TestListener",
    )
    with_ccm(tmp_path, *java, *properties, *testng, "-testclass", f"com.datastax.driver.core.{name}")

    methods = ElementTree.parse(tmp_path / "test-output/testng-results.xml").iter("test-method")
    outcomes = [(each.get("name"), each.get("status")) for each in methods if not each.get("is-config")]
    assert [each for each in outcomes if each[1] != "PASS"] == []
    assert len(outcomes) == JAVA_TESTS[name]


def test_gocqls_ccm_tests(tmp_path, capfd):
    download = subprocess.check_output(["go", "mod", "download", "-json", GOCQL], cwd=tmp_path)
    assert with_ccm(json.loads(download)["Dir"], "sh", "-c", GOCQL_SCRIPT) == 0
    assert capfd.readouterr().out.count("--- PASS") == 2
