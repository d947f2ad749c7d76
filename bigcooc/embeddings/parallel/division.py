"""How a training run is divided, which workers run it, and whether it fits them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bigcooc.cluster import USABLE_MEMORY, WORKER_BYTES
from bigcooc.console import size_text
from bigcooc.embeddings.models import ModelSize, expected_size, model_named
from bigcooc.embeddings.parallel.merge import merges_per_row
from bigcooc.embeddings.partitions import Partition
from bigcooc.errors import BigcoocError
from bigcooc.settings import TrainSettings
from bigcooc.store.dense import CHUNK_ROWS

Workers = dict[str, dict[str, Any]]  # as `Cluster.workers` gives them

BUCKET_EXAMPLES = 2**21
EXAMPLE_BYTES = 32  # in the memory of the thread that learns from it
# For each word of the corpus, however rare: a task opens it, and earlier stages leave some behind.
VOCABULARY_BYTES = 130
WRITTEN_COPIES = 4  # of a chunk of the result
SHUFFLE_BYTES = 2**26  # of examples in one task
MAX_BUCKETS = 2048  # beyond this they grow instead, unless replicas and threads need more
ROUND_EXAMPLES = 10**8  # the most for one replica: progress and checkpoints come between rounds
# Beside its table, one of several replicas holds the common rows' last merge at half the size,
# and as changes its own, those that it merges, and the merged ones.
CHANGE_SHARE = 0.15  # of a row's bytes
MERGING_TABLES = 0.5 + 3 * CHANGE_SHARE

# The numbers of common words that are tried, where the vocabulary must be partitioned.
COMMON_WORDS = [2**power for power in range(17, 11, -1)]
COMMON_SHARE = 0.7  # of a worker's room for the model, at most
UNSPILLED_MEMORY = 0.7  # beyond this share of its limit, a worker spills its replica between tasks
MAX_TURNS = 256
# In an epoch. With fewer, a partition would train only early or only late.
MIN_TURN_ROUNDS, MAX_TURN_ROUNDS = 4, 8

# What decides whether more replicas pay. With fewer examples each, their vectors are worse.
MIN_REPLICA_EXAMPLES = 10**6
NUMBERS_PER_SECOND = 4e8  # on one thread: examples, times the table's width
NETWORK_BYTES_PER_SECOND, LOCAL_BYTES_PER_SECOND = 1.1e8, 1e9
PARTITIONED_EXAMPLES = 1.3  # times as many, as partitions' passages overlap
ROUND_SECONDS, REPLICA_SECONDS = 0.05, 0.005  # Dask's, in each round and for each replica in it


class TooLargeError(BigcoocError):
    pass


class Schedule(NamedTuple):
    replicas: int
    threads: int  # of each replica
    merges: int  # in an epoch
    turn_buckets: int  # for each partition of a replica in each round
    common: int  # words that every replica has: all of them, unless the model is partitioned
    partitions: int = 1

    @property
    def turns(self) -> int:
        """The partitions of each replica."""
        return max(1, self.partitions // self.replicas)

    @property
    def partition_buckets(self) -> int:
        """Of a replica."""
        return self.merges * self.turn_buckets

    @property
    def replica_buckets(self) -> int:
        return self.turns * self.partition_buckets

    @property
    def buckets(self) -> int:
        return self.replicas * self.replica_buckets

    def partition(self, number: int, words: int) -> Partition:
        return Partition(words, self.common, number % self.partitions, self.partitions)


@dataclass(frozen=True)
class Workload:
    settings: TrainSettings
    words: int
    examples: int  # in an epoch
    rare_words: int = 0  # of the corpus, that min-count leaves out

    def plan(self, workers: Workers) -> Schedule:
        """The quickest that fits, where the settings leave a choice."""
        settings, able = self.settings, _strongest_first(workers)
        most = max(1, min(len(able), self.examples // MIN_REPLICA_EXAMPLES))
        whole = [
            self._divide(replicas, settings.threads or threads, self.words, 1)
            for replicas in ([settings.replicas] if settings.replicas else range(1, most + 1))
            for threads in {workers[each]["nthreads"] for each in able[:replicas]} or {1}
        ]
        kinds = {(worker["memory_limit"], worker["nthreads"]) for worker in workers.values()}
        partitioned = [
            found
            for each in whole
            for limit, threads in kinds
            for found in self._partitioned(each, limit, _resident(each, len(workers), threads))
        ]

        def is_served(schedule: Schedule) -> bool:
            """Whether enough workers have the memory for it, and the threads."""
            threads = 1 if settings.threads else schedule.threads
            fitting = [
                at for at in self._fitting(schedule, workers) if workers[at]["nthreads"] >= threads
            ]
            return len(fitting) >= min(schedule.replicas, len(workers))

        hosts = {worker.get("host") for worker in workers.values()}
        bandwidth = LOCAL_BYTES_PER_SECOND if len(hosts) == 1 else NETWORK_BYTES_PER_SECOND
        # If none is served, `place` makes do with fewer workers, or refuses.
        return min(
            filter(is_served, whole + partitioned),
            key=lambda each: self._cost(each, bandwidth),
            default=min(partitioned or whole, key=self.memory_needed),
        )

    def _partitioned(self, whole: Schedule, limit: float, resident: int) -> Iterator[Schedule]:
        """If the whole does not fit: the most common words, and the fewest turns, that do."""
        if self._fixed_memory + resident * self._model_memory(whole) <= USABLE_MEMORY * limit:
            return
        replicas, threads = whole[:2]
        room = (UNSPILLED_MEMORY * limit - self._fixed_memory) / resident
        for common in (each for each in COMMON_WORDS if each < self.words):
            if self._least_room(whole, common) <= room:
                for turns in range(1 + (replicas == 1), MAX_TURNS + 1):
                    schedule = self._divide(replicas, threads, common, replicas * turns)
                    if self._model_memory(schedule) <= room:
                        yield schedule
                        return

    def _least_room(self, whole: Schedule, common: int) -> float:
        finest = self._divide(whole.replicas, whole.threads, common, whole.replicas * MAX_TURNS)
        return self._model_memory(finest) / COMMON_SHARE

    def _divide(self, replicas: int, threads: int, common: int, partitions: int) -> Schedule:
        turns = max(1, partitions // replicas)
        usual = max(1 if replicas == 1 else min(replicas + 1, 8), MIN_TURN_ROUNDS * (turns > 1))
        usual = max(usual, math.ceil(self.examples / replicas / ROUND_EXAMPLES))
        # Each round swaps every partition, and multiplies the buckets.
        merges = self.settings.merges or (min(usual, MAX_TURN_ROUNDS) if turns > 1 else usual)
        # A word's many n-grams are added up at least once for each bucket, so fewer are quicker.
        strokes = model_named(self.settings.model).subwords == "strokes"
        buckets = min(self.examples / BUCKET_EXAMPLES / (1 + strokes), MAX_BUCKETS)
        each_thread = max(1, math.ceil(buckets / (replicas * turns * merges * threads)))
        return Schedule(replicas, threads, merges, each_thread * threads, common, partitions)

    def shuffle_tasks(self, schedule: Schedule, shards: int) -> list[list[int]]:
        """Each one's shards. A replica reads from every task, so few tasks make its reads large."""
        size = self.size(schedule).example * self.examples
        each = max(schedule.threads, math.ceil(size / SHUFFLE_BYTES / schedule.replicas))
        tasks = np.array_split(range(shards), min(shards, each * schedule.replicas))
        return [each.tolist() for each in tasks]

    def size(self, schedule: Schedule) -> ModelSize:
        """Of one partition."""
        return expected_size(self.settings, schedule.partition(0, self.words).words)

    def _cost(self, schedule: Schedule, bandwidth: float) -> float:
        """An epoch's seconds."""
        replicas, threads, merges, _, common, _ = schedule
        size, merged = self.size(schedule), expected_size(self.settings, common).table
        learning = self.examples * size.width / NUMBERS_PER_SECOND / (replicas * threads)
        if schedule.partitions > 1:
            # With few common words more pairs are lost, so it must gain more to be chosen.
            learning *= PARTITIONED_EXAMPLES * math.sqrt(COMMON_WORDS[0] / common)
        whole = expected_size(self.settings, self.words).table * merges_per_row(merges)
        sent = 2 * CHANGE_SHARE * min(whole, merged * merges) * (replicas - 1) / replicas
        swapped = (schedule.turns - 1) * merges * (2 * (size.table - merged) + size.trainer)
        rounds = merges * (ROUND_SECONDS + REPLICA_SECONDS * replicas)
        return learning + sent / bandwidth + swapped / LOCAL_BYTES_PER_SECOND + rounds

    def memory_needed(self, schedule: Schedule) -> int:
        """For one replica on a worker."""
        return self._fixed_memory + self._model_memory(schedule)

    @property
    def _fixed_memory(self) -> int:
        writing = WRITTEN_COPIES * 4 * self.settings.dim * min(self.words, CHUNK_ROWS)
        return WORKER_BYTES + VOCABULARY_BYTES * (self.words + self.rare_words) + writing

    def _model_memory(self, schedule: Schedule) -> int:
        size, merged = self.size(schedule), expected_size(self.settings, schedule.common).table
        merging = MERGING_TABLES * merged * (schedule.replicas > 1)
        buckets = schedule.threads * EXAMPLE_BYTES * self.examples / schedule.buckets
        # The first partition's trainer is held while the others are built and initialised.
        first = size.trainer * (schedule.turns > 1)
        training = size.table + size.trainer + max(merging + buckets, first)
        return int(max(training, size.building + first))

    def _fitting(self, schedule: Schedule, workers: Workers, more: float = 0) -> list[str]:
        """Those that can hold their share of the replicas, once the others are left out."""
        model = self._model_memory(schedule) + more

        def fits(at: str, used: int) -> bool:
            needed = self._fixed_memory + model * _resident(schedule, used, workers[at]["nthreads"])
            return needed <= USABLE_MEMORY * workers[at]["memory_limit"]

        able, used = _strongest_first(workers), schedule.replicas
        while able and (len(able) != used or not all(fits(at, used) for at in able)):
            able = [at for at in able if fits(at, used)]
            used = len(able)
        return able

    def place(self, schedule: Schedule, workers: Workers, more: float = 0) -> list[str]:
        """Each replica's worker. One that is too small is left out. `more` is the bytes by which
        the model has turned out larger than expected.
        """
        if fitting := self._fitting(schedule, workers, more):
            return [fitting[index % len(fitting)] for index in range(schedule.replicas)]
        threads = max((worker["nthreads"] for worker in workers.values()), default=1)
        resident = _resident(schedule, max(1, len(workers)), threads)
        model = resident * (self._model_memory(schedule) + more)
        needed = (self._fixed_memory + model) / USABLE_MEMORY
        largest = max((worker["memory_limit"] for worker in workers.values()), default=0)
        least = self._fixed_memory + resident * self._least_room(schedule, COMMON_WORDS[-1])
        if largest < least / UNSPILLED_MEMORY < needed:  # with that much it would be partitioned
            needed = least / UNSPILLED_MEMORY
        raise TooLargeError(
            f"for this model each worker needs {size_text(needed)}, and has {size_text(largest)}: "
            "raise --min-count, lower --dim, or give the workers more memory (--memory-limit)"
        )


def _resident(schedule: Schedule, workers: int, threads: int) -> int:
    """Replicas in a worker's memory at once. Dask spills the others to disk while they wait."""
    return min(math.ceil(schedule.replicas / workers), threads + 1)


def _strongest_first(workers: Workers) -> list[str]:
    return sorted(workers, key=lambda each: -workers[each]["nthreads"])
