"""The marker `ringlab_explore`. Each run of pytest holds many cases, since starting one takes seconds."""

import re
import shlex
import shutil
from pathlib import Path

from tests.support.paths import ROOT


def test_each_bug_of_the_bookshop_is_found_and_shrunk_and_its_command_replays_it(project):
    shutil.copytree(ROOT / "examples" / "bookshop", project.home, dirs_exist_ok=True)
    result = project.pytest("--runxfail", "-k", "bug")
    result.assert_outcomes(failed=6)
    output = str(result.stdout)
    assert output.count("ringlab: broken assertion at test_bookshop.py:") == 6
    assert output.count("A replay repeats it exactly.") == 6
    assert [int(seed) <= 50 for seed in re.findall(r"Seed (\d+) fails", output)] == [True] * 6
    assert len(re.findall(r"It needs (no|1|2|3) fault", output)) == 6
    assert ["<svg" in Path(path).read_text() for path in re.findall(r"Diagram: (.*)", output)] == [True] * 6

    command = re.findall(r"^    pytest (.*)", output, re.MULTILINE)[1]
    replay = project.pytest(*shlex.split(command))
    replay.assert_outcomes(failed=1)
    statements = str(replay.stdout).partition("Statements (")[2].partition("Diagram")[0]
    assert "no answer" in statements or "Timeout" in statements or "Lost" in statements
    assert statements in output


def test_the_cures_of_the_bookshop_survive_a_few_seeds(project):
    shutil.copytree(ROOT / "examples" / "bookshop", project.home, dirs_exist_ok=True)
    project.pytest("-k", "cure", "--ringlab-seeds", "2").assert_outcomes(passed=6)


def test_pytests_own_features_work(project):
    project.write("pytest.ini", "[pytest]\nringlab_nodes = 1\n")
    project.write(
        "test_features.py",
        """
        import asyncio, contextlib, logging, signal, time, unittest
        import pytest

        explore = pytest.mark.ringlab_explore(seeds=3)
        log, START = [], time.time()

        @pytest.fixture(scope="module")
        def wide():
            log.append(("wide", abs(time.time() - START) < 3600))

        @pytest.fixture(scope="session")
        def asked_for():
            log.append(("asked for", abs(time.time() - START) < 3600))

        @pytest.fixture
        def narrow(ringlab_session, ringlab_keyspace):
            log.append(ringlab_keyspace)
            yield
            log.append(ringlab_session.execute("SELECT key FROM system.local").one().key)

        @explore
        def test_scopes(wide, narrow, request):
            request.getfixturevalue("asked_for")

        def test_what_was_set_up():
            assert log == [("wide", True), "test", ("asked for", True), "local", *["test", "local"] * 2]

        @explore
        def test_builtin_fixtures(tmp_path, capsys, caplog, monkeypatch):
            assert not list(tmp_path.iterdir()) and not hasattr(time, "mark")
            (tmp_path / "file").touch()
            monkeypatch.setattr(time, "mark", 1, raising=False)
            print("hello")
            logging.warning("hello")
            assert (capsys.readouterr().out, caplog.messages) == ("hello\\n", ["hello"])

        @explore
        class TestClass:
            @pytest.fixture(autouse=True)
            def named(self):
                self.name = "set"

            @pytest.mark.parametrize("size", [1, 2])
            def test_a_new_instance(self, size):
                assert vars(self) == {"name": "set"}
                self.used = True

        @explore
        @pytest.mark.ringlab(nodes=2)
        @pytest.mark.xfail(raises=ZeroDivisionError, strict=True)
        async def test_async(ringlab_cluster):
            await asyncio.sleep(60)
            assert ringlab_cluster.time > 60 and len(ringlab_cluster.nodes) == 2
            1 / 0

        @explore
        def test_skip():
            pytest.skip()

        @pytest.mark.timeout(60)
        @explore
        def test_a_timeout_that_is_swallowed():
            with contextlib.suppress(BaseException):
                signal.raise_signal(signal.SIGALRM)

        @pytest.fixture
        def broken():
            raise KeyError("in a fixture")

        @explore
        def test_broken_fixture(broken):
            pass

        @pytest.mark.parametrize("_", [
            pytest.param(0, marks=pytest.mark.ringlab_explore(**keys))
            for keys in [{"seeds": 0}, {"nodes": 3}, {"faults": ["kil"]}, {"limit": "soon"}]
        ])
        def test_wrong_marker(_):
            pass

        @explore
        class TestOld(unittest.TestCase):
            def test_it(self):
                pass
        """,
    )
    result = project.pytest()
    result.assert_outcomes(passed=5, xfailed=1, skipped=1, failed=2, errors=5)
    output = str(result.stdout)
    for words in [
        "did you mean kill?",
        "no fault could strike",
        "unittest.TestCase",
        "nodes",
        "in a fixture",
        "Timeout",
        "playing seed 1.",
    ]:
        assert words in output
    assert "Seed " not in output and not (project.home / "ringlab-runs").exists()


def test_a_driver_error_hides_no_assertion_and_failing_seeds_go_first(project):
    project.write("pytest.ini", "[pytest]\nringlab_nodes = 1\n")
    project.write(
        "test_both.py",
        """
        import logging, pathlib, pytest
        from cassandra import OperationTimedOut

        @pytest.mark.ringlab_explore(seeds=5)
        def test_both(ringlab_cluster):
            seed = ringlab_cluster.backend._seed
            with open("seeds", "a") as file:
                file.write(str(seed))
            print("printed by", seed)
            logging.warning("logged by %s", seed)
            if seed == 2:
                raise OperationTimedOut()
            assert seed != 4
        """,
    )
    output = str(project.pytest(cache=True).stdout)
    assert "ringlab: broken assertion at test_both.py:14" in output
    assert "ringlab: driver error OperationTimedOut at test_both.py:13" in output
    assert re.findall(r"(?:printed|logged) by (\d)", output) == ["4", "4"]
    seeds = project.home / "seeds"
    assert seeds.read_text().startswith("1234")
    seeds.unlink()
    project.pytest("-n", "1", cache=True).stdout.fnmatch_lines(
        ["*ringlab: broken assertion*", "*Seed 4 fails*"]
    )
    assert seeds.read_text().startswith("4")
