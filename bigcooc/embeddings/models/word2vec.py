"""word2vec's skip-gram and CBOW, and the models that add subwords: cw2vec, CWE and fastText."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from bigcooc.counts.kernels import sort_by_word
from bigcooc.embeddings.curvature import HESSIAN_SAMPLES, Hessian
from bigcooc.embeddings.models.base import Model, Trainer
from bigcooc.embeddings.partitions import Partition
from bigcooc.embeddings.sgd import sgns
from bigcooc.embeddings.sgd.batches import Examples, samples_per_step, window_sides
from bigcooc.embeddings.sgd.threads import RowUsage
from bigcooc.embeddings.shuffle import RANGE, STARTS_DOCUMENT
from bigcooc.kernels.draws import below
from bigcooc.kernels.jit import kernel
from bigcooc.kernels.rows import padded_width
from bigcooc.kernels.simd import LANES
from bigcooc.settings import Side, TrainSettings
from bigcooc.store.corpus import Corpus
from bigcooc.store.parts import Part
from bigcooc.subwords import oov
from bigcooc.subwords.composition import Pooling, SubwordIndex, compose
from bigcooc.subwords.strokes import SubwordExtractor, SubwordKind

UNIGRAM_POWER = 0.75
UNSHIFTED_NEGATIVES = 5  # the stroke paper's number: more shift the scores of summed subwords
# Limits on the default learning rate times an example's targets, and times a negative sample's
# weight too. Training diverged at two or three times these.
MAX_STEP, MAX_NEGATIVE_STEP = 0.45, 0.375
# Of the loss at one update of a context row and to an input row, for skip-gram and for CBOW.
# These were found by trial.
CURVATURE = {False: (8.0, 8.0), True: (1.0, 8.0)}


class Word2Vec(Trainer):
    def __init__(
        self,
        corpus: Corpus,
        settings: TrainSettings,
        extractor: SubwordExtractor,
        partition: Partition,
        pooling: Pooling,
        cbow: bool = False,
        unigram_power: float = UNIGRAM_POWER,
    ) -> None:
        self.settings, self.pooling, self.cbow = settings, pooling, cbow
        self.partition, self.words, ids = partition, partition.words, partition.padded_ids()
        self.extractor = extractor.sized_for(partition.total)
        self.composition, subwords = compose(
            self.words,
            self.extractor.keys(corpus.vocabulary["word"].take(ids).to_pylist()),
            pooling,
            partition.common,
            partition.partitions,
        )
        starts, rows = self.composition[:2]
        self.rows = max(2 * self.words, int(rows.max()) + 1)
        last_common = int(rows[: starts[partition.common]].max())
        self.common_subwords = max(0, last_common + 1 - 2 * self.words)
        # Only these compose OOV words: each partition has rows of its own for the others.
        is_common = subwords.rows < self.common_subwords
        self.subword_index = SubwordIndex(subwords.codes[is_common], subwords.rows[is_common])
        self.width = padded_width(settings.dim)
        self.untrained_loss = (1 + settings.negatives) * math.log(2)

        counts, density = corpus.word_counts[ids], partition.density()
        rarity = (settings.subsample or 1) * corpus.word_counts[: partition.total].sum() / counts
        keep = np.minimum(1, np.sqrt(rarity) + rarity)
        self.keep_below = np.append(keep * 2**32, 0).astype(np.int64)
        centres, unigram = counts * keep * density, counts**unigram_power * density
        self.kept = centres.sum() / corpus.tokens  # the share of tokens that become centres
        unigram /= unigram.sum()
        self.centre_pool, self.negative_pool = _pool(centres), _pool(unigram)
        # A sum of subwords cannot start at the prior odds, so scores are shifted for any negatives
        # beyond the paper's, as in noise-contrastive estimation.
        extra = settings.negatives / UNSHIFTED_NEGATIVES if pooling.summed else 1
        self.shift = -math.log(max(1, extra))
        runs = extractor.kind == "strokes" and not cbow  # a run saves composing its centre word
        self.usage = RowUsage(self.composition, centres, unigram, settings, cbow, runs)

    def initial_rows(self, first: int, stop: int, random: np.random.Generator) -> np.ndarray:
        rows, dim = np.zeros((stop - first, self.width), np.float32), self.settings.dim
        if first >= self.words:
            rows[:, :dim] = (2 * random.random((len(rows), dim), np.float32) - 1) / dim
        if not self.pooling.summed:
            # Every score starts at the prior odds, 1 to `negatives`. From even odds, many
            # negative samples would make a row's first update too large.
            offset = math.sqrt(math.log(self.settings.negatives))
            rows[:, 0] += offset if first >= self.words else -offset
        return rows

    def learn(
        self,
        table: np.ndarray,
        bucket: np.ndarray,
        rates: tuple[float, float],
        threads: int,
        random: np.random.Generator,
    ) -> np.ndarray:
        window, gap, plan = self.settings.window, self.words, self.usage.plan(threads, rates[0])
        order = random.permutation(-(-len(bucket) // RANGE))
        text = _subsample(bucket, order, self.keep_below, window, random.integers(2**63))
        if plan.run_length > 1:
            centres = _in_runs(text, gap, window, plan.run_length, random)
        else:
            centres = np.flatnonzero(text != gap).astype(np.uint32)
        steps = -(-len(centres) // plan.batch_size)
        sides = window_sides(text, centres, window, steps, random.integers(window))
        samples = random.choice(self.negative_pool, (steps, self.usage.drawn))
        examples = Examples(text, centres, sides, samples, window, self.cbow, plan.run_length == 1)
        negatives = self.settings.negatives
        return sgns.learn(
            table, self.composition, examples, plan.hot_rows, negatives, rates, self.shift
        )

    def hessian_samples(
        self, table: np.ndarray, random: np.random.Generator
    ) -> Iterator[np.ndarray]:
        dim, negatives = self.settings.dim, self.settings.negatives
        words = random.choice(self.centre_pool, HESSIAN_SAMPLES)
        yield self.word_vectors(table, words)
        samples = random.choice(self.negative_pool, HESSIAN_SAMPLES * negatives // (1 + negatives))
        yield table[np.append(samples, words[len(samples) :]), :dim]

    def correct(
        self, change: np.ndarray, rows: np.ndarray, hessian: Hessian, rate_sum: float, replicas: int
    ) -> None:
        updates = self.kept * self.usage.updates[rows]
        step_sums = CURVATURE[self.cbow][int(rows[0] >= self.words)] * rate_sum * updates
        dim = self.settings.dim
        change[:, :dim] = hessian.scale(change[:, :dim], step_sums, replicas)

    def row_updates(self) -> np.ndarray:
        return self.usage.updates

    def word_vectors(self, table: np.ndarray, words: np.ndarray) -> np.ndarray:
        return self.composition.of(words).vectors(table)[:, : self.settings.dim]

    def set_word_vectors(self, table: np.ndarray, words: np.ndarray, vectors: np.ndarray) -> None:
        own = self.composition.weights[self.composition.starts[words], None]
        missing = vectors - self.word_vectors(table, words)
        table[self.words + words, : self.settings.dim] += missing / own

    def speed_up(self, factors: np.ndarray) -> None:
        starts, _, weights, steps = self.composition
        own = starts[:-1]
        steps[own] += (factors - 1) / weights[own]
        self.usage.updates[self.words : 2 * self.words] *= factors

    def set_subwords(self, table: np.ndarray, old: oov.Subwords) -> None:
        if old.extractor == self.extractor:
            known, rows = old.lookup.find(self.subword_index.codes)
            ours, first = np.unique(self.subword_index.rows[known], return_index=True)
            table[2 * self.words + ours, : self.settings.dim] = old.vectors[rows[first]]

    def write_subwords(self, part: Part, table: np.ndarray) -> bool:
        if not len(self.subword_index.codes):
            return False
        vectors = table[2 * self.words :][: self.common_subwords, : self.settings.dim]
        oov.write_subwords(part, self.extractor, self.subword_index, vectors, self.pooling.summed)
        return True


def word2vec_model(
    pooling: Pooling,
    subwords: SubwordKind = "none",
    cbow: bool = False,
    vectors: Side = "word",
    unigram_power: float = UNIGRAM_POWER,
) -> Model:
    def rate(settings: TrainSettings) -> float:
        """An example's targets and negative samples add up to one step, which must be small."""
        targets = 1 if cbow else settings.window + 1
        weight = settings.negatives / samples_per_step(settings.negatives)
        safe = min(0.1 if cbow else 0.05, min(MAX_STEP, MAX_NEGATIVE_STEP / weight) / targets)
        # A sum of many subwords moves two or three times as far as the average word's.
        return float(f"{safe / 2 if pooling.summed else safe:.2g}")

    trainer = partial(Word2Vec, pooling=pooling, cbow=cbow, unigram_power=unigram_power)
    return Model(trainer, rate, vectors, subwords=subwords)


