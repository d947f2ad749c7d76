"""GloVe: least squares on the logarithms of distance-weighted counts, by AdaGrad.

The sum of squared gradients is kept for each row, not each number, which halves the memory and
leaves two square roots for a row. After a row's padded vector come the four numbers below.
"""

import math
from collections.abc import Iterator

import numpy as np

from bigcooc.embeddings.curvature import HESSIAN_SAMPLES, Hessian
from bigcooc.embeddings.models.base import Model, Trainer
from bigcooc.embeddings.partitions import Partition
from bigcooc.kernels.jit import inlined, kernel
from bigcooc.kernels.rows import LOOK_AHEAD, fetch_row, padded_width
from bigcooc.kernels.simd import LANES, load, store, total, zeros
from bigcooc.settings import TrainSettings
from bigcooc.store.sparse import Counts
from bigcooc.subwords.strokes import SubwordExtractor

BIAS, SQUARES, STEP_SUM, BIAS_STEP_SUM = range(-LANES, 4 - LANES)
X_MAX, POWER = 30.0, 0.75
VECTOR_SQUARES = 2e-4  # a vector's rate falls this much more slowly than its bias's
CURVATURE = 8.0  # above 1, as two vectors and two biases all move to correct one cell
_BIAS_HESSIAN = Hessian.from_moments(np.ones((1, 1)))


class Glove(Trainer):
    extra_columns = slice(BIAS, BIAS_STEP_SUM + 1)

    def __init__(
        self,
        counts: Counts,
        settings: TrainSettings,
        extractor: SubwordExtractor,
        partition: Partition,
    ) -> None:
        self.settings, self.partition, self.words = settings, partition, partition.words
        self.rows, self.width = 2 * self.words, padded_width(settings.dim) + LANES
        shares = counts.sums()[0][partition.padded_ids()] ** POWER * partition.density() + 1e-9
        self.shares = shares / shares.sum()
        # No cell can do worse than the largest, while the vectors are still near zero.
        self.untrained_loss = 1 + math.log1p(counts.facts["total"] / counts.facts["unit"]) ** 2

    def initial_rows(self, first: int, stop: int, random: np.random.Generator) -> np.ndarray:
        rows, dim = np.zeros((stop - first, self.width), np.float32), self.settings.dim
        rows[:, :dim] = (random.random((len(rows), dim), np.float32) - 0.5) / dim
        return rows

    def learn(
        self,
        table: np.ndarray,
        bucket: np.ndarray,
        rates: tuple[float, float],
        threads: int,
        random: np.random.Generator,
    ) -> np.ndarray:
        # A bucket is a random sample of the cells, in the matrix's order: a word's row stays in
        # the cache, and shuffling further gained nothing.
        cells = bucket.reshape(-1, 3)
        logs = np.log(cells[:, 2].copy().view(np.float32))
        weights = np.exp(POWER * np.minimum(0, logs - math.log(X_MAX)))  # quicker than a power
        loss = learn_cells(table, cells, logs, weights, *rates)
        return np.array([loss, len(cells)])

    def hessian_samples(
        self, table: np.ndarray, random: np.random.Generator
    ) -> Iterator[np.ndarray]:
        words = random.choice(self.words, HESSIAN_SAMPLES, p=self.shares)
        return (table[rows, : self.settings.dim] for rows in (self.words + words, words))

    def correct(
        self, change: np.ndarray, rows: np.ndarray, hessian: Hessian, rate_sum: float, replicas: int
    ) -> None:
        # Sums of squares add up. Learning rates differ by row, so each row sums its own.
        for columns, curvature, step_sum in (
            (slice(self.settings.dim), hessian, STEP_SUM),
            (slice(BIAS, SQUARES), _BIAS_HESSIAN, BIAS_STEP_SUM),
        ):
            each = change[:, step_sum] * (CURVATURE / replicas)
            change[:, columns] = curvature.scale(change[:, columns], each, replicas)
            change[:, step_sum] = 0

    def row_updates(self) -> np.ndarray:
        return np.tile(self.shares, 2)

    def set_word_vectors(self, table: np.ndarray, words: np.ndarray, vectors: np.ndarray) -> None:
        table[self.words + words, : self.settings.dim] = vectors

    def word_vectors(self, table: np.ndarray, words: np.ndarray) -> np.ndarray:
        return table[self.words + words, : self.settings.dim]


GLOVE = Model(Glove, lambda _: 0.15, vectors="combined", epochs=15, from_counts=True)


@kernel
def learn_cells(
    table: np.ndarray,
    cells: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    first_rate: float,
    last_rate: float,
) -> float:
    """One step down weight * (word · context + both biases - target)² / 2 for each cell."""
    words, width, one = len(table) // 2, table.shape[1], np.float32(1)
    loss = 0.0
    for i in range(len(cells)):
        ahead = min(i + LOOK_AHEAD, len(cells) - 1)
        fetch_row(table, words + cells[ahead, 0], width)
        fetch_row(table, cells[ahead, 1], width)
        word, context = table[np.uint64(words + cells[i, 0])], table[cells[i, 1]]
        products = word_squares = context_squares = zeros()
        for column in range(0, width - LANES, LANES):
            own, other = load(word, column), load(context, column)
            products += own * other
            word_squares += own * own
            context_squares += other * other
        error = total(products) + word[BIAS] + context[BIAS] - targets[i]
        loss += weights[i] * error * error / 2

        rate = np.float32(first_rate + (last_rate - first_rate) * i / len(cells))
        word_rate = rate / np.sqrt(one + np.float32(VECTOR_SQUARES) * word[SQUARES])
        context_rate = rate / np.sqrt(one + np.float32(VECTOR_SQUARES) * context[SQUARES])
        # With long vectors the step would overshoot, so the cell's weight is lowered. The biases
        # need the same weight: a bias and a vector's component along the other side's mean are
        # interchangeable, and under different weights they diverge in opposite directions.
        overshoot = weights[i] * total(context_squares * word_rate + word_squares * context_rate)
        weight = weights[i] / max(one, overshoot)
        gradient = weight * error
        for column in range(0, width - LANES, LANES):
            own, other = load(word, column), load(context, column)
            store(word, column, own - other * (word_rate * gradient))
            store(context, column, other - own * (context_rate * gradient))
        _step_bias(word, gradient, weight, word_rate)
        _step_bias(context, gradient, weight, context_rate)
    return loss


@inlined
def _step_bias(
    row: np.ndarray, gradient: np.float32, weight: np.float32, vector_rate: float
) -> None:
    row[SQUARES] += gradient * gradient
    rate = np.float32(1) / np.sqrt(np.float32(1) + row[SQUARES])
    row[BIAS] -= rate * gradient
    row[STEP_SUM] += vector_rate * weight
    row[BIAS_STEP_SUM] += rate * weight
