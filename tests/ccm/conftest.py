import pytest

from ringlab.ccm import folders
from ringlab.ccm.cluster import remove_cluster
from ringlab.ccm.commands.main import run


@pytest.fixture
def clusters(tmp_path, monkeypatch):
    """The default folder of a user whose home is temporary."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in "CCM_CONFIG_DIR", "JVM_EXTRA_OPTS":
        monkeypatch.delenv(name, raising=False)
    yield (folder := tmp_path / ".ringlab-ccm")
    for name in folders.cluster_names(folder):
        remove_cluster(folder, name)


@pytest.fixture
def ccm(clusters, capsys):
    """Runs a command. Returns its output, or its complaint if it is expected to fail."""

    def command(words, *more, status=0):
        capsys.readouterr()
        actual = run([*words.split(), *more])
        output, errors = capsys.readouterr()
        assert actual == status, errors
        return errors if status else output

    return command
