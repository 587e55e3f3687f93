"""The notebook that ships with the examples runs in a real kernel. Its cells assert what its text claims."""

import nbformat
from nbclient import NotebookClient

from tests.support.paths import ROOT


def test_the_notebook_runs_and_shows_each_result_richly(tmp_path, monkeypatch):
    for name in "IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR":
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(ROOT / "examples/notebook/how_a_ring_stores_data.ipynb", as_version=4)
    NotebookClient(notebook, timeout=None, startup_timeout=240).execute()
    results = [each.data for cell in notebook.cells for each in cell.get("outputs", ()) if "data" in each]
    assert sum("text/html" in each for each in results) == len(results) - 1 > 10
    assert max(len(each["text/plain"]) for each in results) < 400
