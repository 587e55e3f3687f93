"""What the tests of the page, and its screenshot, share."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

# Or Chromium keeps trying to reach its maker.
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def serving(cluster):
    """Runs `ringlab ui`. Yields its process, and the address that it prints."""
    command = [sys.executable, "-m", "ringlab", "ui"]
    environment = os.environ | {"RINGLAB_DIR": str(cluster.folder.path)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.terminate()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if path is None:
        raise RuntimeError("there is no chromium on PATH; install it, or name a browser in CHROMIUM")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_QUIET) as browser,
    ):
        yield browser
