import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import vstack

import bigcooc
from bigcooc.counts import reduction
from bigcooc.counts.runs import add_runs, cut_by_column, to_csr
from bigcooc.counts.windows import Tiling, count_shard, survival_limits
from bigcooc.errors import BigcoocError
from bigcooc.kernels.draws import token_draws
from bigcooc.settings import CountSettings
from tests.counts import reference

count_settings = st.builds(
    CountSettings,
    window=st.sampled_from([1, 2, 5, 12, 30]),
    window_type=st.sampled_from(["fixed", "random"]),
    min_count=st.sampled_from([1, 3, 20]),
    subsample=st.sampled_from([0, 0.03, 1e-3, 1e-5]),
    distance_weights=st.booleans(),
    seed=st.sampled_from([0, 7, 2**63 - 1]),
)


@pytest.fixture(scope="module")
def shardings(stages, documents):
    return [stages.ingest(documents, shard_bytes=size) for size in (None, 1500, 250)]


def assert_counts(counts, expected, kept_rows=None):
    rows, columns = counts.sums()
    assert rows.tolist() == expected.sum(axis=1).tolist()
    assert columns.tolist() == expected.sum(axis=0).tolist()
    assert counts.facts["total"] == expected.sum()
    if kept_rows is not None:
        expected = expected * np.isin(np.arange(len(expected)), kept_rows)[:, None]
    matrix = counts.to_scipy()
    stored = vstack(list(counts.scipy_blocks()))
    assert stored.dtype == np.int64 and matrix.has_canonical_format
    assert stored.toarray().tolist() == expected.tolist()
    assert matrix.toarray().tolist() == (expected / counts.facts["unit"]).tolist()
    assert counts.facts["cells"] == np.count_nonzero(expected)


def test_the_smallest_example(stages):
    counts = stages.count(stages.ingest([["甲", "乙", "甲"]]), CountSettings(2, min_count=1))
    assert counts.words == ["甲", "乙"]
    assert counts.to_scipy().toarray().tolist() == [[2, 2], [2, 0]]


def test_draws_are_splitmix64():
    assert reference.splitmix(1234567, 0) == 6457827717110365317  # the generator's test vector
    expected = [reference.token_draw(9, 1, 2**40 + i) for i in range(5)]
    assert token_draws(9, 1, 2**40, 5).tolist() == expected


def test_the_small_shards_are_uneven_and_split_a_document_many_times(shardings):
    shards = shardings[-1].facts["shards"]
    assert len({shard["tokens"] for shard in shards}) > 3
    assert sum(shard["continues"] and shard["documents"] == 1 for shard in shards) >= 3


@settings(max_examples=60)
@given(count_settings, st.integers(0, 2))
def test_shards_add_up_to_the_reference(shardings, documents, chosen, sharding):
    corpus, expected = shardings[sharding], reference.counts(documents, chosen)
    words, limits = len(expected), survival_limits(corpus, chosen.subsample)
    tiling = Tiling(corpus, (chosen,), None, [0, 2, words], [0, 1, 3, words], limits)
    shards = [[*map(np.copy, count_shard(tiling, i))] for i in range(corpus.shard_count)]
    cells = add_runs((tile for tiles in shards for tile in tiles[1:]), words)
    matrix = to_csr(cells, np.arange(words), words).to_scipy(words)
    assert matrix.toarray().tolist() == expected.tolist()
    sums = reduction.to_sums(add_runs((tiles[0] for tiles in shards), words), words)
    assert sums.tolist() == [expected.sum(axis=1).tolist(), expected.sum(axis=0).tolist()]


@settings(max_examples=12)
@given(
    count_settings,
    st.integers(0, 2),
    st.sampled_from([None, 30_000]),
    st.none() | st.sets(st.integers(0, 5), min_size=1),
)
def test_the_stage_equals_the_reference(
    stages, shardings, documents, chosen, sharding, block_memory, rows
):
    words = list(reference.vocabulary(documents, chosen.min_count))
    selected = rows and [*(words[row] for row in rows), "没有这个词"]
    counts = stages.count(shardings[sharding], chosen, words=selected, block_memory=block_memory)
    assert counts.words == words
    assert_counts(counts, reference.counts(documents, chosen), rows and list(rows))


def test_worker_processes_and_many_shards_give_the_same(
    process_stages, stages, shardings, documents
):
    shardings = [shardings[0], stages.ingest(documents, shard_bytes=150)]
    assert shardings[-1].shard_count > reduction.LEAF_SHARDS
    chosen = CountSettings(4, "random", 2, 0.02, distance_weights=True, seed=3)
    counts = process_stages.count(shardings[-1], chosen, block_memory=15_000)
    plain = stages.count(shardings[0], chosen)
    assert counts.block_count > plain.block_count
    assert counts.fingerprint == plain.fingerprint
    assert_counts(counts, reference.counts(documents, chosen))


def test_a_deep_tree_adds_every_shard_once(stages, documents, monkeypatch):
    monkeypatch.setattr(reduction, "LEAF_SHARDS", 2)
    corpus, chosen = stages.ingest(documents[:20], shard_bytes=40), CountSettings(min_count=1)
    assert corpus.shard_count > reduction.FAN_IN**2 * reduction.LEAF_SHARDS
    assert_counts(stages.count(corpus, chosen), reference.counts(documents[:20], chosen))


def test_a_corpus_with_no_pair(stages):
    counts = stages.count(stages.ingest([["甲"], ["乙"]]))
    assert_counts(counts, np.zeros((2, 2), int))


def packed(word, cells, words):
    bits, body = words.bit_length(), []
    for context, count in cells.items():
        wide = count >= 2 ** (32 - bits)
        body += [context, count % 2**32, count >> 32] if wide else [count << bits | context]
    return np.array([word, len(body), *body], np.uint32)


@pytest.mark.parametrize(
    "left, right",
    [(3 * 10**9, 2 * 10**9), (16_777_216, 1), (70_000**2, 70_000**2), (2047, 1), (2**62, 2**61)],
)
def test_large_counts_add_exactly(left, right):
    words = 2**20 + 5
    columns = [words - 1, 0, 2**18, 63, 64]
    tiles = [packed(7, dict.fromkeys(columns, count), words) for count in (left, right)]
    tiles = cut_by_column(np.concatenate(tiles), (np.arange(words) >= 64).astype(np.uint16))
    blocks = [to_csr(add_runs([tile], words), np.array([7]), words) for tile in tiles]
    assert [block.indices.tolist() for block in blocks] == [[0, 63], [64, 2**18, words - 1]]
    assert [count for block in blocks for count in block.data.tolist()] == [left + right] * 5


@pytest.mark.parametrize(
    "options, message",
    [
        ({"min_count": 10**6}, "min-count 1000000 leaves no word"),
        ({"window": 60, "distance_weights": True}, "would not stay exact"),
        ({"rows": ["没有这个词"]}, "none of the selected words"),
    ],
)
def test_refusals_come_before_any_work(corpus, tmp_path, no_cluster, options, message):
    with pytest.raises(BigcoocError, match=message):
        bigcooc.count(corpus, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
