import os
from contextlib import closing

import psutil

from ringlab.cluster.real.init_scripts import find_scripts
from tests.support.processes import Shell, keyspace


def test_a_folder_gives_its_scripts_in_natural_order(tmp_path):
    for name in "V10_c.cql", "v2_b.CQL", "V1_a.cql", "notes.txt":
        (tmp_path / name).touch()
    assert [path.name for path in find_scripts([tmp_path])] == ["V1_a.cql", "v2_b.CQL", "V10_c.cql"]


def test_scripts_run_on_the_first_start_that_succeeds_and_never_again(tmp_path):
    script = tmp_path / "schema.cql"
    schema = f"{keyspace('shop', 1)};\r\nCREATE TABLE shop.hits (k text PRIMARY KEY, n counter);\r\n"
    up = "up", "-n", "1", "--port", "0", "--init", "schema.cql"
    with closing(Shell(tmp_path)) as ringlab:
        assert "there is no script or folder schema.cql" in ringlab.refusal(2, *up)
        script.write_text(schema + "SELECT * FROM shop.missing;")
        assert "schema.cql:3:" in ringlab.refusal(1, *up)
        assert not ringlab.state.exists()

        script.write_text(schema + "UPDATE shop.hits SET n = n + 41 WHERE k = 'é';", encoding="utf-8-sig")
        for command in up, ["down"], up:
            ringlab(*command)
        assert "é | 41" in ringlab("cqlsh", "-e", "SELECT * FROM shop.hits")


def test_a_start_that_is_ended_amid_its_scripts_leaves_no_cluster(tmp_path):
    os.mkfifo(script := tmp_path / "schema.cql")
    with (
        closing(Shell(tmp_path)) as ringlab,
        ringlab.spawn("up", "-n", "1", "--port", "0", "--init", "schema.cql") as up,
        script.open("w"),  # This returns once cqlsh has opened the script.
    ):
        up.terminate()
        assert "no node was left running" in up.communicate()[1]
        assert not ringlab.state.exists()


def test_a_cluster_whose_scripts_were_killed_is_not_taken_for_ready(tmp_path):
    os.mkfifo(script := tmp_path / "schema.cql")
    up = "up", "-n", "1", "--port", "0", "--init", "schema.cql"
    with closing(Shell(tmp_path)) as ringlab:
        with ringlab.spawn(*up) as first, script.open("w"):
            helpers = psutil.Process(first.pid).children()
            first.kill()
            for cqlsh in (each for each in helpers if "cqlshlib" in each.cmdline()):
                cqlsh.kill()  # It would open the pipe again, and wait for ever.
        assert "were interrupted" in ringlab.refusal(1, *up)
        ringlab("down", "--wipe")
        assert not ringlab.state.exists()
