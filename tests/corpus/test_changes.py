"""An input that changes after it was hashed."""

import bz2
import gzip
import os
from collections import Counter
from pathlib import Path

import fsspec
import pyarrow as pa
import pytest

from bigcooc.corpus import ingest
from bigcooc.corpus.input import detect, examine
from bigcooc.corpus.input.listing import File
from bigcooc.errors import BigcoocError
from bigcooc.settings import IngestSettings
from bigcooc.store.build import Output
from tests.corpus.test_inputs import parquet
from tests.sizes import divided

TEXT = "春天 来 了\n" * 100
OTHER = TEXT[:-10] + TEXT[-10:].replace("春", "秋")
FORMS = {
    "plain": str.encode,
    "gbk": lambda text: text.encode("gbk"),
    "gz": lambda text: gzip.compress(text.encode(), 0),
    "bz2": lambda text: bz2.compress(text.encode()),
    "zst": lambda text: pa.compress(text.encode(), "zstd", asbytes=True),
    "parquet": lambda text: parquet(text=[text]),
}


@pytest.fixture
def run(tmp_path, cluster):
    """Ingest into one folder, calling `meanwhile` between hashing and reading."""

    def start(url, meanwhile=lambda: None):
        divide = ingest.divide
        with divided(shard_bytes=500), pytest.MonkeyPatch.context() as patch:
            patch.setattr(ingest, "divide", lambda *args: (meanwhile(), divide(*args))[1])
            return ingest.ingest_corpus(url, Output(tmp_path / "out"), IngestSettings(), cluster)

    return start


@pytest.mark.parametrize(
    ("form", "text"),
    [("plain", TEXT[:350]), ("plain", TEXT * 2), *((form, OTHER) for form in FORMS)],
    ids=["truncated", "appended", *FORMS],
)
def test_a_changed_file_is_refused_and_nothing_of_it_is_kept(run, save, tmp_path, form, text):
    path = save(FORMS[form](TEXT))
    before = os.stat(path)

    def change():
        Path(path).write_bytes(FORMS[form](text))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    with pytest.raises(BigcoocError, match=r"input\.txt changed while it was being read"):
        run(path, change)
    assert not (tmp_path / "out/manifest.json").exists()
    assert list(run(save(FORMS[form](TEXT))).documents()) == [["春天", "来", "了"]] * 100


def test_a_changed_url_is_refused(run):
    store = fsspec.filesystem("memory")
    store.pipe("changing.txt", TEXT.encode())
    with pytest.raises(BigcoocError, match=r"memory://changing\.txt changed"):
        run("memory://changing.txt", lambda: store.pipe("changing.txt", OTHER.encode()))


def test_a_changed_file_of_a_bundle_is_refused(run, save):
    paths = [save(TEXT, name) for name in "abc"]
    with pytest.raises(BigcoocError, match="/b changed"):
        run(paths, lambda: save(OTHER, "b"))


def hash_by_megabytes(monkeypatch):
    for module in detect, examine:
        monkeypatch.setattr(module, "HASHED_AT_ONCE", 2**20)


def test_files_that_several_tasks_hash_have_the_same_digests(save, cluster, monkeypatch):
    def digests():
        files = [File(path, os.path.getsize(path), True, None) for path in paths]
        sources, _ = detect.examine_files(files, IngestSettings(), cluster, Counter())
        return [source.digest for source in sources]

    paths = [save(TEXT * 2000 + OTHER, "a"), save(TEXT, "b"), save(OTHER * 1000, "c")]
    at_once = digests()
    hash_by_megabytes(monkeypatch)
    assert digests() == at_once


def test_a_change_far_into_a_file_is_found(save, tmp_path, cluster, monkeypatch):
    hash_by_megabytes(monkeypatch)
    start = TEXT * 2000
    path, divide = save(start + TEXT), ingest.divide
    monkeypatch.setattr(ingest, "divide", lambda *args: (save(start + OTHER), divide(*args))[1])
    with pytest.raises(BigcoocError, match="changed while"):
        ingest.ingest_corpus(path, Output(tmp_path / "out"), IngestSettings(), cluster)


def test_shards_of_an_interrupted_run_do_not_serve_a_changed_file(run, save, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(ingest, "write_vocabulary", lambda *_: 1 / 0)
        run(save(TEXT))
    assert list(run(save(OTHER)).documents()) == [line.split() for line in OTHER.splitlines()]
