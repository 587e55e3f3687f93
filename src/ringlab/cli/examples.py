"""`ringlab examples`, which copies out the example files for users who have no checkout."""

from collections.abc import Iterator
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel has the examples inside the package. An editable install finds them in the checkout.
_HOMES = (_PACKAGE / "examples", _PACKAGE.parent.parent / "examples")
_LITTER = ("__pycache__", "ringlab-runs")


def copy_examples(folder: Path) -> tuple[int, int]:
    """Returns how many files were copied, and how many were skipped because they already exist."""
    home = next(filter(Path.is_dir, _HOMES))
    files, copied = list(_files(home)), 0
    for file in files:
        copy = folder / file.relative_to(home)
        copy.parent.mkdir(parents=True, exist_ok=True)
        try:
            with copy.open("xb") as output:
                output.write(file.read_bytes())
        except FileExistsError:
            continue
        copied += 1
    return copied, len(files) - copied


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(".") and path.name not in _LITTER:
            yield from _files(path) if path.is_dir() else [path]
