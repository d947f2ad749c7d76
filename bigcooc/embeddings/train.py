"""Training one model: a corpus, or for GloVe its counts, in; dense vectors out."""

import time
from dataclasses import asdict, replace
from functools import partial

from bigcooc.cluster import Cluster
from bigcooc.console import say, size_text
from bigcooc.counts.count import count_pairs
from bigcooc.embeddings import models
from bigcooc.embeddings.models import model_named
from bigcooc.embeddings.parallel.division import Schedule, TooLargeError, Workload
from bigcooc.embeddings.parallel.rounds import Training
from bigcooc.embeddings.shuffle import shuffle_all, shuffle_cells, shuffle_text
from bigcooc.embeddings.update import Start, for_update
from bigcooc.embeddings.write import Writer
from bigcooc.errors import BigcoocError
from bigcooc.settings import CountSettings, TrainSettings, warn_of_unused
from bigcooc.store.artefact import Artefact
from bigcooc.store.build import Outcome, Output, Recipe, build
from bigcooc.store.corpus import Corpus
from bigcooc.store.files import fingerprint
from bigcooc.store.parts import SCRATCH, Workspace
from bigcooc.store.sparse import Counts
from bigcooc.store.spill import spill
from bigcooc.subwords.strokes import SubwordExtractor, read_strokes
from bigcooc.vectors.align import digest, stored
from bigcooc.vectors.dense import DenseInMemory, DenseVectors


def trained_recipe(source: Artefact, settings: TrainSettings) -> Recipe:
    settings = models.settled(settings, source)
    strokes = settings.strokes and fingerprint(read_strokes(settings.strokes))  # and not its path
    return Recipe("vectors", asdict(replace(settings, strokes=strokes)), [source])


def trainable_words(corpus: Corpus, settings: TrainSettings) -> int:
    if corpus.facts["documents"] == corpus.tokens:
        raise BigcoocError(
            "every document is a single word, so there is no pair to learn from: "
            "put a sentence or a paragraph on each line, and check --format"
        )
    return corpus.words_seen(settings.min_count)


def workload_of(source: Corpus | Counts, settings: TrainSettings) -> Workload:
    if isinstance(source, Counts):
        return Workload(settings, source.shape[0], source.facts["cells"])
    words = source.words_seen(settings.min_count)
    return Workload(settings, words, source.tokens, len(source.word_counts) - words)


def check_model_fits(workload: Workload, cluster: Cluster) -> Schedule:
    """Returns the schedule by which it does."""
    workers = cluster.workers()
    schedule = workload.plan(workers)
    workload.place(schedule, workers)
    return schedule


def train_model(
    source: Corpus | Counts,
    output: Output,
    settings: TrainSettings,
    cluster: Cluster,
    init: DenseVectors | DenseInMemory | None = None,
) -> str:
    from_counts = model_named(settings.model).from_counts
    if isinstance(source, Corpus):
        trainable_words(source, settings)  # refuses a corpus with nothing to learn
    elif not from_counts or "selected_rows" in source.facts:
        raise BigcoocError(f"{source.url} holds counts, and {settings.model} needs a corpus")
    elif not source.settings["distance_weights"]:
        raise BigcoocError(
            f"{settings.model} needs counts weighted by distance, and {source.url} has plain ones: "
            "count with --distance-weights, or give it the corpus"
        )
    else:
        counted = source.settings
        taken = replace(settings, window=counted["window"], min_count=counted["min_count"])
        warn_of_unused(f"{settings.model}, given counts,", settings, taken)
        settings = taken
    settings = (
        models.settled(settings, source) if init is None else for_update(settings, source, init)
    )

    def stage(workspace: Workspace) -> Outcome:
        extractor = models.extractor_for(settings)
        workload, examples = workload_of(source, settings), source
        if isinstance(source, Corpus):
            check_model_fits(workload, cluster)
        if from_counts and isinstance(source, Corpus):
            counting = CountSettings(
                settings.window, min_count=settings.min_count, distance_weights=True
            )
            folder = Output(f"{workspace.url}/{SCRATCH}/counts")
            examples = Counts(count_pairs(source, folder, counting, cluster))
            workload = replace(workload, examples=examples.facts["cells"])
        old = None if init is None else stored(init, workspace, "init")
        start = None if old is None else Start(old, source, workload.words)
        if start and not settings.strokes:
            extractor = start.extractor_like(extractor)
        with cluster.request_workers(settings.replicas or 1):
            return _shuffle_and_train(examples, workload, extractor, cluster, workspace, start)

    recipe = trained_recipe(source, settings)
    if init is not None:
        inputs = [source, *([init] if isinstance(init, DenseVectors) else [])]
        recipe = replace(recipe, inputs=inputs, digests=[digest(init)])
    return build(output, recipe, stage)


def _shuffle_and_train(
    source: Corpus | Counts,
    workload: Workload,
    extractor: SubwordExtractor,
    cluster: Cluster,
    workspace: Workspace,
    start: Start | None,
) -> Outcome:
    settings, words, examples = workload.settings, workload.words, workload.examples
    if isinstance(source, Corpus):
        split, unit, layout = shuffle_text, "words", source.facts["shards"]
    else:
        split, unit, layout = shuffle_cells, "cells", source.facts["block_cells"]  # type: ignore[assignment]
    if not examples:
        raise BigcoocError("no two words that occur min-count times are near each other: lower it")
    workspace.rely_on(layout)
    planned = workspace.plan(lambda: check_model_fits(workload, cluster))
    schedule = Schedule(*planned)
    try:
        workload.place(schedule, cluster.workers())
    except TooLargeError:
        raise BigcoocError(
            f"this run was begun on more or larger workers, with {schedule.replicas} replicas of "
            f"{size_text(workload.memory_needed(schedule))}: give it those to go on, or remove "
            f"{workspace.url} to start afresh"
        ) from None
    cluster.check_sees(source.url, workspace.url, *[start.old.url] if start else [])
    rare = f", {schedule.partitions} partitions beyond the first {schedule.common:,}"
    say(
        f"{settings.model}: {words:,} words{rare * (schedule.partitions > 1)}, replicas "
        f"{schedule.replicas}, threads {schedule.threads}, about "
        f"{size_text(workload.memory_needed(schedule))} on each worker"
    )
    partitions = [schedule.partition(number, words) for number in range(schedule.partitions)]
    division = partitions, schedule.buckets // schedule.partitions, settings.window
    calls = [
        (workspace, f"examples-{number}", shuffle_all, split, source, indices, *division)
        for number, indices in enumerate(workload.shuffle_tasks(schedule, len(layout)))
    ]
    spills = cluster.map(f"Shuffling {unit}", spill, calls)

    trainer = partial(model_named(settings.model).trainer, source, settings, extractor)
    trainer, fill = (partial(start.trainer, trainer), start.fill) if start else (trainer, None)
    training = Training(cluster, workspace, workload, schedule, trainer, spills, unit, fill)
    writer, started = Writer(source, workspace, settings, words, start), time.perf_counter()
    completion = writer.finish(training.run(writer.from_replica), cluster)
    seconds = {"rounds": time.perf_counter() - started, "learning": training.learning_seconds}
    losses = enumerate(training.losses, 1)
    facts = {
        **completion.facts,
        "examples": examples,
        "schedule": schedule._asdict(),
        "losses": [[done / schedule.merges, loss] for done, loss in losses],
        "seconds": {name: round(value, 3) for name, value in seconds.items()},
    }
    return facts, [completion]
