"""Estimates of each stage's memory, disk and time, from word frequencies alone.

The count-based stages' figures follow the measurements in docs/scale.md. Those for training and for
a dump's markup are rougher.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bigcooc.cluster import WORKER_BYTES, Cluster
from bigcooc.corpus.input.partitions import text_bytes
from bigcooc.corpus.input.readers.base import Source
from bigcooc.counts import sizing, svd
from bigcooc.counts.contexts import parse_contexts
from bigcooc.counts.grid import widest_of
from bigcooc.counts.sizing import Spectrum, expected_cells
from bigcooc.embeddings import models
from bigcooc.embeddings.models import model_named
from bigcooc.embeddings.parallel.division import Workload
from bigcooc.jobs.jobfile import Configuration
from bigcooc.registry import BLEND
from bigcooc.settings import CountSettings, SvdSettings, TrainSettings, WeightSettings
from bigcooc.subwords.fit import MOST_NUMBERS

TEXT_BYTES_PER_WORD = {"raw": 6.4, "segmented": 6.8, "tagged": 10.0}
MARKUP_SHARE = 0.7  # of a Wikipedia dump's XML
SHARD_WORDS = 2_800_000
INGEST_TASK_BYTES = 300e6

# Bytes on disk for each: token, word of the vocabulary, and cell.
TOKEN, INTERIM_TOKEN, SHUFFLED_TOKEN, WORD = 2.2, 7, 3, 12
COUNT_CELL, SPILLED_CELL, WEIGHT_CELL, SHUFFLED_CELL = 2, 2.7, 4.7, 7
WORD_IN_MEMORY = 60
BLEND_WORD = 500  # in memory, while its character n-grams are fitted
BLEND_CHUNK_COLUMN = 8e5  # in a task that joins a chunk of its models
TEST_WORD_RANKS = 150, 60_000  # they lie about evenly between these, on a logarithmic scale

# Seconds of one thread. They order a sweep's stages and share out the workers, so only their ratios
# matter. A word is one that subsampling keeps; training's are for an epoch at the default settings.
GRID_WORD, GRID_SETTING, COUNT_WORD, WEIGHT_CELL_SECONDS = 3e-7, 0.6, 2.7e-7, 6e-8
SVD_CELL, BLEND_ROW, TRAIN_CELL, TRAIN_WORD = 3.6e-7, 4e-5, 8e-8, 6e-7
TRAIN_WORDS = {"cbow": 7e-7, "cwe": 1e-6, "cw2vec": 1.2e-6, "cw2vec-paper": 1.7e-6}


class Need(NamedTuple):
    memory: float  # on each worker
    disk: float  # that stays
    scratch: float = 0  # more disk, while it runs


def guess_spectrum(tokens: float) -> Spectrum:
    """Zipf's law, steeper beyond the core vocabulary, as fitted to Chinese news and laws."""
    edges = np.unique(np.geomspace(1, 1e10, 2000).astype(np.int64))
    ranks, repeats = edges[:-1], np.diff(edges)
    shares = 1 / ((ranks + 5) * (1 + ranks / 15_000) ** 0.8)
    counts = tokens * shares / (shares @ repeats)
    seen = counts >= min(0.35, counts[0])
    return Spectrum(np.rint(counts[seen]).clip(1).astype(np.int64), repeats[seen])


def guess_tokens(sources: Sequence[Source]) -> float:
    return sum(
        text_bytes(source)
        * (1 - MARKUP_SHARE * (source.format == "wiki"))
        / TEXT_BYTES_PER_WORD[source.style or "raw"]
        for source in sources
    )


