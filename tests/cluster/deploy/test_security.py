"""Who may reach a node, and what can be overheard."""

import socket
import ssl
from contextlib import closing
from urllib.request import urlopen

import psutil
import pytest
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import NoHostAvailable

from ringlab import Cluster, SpecError
from ringlab.cluster.real.certificates import issue
from ringlab.host.tls import Tls
from ringlab.model.errors import ServerError
from ringlab.rpc.admin_calls import LOAD
from ringlab.rpc.admin_pb2 import Nothing
from ringlab.rpc.grpc.admin import call_admin
from ringlab.rpc.grpc.server import ClusterAccess
from tests.support.processes import keyspace


@pytest.fixture
def tls(tmp_path):
    issue(tls := Tls(tmp_path / "certs"))
    return tls


def listening(pid):
    return [each.laddr for each in psutil.Process(pid).net_connections() if each.status == "LISTEN"]


def shake_hands(tls, address, port):
    context = tls.client_context()
    context.set_alpn_protocols(["h2", "http/1.1"])
    with socket.create_connection((address, port)) as plain:
        context.wrap_socket(plain, server_hostname=address).close()


def test_by_default_only_loopback_and_only_with_the_secret():
    with Cluster(nodes=1) as cluster:
        [node] = cluster.status()
        assert [each.ip.removeprefix("::ffff:") for each in listening(node.pid)] == ["127.0.0.1"] * 2
        assert (cluster.folder.path / "cluster.json").stat().st_mode & 0o777 == 0o600
        place = f"127.0.0.1:{cluster.endpoints['n1'].storage_port}"
        with pytest.raises(ServerError, match="another cluster"):
            call_admin(place, ClusterAccess("guess"), LOAD, Nothing(), 5)


def test_tls_and_a_password_from_cluster_yaml(ringlab, tls, tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/secure.yaml").write_text("nodes: 2\nport: 0\nauthentication: true\ntls: ../certs\n")
    ringlab("up", "-f", "conf/secure.yaml")
    cluster = Cluster.attach(ringlab.state)
    table = "CREATE TABLE shop.stock (item int PRIMARY KEY)"
    script = f"{keyspace('shop', 2)}; {table}; CONSISTENCY ALL; INSERT INTO shop.stock (item) VALUES (77)"
    assert "77" in ringlab("cqlsh", "-e", f"{script}; SELECT * FROM shop.stock")
    password = cluster.credentials.password
    assert password not in " ".join(cluster.cqlsh_command())

    issue(stranger := Tls(tmp_path / "stranger"))
    for endpoint in cluster.endpoints.values():
        for port in endpoint.port, endpoint.storage_port:
            shake_hands(tls, endpoint.address, port)
            with pytest.raises(ssl.SSLCertVerificationError):
                shake_hands(stranger, endpoint.address, port)
    for wrong in {"ssl_context": None}, {"auth_provider": PlainTextAuthProvider("cassandra", "cassandra")}:
        with pytest.raises(NoHostAvailable):
            cluster.connect(**wrong)
    cluster.disconnect()
    assert not [line for line in cluster.logs() if "Traceback" in line]

    ringlab("down")
    ringlab("up")
    assert cluster.credentials.password == password
    ringlab("down", "--wipe")
    assert ringlab.left_nothing()


def test_listening_beyond_loopback_asks_for_a_password(site, tls):
    flags = "--listen", "0.0.0.0", "--tls", "certs", "--metrics-port", str(site.port + 300)
    machine = site.machine(1).boot(*flags).serving(tls)
    assert "no `ringlab node` at" in site.ringlab.refusal(
        1, "attach", machine.keeper, "--secret-file", "secret"
    )
    site.ringlab("attach", machine.keeper, "--secret-file", "secret", "--tls", "certs")
    keeper = psutil.Process(machine.process.pid)
    ports = [
        each.port for process in [keeper, *keeper.children(recursive=True)] for each in listening(process.pid)
    ]
    assert sorted(port - site.port for port in ports) == [0, 100, 200, 300]
    for port in ports:
        shake_hands(tls, "127.0.0.1", port)
    with urlopen(f"https://127.0.0.1:{site.port + 300}/metrics", context=tls.client_context()) as page:
        assert 'ringlab_up{node="n1"} 1.0' in page.read().decode()

    with closing(Cluster.attach(site.ringlab.state)) as cluster:
        assert cluster.connect().execute("SELECT key FROM system.local").one().key == "local"
        with pytest.raises(NoHostAvailable, match="requires authentication"):
            cluster.connect(auth_provider=None)
        assert cluster.credentials.password not in machine.output.read_text()


def test_a_password_of_the_users_choice(site):
    (site.home / "password").write_bytes(b"\xef\xbb\xbf100%-sesame\r\n")
    (site.home / "password").chmod(0o600)
    (site.home / "roles.yaml").write_text("settings: {authenticator: PasswordAuthenticator}\n")
    site.boot(1, "--password-file", "password", "-f", "roles.yaml")
    assert site.ringlab.json("env")["RINGLAB_PASSWORD"] == "100%-sesame"
    assert "local" in site.ringlab("cqlsh", "-e", "SELECT key FROM system.local")
    with closing(Cluster.attach(site.ringlab.state)) as cluster:
        cluster.connect().execute("CREATE ROLE app WITH PASSWORD = 'secret' AND LOGIN = true")
        cluster.connect(auth_provider=PlainTextAuthProvider("app", "secret"))
        with pytest.raises(NoHostAvailable, match="password are incorrect"):
            cluster.connect(auth_provider=PlainTextAuthProvider("cassandra", "cassandra"))


def test_certificates_are_checked_before_anything_starts_and_never_overwritten(ringlab, tls):
    assert tls.key.stat().st_mode & 0o777 == 0o600
    assert "left untouched" in ringlab.refusal(1, "certs", "certs")
    assert "must be a name or an address" in ringlab.refusal(2, "certs", "other", "two words")
    tls.key.write_text("not a key")
    with pytest.raises(SpecError, match=r"tls: .* must hold ca\.crt"):
        Cluster(tls=tls.folder)
