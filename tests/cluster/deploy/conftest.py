from contextlib import closing

import pytest

from tests.support.deployment import Site
from tests.support.processes import Shell


@pytest.fixture
def site(tmp_path):
    with closing(Site(tmp_path)) as site:
        yield site


@pytest.fixture
def ringlab(tmp_path):
    with closing(Shell(tmp_path)) as shell:
        yield shell
