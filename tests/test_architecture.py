import ast
import re
from pathlib import Path

import pytest

import fewcall

PACKAGE = Path(fewcall.__file__).parent
# A part may import only from the lines above its own. docs/architecture.md says what each one does.
LAYERS = """
    errors events __version__
    files cores columns
    audio matching intervals
    tables inputs soundscape
    features measuring
    methods
    spans listening merging
    examples searching
    detector_file learned
    detector
    run
    evaluation
    plot dcase
    scan validation confusion_plot
    report
    survey
    training
    workbench
    __init__
    cli
    __main__
"""
LEVEL = {part: level for level, line in enumerate(LAYERS.splitlines()) for part in line.split()}


@pytest.fixture(scope="module")
def imports():
    """(file, its part, imported name) for every import in the package, late ones included."""
    found = []
    for path in PACKAGE.rglob("*.py"):
        file = path.relative_to(PACKAGE)
        part = file.parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                found += [(file.as_posix(), part, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{file} has a relative import"
                found += [(file.as_posix(), part, f"{node.module}.{alias.name}") for alias in node.names]
    return found


def test_imports_point_only_upwards(imports):
    wrong = []
    for file, part, name in imports:
        top, *inner = name.split(".")
        if top == "fewcall":
            target = inner[0] if inner and inner[0] in LEVEL else "__init__"
            if target != part and LEVEL[target] >= LEVEL[part]:
                wrong.append(f"{file} imports {name}")
    assert wrong == []


def test_only_training_imports_torch(imports):
    assert {part for _, part, name in imports if name.split(".")[0] in ("torch", "onnx")} == {"training"}


def test_only_the_store_holds_sql(imports):
    statement = re.compile(r"\b(SELECT .* FROM|INSERT INTO|DELETE FROM|UPDATE \w+ SET)\b|\.execute(many)?\(")
    holders = {path for path in PACKAGE.rglob("*.py") if statement.search(path.read_text("utf-8"))}
    assert {path.relative_to(PACKAGE).parts[0] for path in holders} == {"run"}
    assert {part for _, part, name in imports if name.split(".")[0] == "sqlite3"} == {"run"}
