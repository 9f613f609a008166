"""Imports point one way, counting those for types and those inside functions."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "lacsh"
# From the top. A name imports only from itself and from the rows below; docs/architecture.md has the same.
LAYERS = [
    ["__main__"],
    ["cli"],
    ["__init__"],
    ["validation"],
    ["fitting"],
    ["report"],
    ["plots", "export", "geo_export", "comparison", "refitting"],
    ["runs"],
    ["posterior"],
    ["areas"],
    ["years"],
    ["summaries", "datasets"],
    ["sampling", "study", "effects"],
    ["model", "sources"],
    ["data"],
    ["options", "notes", "version", "_kernels", "outputs"],
    ["disk", "paths"],
    ["errors"],
]
DEPTH = {name: depth for depth, row in enumerate(LAYERS) for name in row}


def imports(package):
    """By module, such as "runs.store" or "runs.__init__", the modules of the package that it imports."""
    files = [*package.rglob("*.py"), *package.rglob("*.pyi")]
    modules = {".".join(path.relative_to(package).with_suffix("").parts): path for path in files}

    def resolved(dotted):
        parts = dotted.split(".")[1:]
        for length in range(len(parts), -1, -1):
            for name in (".".join(parts[:length]), ".".join([*parts[:length], "__init__"])):
                if name in modules:
                    return name

    found = {}
    for module, path in modules.items():
        names = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                names |= {f"{node.module}.{alias.name}" for alias in node.names}
        found[module] = {resolved(name) for name in names if name.split(".")[0] == "lacsh"}
    return found


def upward(graph):
    pairs = [(module, other) for module, others in graph.items() for other in others]
    layers = [(module.split(".")[0], other.split(".")[0]) for module, other in pairs]
    return [pair for pair, (a, b) in zip(pairs, layers, strict=True) if a != b and DEPTH[a] >= DEPTH[b]]


def test_each_layer_imports_only_from_those_below():
    graph = imports(PACKAGE)
    assert {module.split(".")[0] for module in graph} == set(DEPTH)
    assert upward(graph) == []


def test_no_modules_form_a_circle():
    assert "runs.store" in TopologicalSorter(imports(PACKAGE)).static_order()


def test_the_manual_lists_the_same_layers():
    text = (PACKAGE.parent / "docs" / "architecture.md").read_text("utf-8")
    rows = [
        line.split("|")[1]
        for line in text.partition("## Layers")[2].split("\n## ")[0].splitlines()
        if line.startswith("| `")
    ]
    listed = [[name.strip(" `/").removesuffix(".py") for name in row.split(",")] for row in rows]
    assert listed == [row for row in LAYERS if not row[0].startswith("__")]


def test_a_hidden_import_upward_is_caught(tmp_path):
    (tmp_path / "__init__.py").touch()
    (tmp_path / "fitting.py").write_text("from lacsh.posterior import Posterior")
    (tmp_path / "posterior.py").write_text("def refit():\n    from lacsh import fitting")
    graph = imports(tmp_path)
    assert upward(graph) == [("posterior", "fitting")]
    with pytest.raises(CycleError):
        TopologicalSorter(graph).prepare()
