"""What replicas send each other, and how many of them a cluster gets."""

import numpy as np
import pytest

from bigcooc import BigcoocError
from bigcooc.embeddings.models import canonical
from bigcooc.embeddings.parallel.changes import LastMerge, Layout
from bigcooc.embeddings.parallel.division import Workload
from bigcooc.embeddings.parallel.merge import TIER_SHARES, merges_per_row, tiers_due
from bigcooc.embeddings.sgd.threads import RowUsage
from bigcooc.settings import TrainSettings
from bigcooc.subwords.composition import Pooling, compose
from bigcooc.subwords.strokes import SubwordExtractor

LAYOUT = Layout(width=32, dim=10, extras=slice(-16, -12))
SKIPGRAM = canonical(TrainSettings("skipgram", epochs=5))


def test_a_change_is_sent_closely_and_only_for_touched_rows():
    random = np.random.default_rng(0)
    table = np.zeros((50, 32), np.float32)
    table[:, :10] = random.normal(size=(50, 10)) * np.geomspace(1e-6, 1e3, 50)[:, None]
    rows = np.arange(1, 50, 2, dtype=np.int32)
    exact, last_merge = table.copy(), LastMerge(table, rows, LAYOUT)
    assert (np.abs(table - exact) <= np.abs(exact).max(axis=1, keepdims=True) / 2**14).all()

    before = table.copy()
    table[::3, :10] *= random.uniform(0.9, 1.1, (17, 10)).astype(np.float32)
    table[::3, -15] += 123456.5
    moved, change = (table - before)[rows], last_merge.change(table)
    assert len(change.numbers) == np.count_nonzero(rows % 3 == 0)
    received = LAYOUT.add_up([change])
    half_a_level = np.abs(moved[:, 1:10]).max(axis=1, keepdims=True) / 13.99
    assert (np.abs(received[:, :16] - moved[:, :16]) <= half_a_level).all()
    np.testing.assert_array_equal(received[:, [0, -15]], moved[:, [0, -15]])

    other = before.copy()
    LastMerge(other, rows, LAYOUT).apply(other, change)
    last_merge.apply(table, change)
    np.testing.assert_array_equal(table[rows], other[rows])
    assert not last_merge.change(table).touched.any()


@pytest.mark.parametrize("merges", [1, 3, 8, 20])
def test_an_epoch_ends_with_every_row_merged(merges):
    assert tiers_due(merges - 1, merges) == len(TIER_SHARES)


def test_common_rows_are_merged_more_often():
    assert [tiers_due(index, 8) for index in range(8)] == [1, 2, 1, 3, 1, 2, 1, 4]
    assert merges_per_row(8) == pytest.approx(0.1 * 8 + 0.15 * 4 + 0.25 * 2 + 0.5)


def test_the_rows_of_one_word_converge_as_that_word_does():
    words, chances = ["大人", "大山", "大水"], np.array([0.5, 0.3, 0.2])
    keys = SubwordExtractor("characters", {}, 1, 1).keys(words)
    composition, _ = compose(3, keys, Pooling(1, damping=0.5))
    updates = RowUsage(composition, chances, chances, SKIPGRAM, cbow=True, runs=False).updates
    for word, chance in enumerate(chances):
        own, shared, alone = composition.of(np.array([word])).rows
        assert updates[own] == pytest.approx(chance)
        assert sorted(updates[[shared, alone]]) == [pytest.approx(chance), updates.max()]


def machines(count, threads=2, memory=16e9):
    return {
        f"{threads}-{memory}-{n}": {"nthreads": threads, "memory_limit": memory, "host": n}
        for n in range(count)
    }


def placed(tokens, words, workers):
    workload = Workload(SKIPGRAM, words, tokens)
    schedule = workload.plan(workers)
    return schedule.threads, workload.place(schedule, workers)


@pytest.mark.parametrize(
    ("tokens", "words", "workers", "replicas"),
    [
        (900_000, 8_000, machines(8), 1),
        (120_000_000, 250_000, machines(8), 8),
        (20_000_000, 2_000_000, machines(8, threads=16), 1),  # sending takes longer than training
    ],
)
def test_the_default_is_the_number_of_replicas_that_pays(tokens, words, workers, replicas):
    assert len(set(placed(tokens, words, workers)[1])) == replicas


def test_a_small_or_slow_worker_is_left_out():
    large = machines(4, threads=8)
    workers = machines(1, threads=8, memory=5e8) | machines(1, threads=1) | large
    assert placed(10**9, 500_000, workers) == (8, list(large))
    with pytest.raises(BigcoocError, match="has 500 MB"):
        placed(10**9, 500_000, machines(3, memory=5e8))


def test_words_too_rare_to_train_take_room_too():
    worker = machines(1, threads=1, memory=2e9)
    assert Workload(SKIPGRAM, 800_000, 3 * 10**8).plan(worker).partitions == 1
    assert Workload(SKIPGRAM, 800_000, 3 * 10**8, 1_400_000).plan(worker).partitions > 1
