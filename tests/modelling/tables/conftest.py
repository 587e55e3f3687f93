import pytest

from ringlab.modelling import explain
from tests.modelling.tables.cases import PREAMBLE, write_csv


@pytest.fixture
def explained(tmp_path):
    """Explains a table `t` with these columns. Its rows are dicts, or a file."""

    def explained(columns, rows=(), nodes=2, **options):
        schema = tmp_path / "schema.cql"
        schema.write_text(";\n".join([*PREAMBLE, f"CREATE TABLE ks.t ({columns})"]))
        if rows and isinstance(rows, list):
            write_csv(tmp_path / "rows.csv", rows)
            rows = tmp_path / "rows.csv"
        return explain(schema=schema, nodes=nodes, rows={"t": rows} if rows else (), **options)

    return explained


@pytest.fixture
def sized(explained):
    return lambda *arguments, **options: explained(*arguments, **options).tables[0]
