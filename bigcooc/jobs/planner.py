"""What a job's configurations can share, and which cannot be built."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from bigcooc.cluster import Cluster
from bigcooc.counts.count import check_countable, counts_recipe
from bigcooc.counts.svd import svd_recipe, tasks_at_once
from bigcooc.counts.weight import weighted_recipe
from bigcooc.embeddings import models
from bigcooc.embeddings.blend import BLEND_MEMBERS
from bigcooc.embeddings.train import check_model_fits, trainable_words, trained_recipe, workload_of
from bigcooc.errors import BigcoocError
from bigcooc.jobs.jobfile import Configuration, Job
from bigcooc.registry import BLEND
from bigcooc.settings import CountSettings, TrainSettings, WeightSettings
from bigcooc.store import files
from bigcooc.store.build import Output
from bigcooc.store.corpus import Corpus
from bigcooc.store.sparse import Counts, Weighted


def settled(job: Job, corpus: Corpus) -> Job:
    """With the defaults that depend on the corpus filled in, so that the results name them."""
    configurations = (
        Configuration(train=models.settled(each.train, corpus)) if each.train else each
        for each in job.configurations
    )
    return replace(job, configurations=list(dict.fromkeys(configurations)))


def supported(job: Job, corpus: Corpus) -> tuple[list[Configuration], list[str]]:
    """The configurations to run, and a note for each reason why others are skipped."""

    @cache
    def columns(counting: CountSettings, contexts: str) -> int:
        check_countable(corpus, counting)
        return _columns(job, corpus, counting, contexts)

    def check(each: Configuration) -> None:
        if each.train:
            trainable_words(corpus, each.train)
        if each.count and each.weight:
            counting = replace(each.count, window_type="fixed", subsample=0)
            plain = counting if counting.distance_weights else replace(counting, window=1)
            kept = columns(plain, each.weight.contexts)
            if each.svd and kept < each.svd.dim:
                raise BigcoocError(f"an SVD to {each.svd.dim} dimensions needs as many contexts")

    kept: list[Configuration] = []
    skipped: Counter[str] = Counter()
    for configuration in job.configurations:
        try:
            check(configuration)
            kept.append(configuration)
        except BigcoocError as reason:
            skipped[str(reason)] += 1
    if not kept:
        raise BigcoocError(next(iter(skipped)))
    return kept, [f"Skipped {n:,} of the configurations: {why}" for why, n in skipped.items()]


def _columns(job: Job, corpus: Corpus, counting: CountSettings, contexts: str) -> int:
    vocabulary = corpus.vocabulary[: corpus.words_seen(counting.min_count)]
    return int(job.contexts[contexts].select(vocabulary).sum())


def check_fits(job: Job, configuration: Configuration, corpus: Corpus, cluster: Cluster) -> None:
    """Refuse a dense model that the workers cannot hold, as its stage would, before any work."""
    counting, weights, svd, train = configuration
    if train:
        # A model that trains on counts has cells, which are about as many.
        check_model_fits(workload_of(corpus, train), cluster)
    elif counting and weights and svd:
        tasks_at_once(_columns(job, corpus, counting, weights.contexts), svd.dim, cluster)


def members(train: TrainSettings) -> list[Configuration]:
    """The models that a blend is made of. Other models have none."""
    names = BLEND_MEMBERS if train.model == BLEND else []
    return [Configuration(train=models.canonical(replace(train, model=name))) for name in names]


def built_stages(configuration: Configuration, corpus: Corpus | None, output: Output) -> int:
    """How many of its stages are finished, from the first: train, or count, weight and SVD."""
    counting, weights, svd, train = configuration
    if not corpus:
        return 0
    if train:
        return int(output.holds(trained_recipe(corpus, train)))
    assert counting
    if not output.holds(counts := counts_recipe(corpus, counting)):
        return 0
    if not weights:
        return 1
    if not output.holds(weighted := weighted_recipe(Counts(output.url(counts)), weights)):
        return 1
    return 3 if svd and output.holds(svd_recipe(Weighted(output.url(weighted)), svd)) else 2


def grouped(
    configurations: list[Configuration],
) -> list[tuple[tuple[CountSettings, ...], tuple[WeightSettings, ...]]]:
    """The count configurations, grouped so that each group reads the corpus once."""
    weights_of: dict[CountSettings, list[WeightSettings]] = {}
    for each in configurations:
        if each.count and each.weight and not each.svd:
            weights_of.setdefault(each.count, []).append(each.weight)
    groups: dict[tuple[object, tuple[WeightSettings, ...]], list[CountSettings]] = {}
    for counting, weights in weights_of.items():
        text = counting.min_count, counting.subsample, counting.seed
        groups.setdefault((text, tuple(weights)), []).append(counting)
    return [(tuple(counts), weights) for (_, weights), counts in groups.items()]


def report_name(job: Job, corpus: Corpus, baselines: Sequence[str]) -> str:
    """The job's title, and a digest of its text, its corpus and every file that it reads.

    `baselines` are digests of what those vectors answered.
    """
    digest = files.fingerprint(
        job.text,
        corpus.fingerprint,
        [
            [part.tolist() if isinstance(part, np.ndarray) else part for part in each]
            for each in job.testsets
        ],
        [contexts.identity for contexts in job.contexts.values()],
        [
            trained_recipe(corpus, each.train).fingerprint
            for each in job.configurations
            if each.train
        ],
        *baselines,
    )
    words = re.findall(r"\w+", job.title[:40].lower())
    return "-".join([*words, digest[:12]])
