"""What docs/architecture.md promises."""

import ast
import csv
import re
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import bigcooc
from bigcooc.source import source_digest
from tests.synthetic import topic_documents

PACKAGE = Path(bigcooc.__file__).parent
PAGE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text("utf-8")
ENTRY_POINTS = {"__init__", "__main__", "jobs.sweep"}


def module_name(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


def imports():
    """(importer, imported) for every import within the package: in functions and for types too."""
    paths = {module_name(path): path for path in PACKAGE.rglob("*.py")}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "bigcooc":
                for each in node.names:
                    full = f"{node.module}.{each.name}".removeprefix("bigcooc.")
                    if name not in ENTRY_POINTS:
                        yield name, full if full in paths else full.rpartition(".")[0]


def test_imports_point_down_the_table():
    rows = re.findall(r"^\| (`.*?) \|", PAGE, re.M)
    rows = [re.findall(r"`(\w+)(?:/|\.py)`", row) for row in rows]
    level = {name: i for i, row in enumerate(rows) for name in row}
    assert level["report"] < level["evaluation"] < level["embeddings"] < level["corpus"]
    parts = {(a.split(".")[0], b.split(".")[0]) for a, b in imports()}
    assert not [(a, b) for a, b in parts if level[b] < level[a]]


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
def test_no_modules_or_packages_import_each_other(depth):
    graph = TopologicalSorter()
    for pair in imports():
        a, b = (name.split(".")[:depth] for name in pair)
        if a != b:
            graph.add(".".join(a), ".".join(b))
    graph.prepare()  # raises CycleError, which names the circle


def test_a_reader_a_weighting_and_a_model_each_take_a_file_and_a_line(tmp_path):
    registry = shutil.copytree(PACKAGE, tmp_path / "bigcooc") / "registry.py"
    additions = re.findall(r"Add `(.*?)` to `(\w+)`.*?`(.*?)`:\n\n```python\n(.*?)```", PAGE, re.S)
    assert len(additions) == 3
    for line, table, file, code in additions:
        (tmp_path / file).write_text(code, "utf-8")
        source = registry.read_text("utf-8")
        registry.write_text(re.sub(rf"(?s)(\n{table} = \{{)", rf"\1{line},", source), "utf-8")

    # No kernel changes, so the copy may use those that are compiled already.
    with (tmp_path / "bigcooc/kernels/jit.py").open("a") as jit:
        jit.write(f"def _release(): return {source_digest('*.py')!r}\n")

    documents = topic_documents()
    cues = (
        f"{number}\n00:00:01,000 --> 00:00:02,000\n{' '.join(words)}\n\n"
        for number, words in enumerate(documents, 1)
    )
    (tmp_path / "film.srt").write_text("".join(cues), "utf-8")
    (tmp_path / "pairs.txt").write_text("森林 树枝 9\n森林 钢钉 1\n", "utf-8")
    (tmp_path / "job.toml").write_text(
        'testsets = "pairs.txt"\n[corpus]\ninputs = "film.srt"\nformat = "srt"\n'
        '[count]\nweighting = "z-score"\n[train]\nmodel = "cwe-sg"\ndim = 12\nsubsample = 0\n'
    )
    command = [sys.executable, "-m", "bigcooc", "sweep", "job.toml", "--out", "study"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr

    (corpus,) = tmp_path.glob("study/artefacts/corpus-*")
    assert list(bigcooc.load(corpus).documents()) == documents
    with (tmp_path / "study" / "results.csv").open(encoding="utf-8-sig") as file:
        found = {
            (row["model"], row["weighting"], float(row["score"])) for row in csv.DictReader(file)
        }
    assert found == {("count", "z-score", 100), ("cwe-sg", "", 100)}


def test_the_processes_that_read_text_do_not_import_dask():
    modules = "child", "corpus.shards", "corpus.input.dumps", "corpus.input.examine"
    code = "".join(f"import bigcooc.{name}\n" for name in modules)
    code += "import sys; print('distributed' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
