"""How threads share a table without locks (Hogwild): hot rows, and limits on the batch size.

A row that two cores keep writing moves between their caches, and can make two threads slower than
one. So each thread updates its own copies of these hot rows, and syncs them with the table every
few milliseconds. The other rows are written in place.

Examples that are trained at the same time do not see each other's updates, so they overshoot where
they update the same rows. The limits on that were found by trial.
"""

from typing import NamedTuple

import numpy as np

from bigcooc.embeddings.curvature import shrink
from bigcooc.embeddings.sgd.batches import BATCH, samples_per_step
from bigcooc.kernels.jit import phase
from bigcooc.kernels.rows import TILE_ROWS, new_table
from bigcooc.kernels.simd import load_row, store
from bigcooc.settings import TrainSettings
from bigcooc.subwords.composition import Composition

# Of the examples that one thread, and that all threads, are learning from at a time.
THREAD_OVERLAP, TABLE_OVERLAP = 2, 16
SAFE_STEP = 0.3  # the learning rate times an example's targets, up to which those are safe
MAX_BATCH_STEP = 4  # of one negative sample, summed over a batch
GOOD_RUN, MAX_RUN = 8, 64  # under the first, longer runs save more time than larger batches
# Centres, over all threads, between syncs of the hot rows. A sync scales down those rows' changes,
# which costs quality unless training has many syncs.
MAX_BETWEEN_SYNCS, MIN_SYNCS = 2**17, 1000
MIN_WRITES = 2  # between syncs, for a row to be worth copying
# The Hessian's largest eigenvalue, at one update of a row, for each word of the window.
TOP_EIGENVALUE = np.array([4 / 3], np.float32)


class HotRows(NamedTuple):
    rows: np.ndarray
    shares: np.ndarray  # the fraction of a thread's change that is applied: all would overshoot
    steps: int  # between syncs


class View(NamedTuple):
    """One thread's view of a table. It holds addresses, so the table must outlive it."""

    addresses: np.ndarray  # each row's address, which for a hot row is its copy's
    originals: np.ndarray  # the addresses of the hot rows in the table
    copies: np.ndarray
    synced: np.ndarray  # the copies as they were after the last sync
    shares: np.ndarray
    steps: int


def view_of(table: np.ndarray, hot_rows: HotRows) -> View:
    copies, synced = new_table(2, len(hot_rows.rows), table.shape[1])
    copies[:] = synced[:] = table[hot_rows.rows]
    addresses = _addresses(table)
    originals = addresses[hot_rows.rows]
    addresses[hot_rows.rows] = _addresses(copies)
    shares = hot_rows.shares.astype(np.float32)
    return View(addresses, originals, copies, synced, shares, hot_rows.steps)


def _addresses(table: np.ndarray) -> np.ndarray:
    return table.ctypes.data + table.strides[0] * np.arange(len(table), dtype=np.uintp)


@phase
def sync_hot_rows(view: View, packs: tuple[int, ...]) -> None:
    for i in range(len(view.copies)):
        at = i * view.copies.shape[1]
        change = load_row(view.copies, at, packs) - load_row(view.synced, at, packs)
        row = load_row(view.originals[i], 0, packs) + change * view.shares[i]
        store(view.originals[i], 0, row)
        store(view.copies, at, row)
        store(view.synced, at, row)


class ThreadPlan(NamedTuple):
    batch_size: int
    run_length: int  # of a slot's centres that are the same word
    hot_rows: HotRows


class RowUsage:
    """How often each row is read and updated, for each centre word of the text."""

    def __init__(
        self,
        words: Composition,
        centres: np.ndarray,
        unigram: np.ndarray,
        settings: TrainSettings,
        cbow: bool,
        runs: bool,
    ) -> None:
        """For each word: how often it is a centre in an epoch, and its chance as a negative."""
        self.all_centres = centres.sum() * (settings.epochs or 1)
        self.centres, self.unigram = centres / centres.sum(), unigram
        self.negatives, self.runs = settings.negatives, runs
        self.drawn = samples_per_step(settings.negatives)
        span = settings.window + 1  # the words in a window, on average
        self.inputs, self.targets = (span, 1) if cbow else (1, span)

        chances, weights = self.centres.astype(np.float32), words.matrix(words.weights)
        steps = words.matrix(words.steps)
        # How far one example moves another's hidden vector, against its own.
        self.overlap = float((chances @ weights) @ (chances @ steps))
        members = words.matrix(np.ones_like(words.steps))
        used = (chances @ members).clip(1e-30)
        self.input_chances = used[len(centres) :]
        # How fast each row converges. Two of its updates may be for the same word, whose rows
        # converge together whatever their steps. Between words, only this row's steps count.
        typical = chances**2 @ members / used
        self.updates = typical + (1 - typical / used) * ((chances * weights.sum(axis=1)) @ steps)
        as_context = self.centres + self.negatives * unigram
        self.updates[: len(centres)] = as_context / (1 + self.negatives)

    def __sizeof__(self) -> int:
        return sum(getattr(each, "nbytes", 0) for each in vars(self).values())

    def plan(self, threads: int, rate: float) -> ThreadPlan:
        """Small vocabularies, large steps, many negative samples and many threads get smaller
        batches, and common words shorter runs.
        """
        step = rate * self.targets
        most = min(THREAD_OVERLAP, TABLE_OVERLAP / threads) / max(1, step / SAFE_STEP)
        for_negatives = MAX_BATCH_STEP * self.drawn / (step * self.negatives)
        batch_size = int(np.clip(min(most / (self.overlap * self.inputs), for_negatives), 1, BATCH))
        length = 1
        if self.runs:
            at_once = most / max(self.overlap, self.centres.max() / 2)
            tiles = max(1, int(at_once / GOOD_RUN / TILE_ROWS))
            batch_size = min(batch_size, tiles * TILE_ROWS)
            length = int(np.clip(at_once / batch_size, 1, MAX_RUN))
        return ThreadPlan(batch_size, length, self._hot_rows(threads, rate, batch_size, length))

    def _hot_rows(self, threads: int, rate: float, batch_size: int, length: int) -> HotRows:
        between = min(MAX_BETWEEN_SYNCS, self.all_centres / MIN_SYNCS)
        steps = max(1, int(between / (threads * batch_size)))
        # In the text's order, a row stays in the cache for as long as its word is in the window.
        contexts = self.centres * (self.targets if length > 1 else 1)
        contexts = contexts + self.unigram * self.drawn / batch_size
        writes = np.append(contexts, self.input_chances / length) * (steps * batch_size)
        rows = np.flatnonzero(writes > MIN_WRITES) if threads > 1 else np.zeros(0, int)
        rate_sum = rate * self.inputs * self.targets * steps * batch_size
        shares = np.ones((len(rows), 1), np.float32)
        shrink(shares, (rate_sum * self.updates[rows]).astype(np.float32), TOP_EIGENVALUE, threads)
        return HotRows(rows, shares[:, 0], steps)
