"""What `ringlab compose` writes. tests/cluster/deploy/in_namespaces.py runs it."""

import yaml

from ringlab.config.cluster_file import load, spec_of
from tests.support.paths import ROOT


def project(ringlab, *arguments):
    ringlab("compose", *arguments)
    return yaml.safe_load((ringlab.home / "deploy/compose.yaml").read_text())


def test_the_committed_file_is_current(ringlab):
    (ringlab.home / "deploy").mkdir()
    (ringlab.home / "deploy/Dockerfile").touch()
    (ringlab.home / "cluster.yaml").write_text((ROOT / "cluster.yaml").read_text() + "addresses: loopbacks\n")
    committed = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())
    committed["configs"]["cluster"]["content"] += "addresses: loopbacks\n"
    assert project(ringlab, "--build", ".") == committed


def test_each_node_has_a_container_a_volume_and_ports_on_loopback(ringlab):
    written = project(ringlab, "-n", "4")
    assert list(written["services"]) == list(written["volumes"]) == ["n1", "n2", "n3", "n4"]
    last = written["services"]["n4"]
    assert last["ports"] == [f"127.0.0.4:{port}:{port}" for port in (9042, 9142, 9242, 9342)]
    assert last["environment"]["RINGLAB_NODE_ADDRESS"] == "127.0.0.4"
    assert last["healthcheck"]["test"] == ["CMD", "ringlab", "health", "n4:9242"]


def test_with_one_address_no_two_ports_collide(ringlab):
    (ringlab.home / "cluster.yaml").write_text("nodes: 100\nnum_tokens: 1\naddresses: ports\n")
    ports = [port for service in project(ringlab)["services"].values() for port in service["ports"]]
    assert len(set(ports)) == 400
    assert all(port.startswith("127.0.0.1:") for port in ports)


def test_names_stay_text_and_the_containers_get_the_same_cluster(ringlab):
    file = ringlab.home / "cluster.yaml"
    file.write_text(
        "name: '${HOME} Süd'\ndatacenters: {'no': {'$rack': 2}}\nsettings: {max_hint_window: 1h}\n"
    )
    written = project(ringlab)
    content = written["configs"]["cluster"]["content"]
    assert "$" not in content.replace("$$", "")
    assert spec_of(yaml.safe_load(content.replace("$$", "$"))) == load(file)
    assert written["name"] == "ringlab-home-s-d"


def test_secrets_stay_out_of_the_compose_file_and_are_kept(ringlab):
    ringlab("certs", "certs")
    (ringlab.home / "cluster.yaml").write_text("tls: certs\n")
    project(ringlab)
    folder = ringlab.home / "deploy"
    secret = (folder / "secret").read_text().strip()
    project(ringlab)
    assert f"RINGLAB_SECRET='{secret}'" in (folder / ".env").read_text()
    assert not [word for word in (secret, "PRIVATE KEY") if word in (folder / "compose.yaml").read_text()]
    assert [(folder / name).stat().st_mode & 0o777 for name in ("secret", ".env")] == [0o600, 0o600]
    assert (folder / ".gitignore").read_text().split() == ["/.env", "/secret"]


def test_a_users_own_files_are_not_overwritten(ringlab):
    (ringlab.home / ".env").write_text("MINE=1\n")
    assert "is not ringlab's" in ringlab.refusal(1, "compose", "--out", ".")
    assert [path.name for path in ringlab.home.iterdir()] == [".env"]
