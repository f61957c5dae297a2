import ast
from graphlib import TopologicalSorter
from pathlib import Path

import ridgeloss

PACKAGE = Path(ridgeloss.__file__).parent


def module_name(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def imported_by(path, modules):
    """Wherever the import stands: in a function or under TYPE_CHECKING too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in modules else node.module


def test_imports_run_one_way():
    paths = {module_name(p): p for pattern in ("*.py", "*.pyi") for p in PACKAGE.rglob(pattern)}
    graph = {name: set(imported_by(path, paths)) & paths.keys() for name, path in paths.items()}
    order = list(TopologicalSorter(graph).static_order())  # its error names the circle
    assert order[-1] == "ridgeloss"