SKIPGRAM = word2vec_model(Pooling(1))
CBOW = word2vec_model(Pooling(1), cbow=True)
CWE = word2vec_model(Pooling(1, damping=0.5), "characters", cbow=True)
CW2VEC = word2vec_model(Pooling(0.25, damping=0.5), "strokes")
CW2VEC_PAPER = word2vec_model(
    Pooling(0, summed=True), "strokes", vectors="context", unigram_power=1.0
)
FASTTEXT = word2vec_model(Pooling(None), "character-ngrams", unigram_power=0.5)


def _in_runs(
    text: np.ndarray, gap: int, window: int, length: int, random: np.random.Generator
) -> np.ndarray:
    """Positions in shuffled runs of one word, whose many rows are then added up once for a run."""
    positions, starts = sort_by_word(text, window, np.arange(gap + 1) < gap)
    total = starts[-1]
    runs = positions[: total - total % length].reshape(-1, length)
    return np.append(runs[random.permutation(len(runs))], positions[runs.size : total])


def _pool(weights: np.ndarray) -> np.ndarray:
    """Ids, each repeated in proportion to its weight."""
    size = max(2**18, 16 * len(weights))
    ends = np.rint(np.cumsum(weights) * (size / weights.sum())).astype(np.int64)
    return np.arange(len(weights), dtype=np.uint32).repeat(np.diff(ends, prepend=0))


@kernel
def _subsample(
    bucket: np.ndarray, order: np.ndarray, keep_below: np.ndarray, window: int, key: int
) -> np.ndarray:
    """A bucket's ranges in this order as one text, after min-count and subsampling."""
    gap = len(keep_below) - 1
    text = np.empty(2 * len(bucket) + 2 * window + LANES + 2, np.uint32)
    for i in range(window):
        text[i] = gap
    filled = np.uint64(window)
    for start in order:
        tokens = bucket[start * RANGE : (start + 1) * RANGE]
        for i in range(len(tokens)):
            word = np.uint32(tokens[i] & (STARTS_DOCUMENT - 1))
            text[filled] = gap
            filled += np.uint64((i == 0) | (tokens[i] != word))
            text[filled] = word
            filled += np.uint64(below(key, start * RANGE + i, 2**32) < keep_below[word])
    end = np.int64(filled)
    for i in range(end, end + window + LANES):
        text[i] = gap
    return text[: end + window + LANES]
