"""Imports point down the table in docs/architecture.md, and form no cycle."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCE = ROOT / "src"


def imports():
    files = {
        ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
        for path in SOURCE.glob("labelplan/_[a-z]*/**/*.py")
    } | {f"labelplan.{path.stem}": path for path in SOURCE.glob("labelplan/_[a-z]*.py")}
    return {
        name: {
            whole if (whole := f"{node.module}.{alias.name}") in files else node.module
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            if isinstance(node, ast.ImportFrom) and node.module.startswith("labelplan.")
            for alias in node.names
        }
        for name, path in files.items()
    }


def test_no_import_points_up():
    rows = re.findall(r"^\| (\d+) \| (.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    layers = {name: int(layer) for layer, names in rows for name in re.findall(r"`(\w+)`", names)}
    for module, used in imports().items():
        own = module.split(".")[1]
        for package in {name.split(".")[1] for name in used} - {own}:
            assert layers[package] < layers[own] or layers[package] == 0, (module, package)


def test_no_import_cycle():
    graph = imports()
    assert set(TopologicalSorter(graph).static_order()) == set(graph)
