from contextlib import closing

import pytest

from tests.support.processes import Shell


@pytest.fixture
def ringlab(tmp_path):
    with closing(Shell(tmp_path)) as shell:
        yield shell
