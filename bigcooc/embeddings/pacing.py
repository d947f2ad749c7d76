"""How much may be learnt at once. Lanes and threads do not see each other's steps, so where they
move the same rows they overshoot together. The limits here were found by trial.
"""

from typing import NamedTuple

import numpy as np

from bigcooc.embeddings.batches import BATCH, SHARED
from bigcooc.embeddings.composition import Composition
from bigcooc.embeddings.curvature import shrink
from bigcooc.embeddings.sharing import Busiest

# Of the examples that one thread, and that all threads, are learning from at a time.
THREAD_OVERLAP, TABLE_OVERLAP = 2, 16
LONGEST_RUN = 64
# Centres, over all threads, between exchanges of the busiest rows. An exchange holds back those
# rows' progress, which costs quality unless a run has many.
MOST_BETWEEN_EXCHANGES, LEAST_EXCHANGES = 2**17, 1000
LEAST_WRITES = 2  # between exchanges, for a row to be worth copying
STIFFNESS = 8.0  # of the loss along its steepest direction, at one visit


class Pace(NamedTuple):
    lanes: int
    run_length: int  # of a lane's centres that are the same word
    busiest: Busiest


class Traffic(NamedTuple):
    """On a table's rows, for each centre word."""

    overlap: float  # how far one example moves another's hidden vector, against its own
    centres: np.ndarray  # each word's share of them
    noise: np.ndarray  # and of the noise words
    inputs: np.ndarray  # the chance of each input row being among a word's
    visits: np.ndarray  # to each row, weighted by the size of its steps

    @classmethod
    def of(
        cls, words: Composition, centres: np.ndarray, noise: np.ndarray, negatives: int
    ) -> "Traffic":
        owners = words.owners()
        chances = centres.astype(np.float32)[owners]
        read, moved = (np.bincount(words.rows, chances * each) for each in words[2:])
        lengths = np.bincount(owners, words.weights).astype(np.float32)[owners]
        visits = np.bincount(words.rows, chances * lengths * words.steps).astype(np.float32)
        visits[: len(centres)] = (centres + negatives * noise) / (1 + negatives)
        inputs = np.bincount(words.rows, chances)[len(centres) :].astype(np.float32)
        return cls(float(read @ moved), centres, noise, inputs, visits)

    def pace(
        self, threads: int, rate: float, all_centres: float, span: int, cbow: bool, runs: bool
    ) -> Pace:
        """Small vocabularies and many threads get fewer lanes, and common words shorter runs.
        `span` is the words in a window, on average.
        """
        most = min(THREAD_OVERLAP, TABLE_OVERLAP / threads)
        lanes = int(np.clip(most / self.overlap / (span if cbow else 1), 1, BATCH))
        length = most / (lanes * max(self.overlap, self.centres.max() / 2))
        length = int(np.clip(length, 1, LONGEST_RUN)) if runs else 1

        between = min(MOST_BETWEEN_EXCHANGES, all_centres / LEAST_EXCHANGES)
        steps = max(1, int(between / (threads * lanes)))
        # In the text's order, a row stays in the cache for as long as its word is in the window.
        contexts = self.centres * (span if length > 1 else 1) + self.noise * SHARED / lanes
        writes = np.append(contexts, self.inputs / length) * (steps * lanes)
        rows = np.flatnonzero(writes > LEAST_WRITES) if threads > 1 else np.zeros(0, int)
        shares, exposure = (
            np.ones((len(rows), 1), np.float32),
            rate * steps * lanes * self.visits[rows],
        )
        shrink(shares, exposure, np.array([STIFFNESS], np.float32), threads)
        return Pace(lanes, length, Busiest(rows, shares[:, 0], steps))
