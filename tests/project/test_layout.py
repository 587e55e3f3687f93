"""Rules that keep the source easy to find one's way in."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter

import grimp

from tests.support.paths import ROOT

PACKAGE = ROOT / "src" / "ringlab"
MOST_FILES = 15

TREES = {
    str(file.relative_to(PACKAGE)): ast.parse(file.read_text(encoding="utf-8"))
    for file in sorted(PACKAGE.rglob("*.py"))
    if not file.stem.endswith("_pb2")
}
PUBLIC_CLASSES = [
    (path, node)
    for path, tree in TREES.items()
    for node in tree.body
    if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
]


def test_no_folder_has_more_files_than_one_can_take_in():
    sizes = defaultdict(int)
    for path in TREES:
        sizes[path.rpartition("/")[0]] += 1
    assert {folder: size for folder, size in sizes.items() if size > MOST_FILES} == {}


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("ringlab", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) >= len(TREES)


def test_no_two_public_classes_share_a_name():
    homes = defaultdict(list)
    for path, node in PUBLIC_CLASSES:
        homes[node.name].append(path)
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_every_module_and_public_class_says_what_it_is_for():
    described = [(path, tree) for path, tree in TREES.items() if path != "__main__.py"]
    described += [(f"{path}: {node.name}", node) for path, node in PUBLIC_CLASSES]
    assert [name for name, node in described if not ast.get_docstring(node)] == []
