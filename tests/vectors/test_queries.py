import inspect
import pickle

import numpy as np
import pyarrow as pa
import pytest

from bigcooc.corpus.text.lookup import find_words
from bigcooc.errors import BigcoocError
from bigcooc.vectors import dense, sparse
from bigcooc.vectors.load import open_vectors
from tests.references import gensim
from tests.vectors.stored import store_corpus, store_dense, store_sparse

WORDS = [f"词{number}" for number in range(33_000)]  # three chunks
RANDOM = np.random.default_rng(0)
MATRIX = RANDOM.standard_normal((len(WORDS), 24), np.float32)
MATRIX[:, 1:] *= RANDOM.random((len(WORDS), 23)) < 0.6


@pytest.fixture(scope="module", params=["dense", "sparse"])
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "dense":
        return store_dense(folder, WORDS, MATRIX)
    return store_sparse(folder, WORDS, MATRIX, [0, 7, 7, 20_000, len(WORDS)], WORDS[:24])


@pytest.fixture(scope="module")
def peer():
    vectors = gensim().KeyedVectors(MATRIX.shape[1])
    vectors.add_vectors(WORDS, MATRIX)
    return vectors


def ranked(ranking):
    return [word for word, _ in ranking]


def test_a_notebook_can_show_every_methods_signature(stored):
    methods = inspect.getmembers(type(open_vectors(stored)), inspect.isfunction)
    shown = {name: inspect.signature(method) for name, method in methods if name[0] != "_"}
    assert "top" in shown["neighbors"].parameters


@pytest.mark.parametrize("cached", [True, False])
def test_queries_agree_with_gensim(stored, peer, monkeypatch, cached):
    if not cached:
        monkeypatch.setattr(dense, "CACHE_BYTES", 0)
        monkeypatch.setattr(sparse, "CACHE_CELLS", 0)
    vectors = open_vectors(stored)
    for a, b, c in [("词0", "词7", "词32999"), ("词16384", "词6", "词20000")]:
        assert np.array_equal(vectors[c], peer[c])
        assert vectors.similarity(a, b) == pytest.approx(peer.similarity(a, b), abs=1e-6)
        expected = [(word, pytest.approx(cos, abs=1e-6)) for word, cos in peer.most_similar(c)]
        assert vectors.neighbors(c) == expected
        assert ranked(vectors.analogy(a, b, c, 5)) == ranked(peer.most_similar([b, c], [a], topn=5))
    assert bool(vectors._cache) == cached


def test_an_unknown_word_is_a_key_error_with_a_plain_message(stored):
    vectors = open_vectors(stored)
    assert "詞１" in vectors and "猫" not in vectors
    with pytest.raises(KeyError, match=r"^'猫' is not among these 33,000 words") as raised:
        vectors.neighbors("猫")
    assert isinstance(raised.value, BigcoocError)


def test_bad_options_are_named(stored):
    with pytest.raises(BigcoocError, match="at least 1"):
        open_vectors(stored).neighbors("词1", top=0)
    with pytest.raises(BigcoocError, match="did you mean '3cosmul'"):
        open_vectors(stored).analogy("词1", "词2", "词3", method="cosmul")


def test_vectors_travel_as_their_url(stored):
    vectors = open_vectors(stored)
    nearest = vectors.neighbors("词1")
    assert len(pickle.dumps(vectors)) < 1000
    assert pickle.loads(pickle.dumps(vectors)).neighbors("词1") == nearest


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_word_as_given_comes_before_its_other_spellings(repeats):
    column = pa.chunked_array([["发", "DNA"], ["發", "中国", "发"]])
    assert (
        find_words(column, ["發", "ＤＮＡ", "中國", "\udcff"] * repeats).tolist()
        == [2, 1, 3, -1] * repeats
    )
    assert find_words(column, ["发", "发", "发"] * repeats).tolist() == [0, 0, 0] * repeats
    assert find_words(column, []).tolist() == []


def test_counts_are_shown_in_real_units(tmp_path, capsys):
    cells = [[2, 0, 9], [0, 0, 0], [9, 0, 0]]
    facts = {"kind": "counts", "unit": 2, "row_sums": [11, 4, 9], "selected_rows": 2}
    counts = open_vectors(store_sparse(tmp_path, ["甲", "乙", "丙"], cells, **facts))
    assert (counts.pair("甲", "丙"), counts.pair("甲", "乙")) == (4.5, 0)
    assert counts.top_contexts("甲") == [("丙", 4.5), ("甲", 1)]
    assert counts["甲"].tolist() == [1, 0, 4.5]
    assert ranked(counts.neighbors("甲")) == ["丙", "乙"]
    assert counts.neighbors("乙") == [("甲", 0), ("丙", 0)]
    warnings = capsys.readouterr().err
    assert "has a zero vector" in warnings and "keeps 2 of 3 rows" in warnings
    with pytest.raises(BigcoocError, match="only some rows"):
        counts.pair("乙", "甲")
    with pytest.raises(KeyError, match="3 contexts"):
        counts.pair("甲", "丁")


def test_a_flipped_bit_is_noticed(tmp_path):
    store_dense(tmp_path, WORDS[:3], MATRIX[:3])
    chunk = tmp_path / "vectors.zarr/vectors/c/0/0"
    data = chunk.read_bytes()
    chunk.write_bytes(bytes([data[0] ^ 1]) + data[1:])
    with pytest.raises(BigcoocError, match="is damaged"):
        open_vectors(tmp_path).neighbors("词1")


def test_what_has_no_vectors_is_refused(tmp_path):
    with pytest.raises(BigcoocError, match="is a corpus artefact and has no vectors"):
        open_vectors(store_corpus(tmp_path / "corpus", ["甲"], [([[0]], False)]))
    with pytest.raises(BigcoocError, match="does not exist"):
        open_vectors(tmp_path / "nothing")


def test_a_word_from_a_terminal_in_another_encoding_is_explained(tmp_path):
    vectors = open_vectors(store_dense(tmp_path, ["北京", "上海"], np.eye(2)))
    with pytest.raises(BigcoocError, match="terminal and locale to UTF-8"):
        vectors.neighbors("北京".encode("gbk").decode(errors="surrogateescape"))