@dataclass(frozen=True)
class Needs:
    spectrum: Spectrum
    cluster: Cluster

    def _memory(self, task_bytes: float, min_count: int) -> float:
        threads = max((each["nthreads"] for each in self.cluster.workers().values()), default=1)
        words = self.spectrum.words_seen(min_count)
        task = min(task_bytes, self.cluster.task_memory) + WORD_IN_MEMORY * words
        return WORKER_BYTES + threads * task

    def _block_memory(self, cells: float, min_count: int, most: int = sizing.MOST_BLOCKS) -> float:
        blocks = sizing.block_count(cells, self.cluster.task_memory, most=most)
        return self._memory(sizing.BYTES_PER_CELL * cells / blocks, min_count)

    def _cells(self, counting: CountSettings, shards: int = 1) -> float:
        return float(expected_cells(self.spectrum, counting, shards) @ self.spectrum.repeats)

    def _columns(self, counting: CountSettings, weights: WeightSettings) -> int:
        contexts = parse_contexts(weights.contexts)
        words = self.spectrum.words_seen(max(counting.min_count, contexts.min_count))
        return min(words, contexts.most or words)

    def _words_file(self, min_count: int) -> float:
        return WORD * self.spectrum.words_seen(min_count)

    @property
    def shards(self) -> int:
        return max(2 * self.cluster.threads, math.ceil(self.spectrum.tokens / SHARD_WORDS))

    def ingest(self) -> Need:
        tokens = self.spectrum.tokens
        task = INGEST_TASK_BYTES * tokens / self.shards / SHARD_WORDS
        memory = self._memory(task, 1) + WORD_IN_MEMORY * self.spectrum.words_seen(1)
        return Need(memory, TOKEN * tokens + self._words_file(1), INTERIM_TOKEN * tokens)

    def grid(self, counts: Sequence[CountSettings], weights: int, pairs: int) -> Need:
        ends, widest = np.cumsum(self.spectrum.repeats), widest_of(counts)
        ranks = np.geomspace(*TEST_WORD_RANKS, 2 * pairs)
        rows = np.searchsorted(ends, ranks[ranks <= ends[-1]])
        cells = expected_cells(self.spectrum, widest)[rows].sum()
        spilled = sum(expected_cells(self.spectrum, c, self.shards)[rows].sum() for c in counts)
        is_counted = self.spectrum.counts >= widest.min_count
        in_shards = np.minimum(self.spectrum.counts, self.shards) * is_counted
        sums = 2 * len(counts) * (in_shards @ self.spectrum.repeats)
        memory = self._block_memory(max(1, cells), widest.min_count, sizing.MOST_TILES)
        memory += WORD_IN_MEMORY * self.spectrum.words_seen(widest.min_count)  # the sums
        return Need(memory, 4 * len(counts) * weights * pairs, SPILLED_CELL * (spilled + sums))

    def count(self, counting: CountSettings) -> Need:
        cells = self._cells(counting)
        return Need(
            self._block_memory(cells, counting.min_count),
            COUNT_CELL * cells + 2 * self._words_file(counting.min_count),
            SPILLED_CELL * self._cells(counting, self.shards),
        )

    def weight(self, counting: CountSettings) -> Need:
        """As if no cell were clipped and no context left out."""
        disk = WEIGHT_CELL * self._cells(counting) + self._words_file(counting.min_count)
        return Need(self.count(counting).memory, disk)

    def svd(self, counting: CountSettings, weights: WeightSettings, settings: SvdSettings) -> Need:
        columns = self._columns(counting, weights)
        rows = self.spectrum.words_seen(counting.min_count)
        return Need(
            svd.memory_needed(columns, settings.dim),
            4 * rows * settings.dim + self._words_file(counting.min_count),
            2 * 4 * columns * svd.basis_width(settings.dim),
        )

    def train(self, settings: TrainSettings) -> Need:
        words = self.spectrum.words_seen(settings.min_count)
        if settings.model == BLEND:  # its models are stages of their own
            table = 4 * words * settings.dim
            fitted = min(words, MOST_NUMBERS // settings.dim) * (4 * settings.dim + BLEND_WORD)
            chunks = self._memory(BLEND_CHUNK_COLUMN * settings.dim, settings.min_count)
            memory = max(chunks, self._memory(0, settings.min_count) + fitted)
            return Need(memory, 1.4 * table + self._words_file(settings.min_count), table)
        model = model_named(settings.model)
        rare_words = self.spectrum.words_seen(1) - words
        workload = Workload(settings, words, self.spectrum.tokens, rare_words)
        workers, table = self.cluster.workers(), models.expected_size(settings, words).table
        # Beside a sweep's other stages it may get one worker alone, which then holds more.
        largest = sorted(workers.items(), key=lambda each: each[1]["memory_limit"])[-1:]
        schedules = workload.plan(workers), workload.plan(dict(largest))
        schedule = max(schedules, key=workload.memory_needed)
        memory = workload.memory_needed(schedule)
        shuffled: float = SHUFFLED_TOKEN * self.spectrum.tokens
        if model.from_counts:
            counting = CountSettings(window=settings.window, min_count=settings.min_count)
            counted = self.count(counting)
            memory = max(memory, int(counted.memory))
            shuffled = counted.disk + max(counted.scratch, SHUFFLED_CELL * self._cells(counting))
        combined = 4 * words * settings.dim * (settings.vectors == "combined")
        disk = table + combined + self._words_file(settings.min_count)
        # Two checkpoints. Partitions also wait on disk, and are put in order there at the end.
        return Need(memory, disk, shuffled + (2 if schedule.partitions == 1 else 4) * table)

    def seconds(self, configuration: Configuration) -> float:
        """Of one thread, for the configuration's last stage."""
        counting, weights, svd, train = configuration
        if train:
            return self._training_seconds(train) * train.dim / 100
        assert counting
        if not weights:
            return COUNT_WORD * self._kept(counting.subsample) * counting.window / 5
        return self._cells(counting) * (SVD_CELL * svd.dim / 100 if svd else WEIGHT_CELL_SECONDS)

    def grid_seconds(self, counts: Sequence[CountSettings]) -> float:
        widest = widest_of(counts)
        scoring = GRID_SETTING * len(counts) * (self.spectrum.tokens / 1e8) ** 0.5
        return GRID_WORD * self._kept(widest.subsample) * widest.window / 12 + scoring

    def _training_seconds(self, settings: TrainSettings) -> float:
        if settings.model == BLEND:
            return BLEND_ROW * self.spectrum.words_seen(settings.min_count)
        epochs = settings.epochs or models.default_epochs(self.spectrum.tokens)
        if model_named(settings.model).from_counts:
            counting = CountSettings(window=settings.window, min_count=settings.min_count)
            counted = self.seconds(Configuration(counting))
            return counted + TRAIN_CELL * self._cells(counting) * epochs
        updates = settings.window / 5 * (1 + settings.negatives) / 6
        word = TRAIN_WORDS.get(settings.model, TRAIN_WORD)
        return word * updates * self._kept(settings.subsample) * epochs

    def _kept(self, subsample: float) -> float:
        """The words of the text that subsampling keeps."""
        counts, tokens = self.spectrum.counts, self.spectrum.tokens
        kept = np.minimum(counts, np.sqrt(subsample * tokens * counts)) if subsample else counts
        return float(kept @ self.spectrum.repeats)
