"""Running a job: ingest, score the count grid cheaply, build what must be built, report."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow.compute as pc

from bigcooc.cluster import Cluster
from bigcooc.console import progress, say, warn
from bigcooc.corpus.ingest import ingest_corpus
from bigcooc.counts.count import count_pairs
from bigcooc.counts.grid import Cosines, Grid, score_grid
from bigcooc.counts.svd import factorise
from bigcooc.counts.weight import weight_counts
from bigcooc.embeddings.stage import make_vectors
from bigcooc.evaluation.scores import analogy_answers, pair_cosines
from bigcooc.evaluation.testsets import AnalogySet, SimilaritySet
from bigcooc.evaluation.vectors import open_vectors
from bigcooc.jobs import planner
from bigcooc.jobs.commands import rebuild_commands
from bigcooc.jobs.schema import Configuration, Job
from bigcooc.report.grid import is_recommended
from bigcooc.report.ranking import best_first, selection_scores
from bigcooc.report.study import Analogies, Built, Similarities, Stage, Study
from bigcooc.report.summary import Summary
from bigcooc.report.write import write_report
from bigcooc.settings import IngestSettings
from bigcooc.store import build, files
from bigcooc.store.artefact import SWEEP_MARKER, Artefact, is_artefact, is_sweep
from bigcooc.store.build import Output
from bigcooc.store.corpus import Corpus
from bigcooc.store.files import Location
from bigcooc.store.lease import lease
from bigcooc.store.sparse import Counts, Weighted

LEASE, ARTEFACTS = "sweep.lease", "artefacts"
NEIGHBORS = 8


@dataclass(frozen=True)
class Sweep:
    """What a sweep returns."""

    folder: str
    summary: Summary
    study: Study

    @property
    def results(self) -> Any:
        """results.parquet, as an Arrow table."""
        return self.summary.results

    @property
    def best(self) -> Any:
        """The winner's vectors."""
        return open_vectors(self.study.built[self.summary.winner].url)

    @property
    def report(self) -> str:
        return f"{self.folder}/report.html"

    def __repr__(self) -> str:
        return f"{self.summary.text()}\n\nReport: {self.report}"

    def brief(self) -> dict[str, Any]:
        """For `--json`: where things are, and the winner's rows of the results."""
        winner = self.summary.winner
        return {
            "report": self.report,
            "results": f"{self.folder}/results.parquet",
            "vectors": self.study.built[winner].url,
            "winner": self.results.filter(pc.field("configuration") == winner).to_pylist(),
            "notes": self.study.notes,
        }


def ingested(job: Job) -> Corpus | None:
    """The job's corpus, if it was given as an artefact."""
    paths = job.inputs if isinstance(job.inputs, list | tuple) else []
    path = paths[0] if len(paths) == 1 else None
    if not (isinstance(path, str | os.PathLike) and is_artefact(os.fspath(path))):
        return None
    if job.reading != IngestSettings():
        warn(f"{os.fspath(path)} is ingested already, so the options for reading text are not used")
    return Corpus(path)


def check_folder(folder: str) -> None:
    names = {name for name in files.names_in(folder) if not name.startswith(LEASE)}
    build.check_folder(folder, names, is_sweep)


@contextmanager
def _claimed(folder: str) -> Iterator[None]:
    check_folder(folder)
    with lease(f"{folder}/{LEASE}", folder):
        files.write_record(f"{folder}/{SWEEP_MARKER}", {"kind": "sweep"})
        try:
            yield
        finally:
            if files.names_in(folder) == {SWEEP_MARKER, LEASE}:  # refused before anything was made
                files.remove(f"{folder}/{SWEEP_MARKER}")


def run_job(job: Job, out: Location, overwrite: bool, cluster: Cluster) -> Sweep:
    folder = files.absolute(out)
    with _claimed(folder):
        study = _Run(job, Output(f"{folder}/{ARTEFACTS}", overwrite, filed=True), cluster).study()
        say("Writing the report")
        return Sweep(folder, write_report(study, folder), study)


@dataclass
class _Run:
    job: Job
    output: Output
    cluster: Cluster
    stages: dict[str, Stage] = field(default_factory=dict)  # by the artefact's URL
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat())

    def study(self) -> Study:
        job = self.job
        corpus = ingested(job) or ingest_corpus(job.inputs, self.output, job.reading, self.cluster)
        self._note("Ingest", corpus.url)
        configurations, notes = planner.supported(job, corpus)
        for note in notes:
            say(note)

        pairs = planner.similarity_pairs(job)
        cosines = grid_cosines(job, configurations, self._score_grids(corpus, configurations))
        dense = [i for i, each in enumerate(configurations) if each.model != "count"]
        urls = {index: self._build(corpus, configurations[index]) for index in dense}
        every_pair = SimilaritySet("", list(pairs), np.zeros(len(pairs)))
        for index, url in urls.items():
            cosines[index] = pair_cosines(open_vectors(url), every_pair)
        similarities = by_testset(job, cosines)
        for index in worth_building(configurations, similarities):
            urls[index] = self._build(corpus, configurations[index])

        built, analogies = self._examine(corpus, configurations, urls)
        return Study(
            title=job.title,
            configurations=[each.as_dict() for each in configurations],
            similarities=similarities,
            analogies=analogies,
            built=built,
            stages=list(self.stages.values()),
            corpus=corpus.manifest,
            job=job.text,
            notes=notes,
        )

    def _note(self, name: str, url: str) -> str:
        manifest = Artefact(url).manifest
        self.stages.setdefault(
            url, Stage(name, manifest["seconds"], manifest["created"] < self.started)
        )
        return url

    def _score_grids(
        self, corpus: Corpus, configurations: list[Configuration]
    ) -> Iterator[tuple[Grid, Cosines]]:
        grids = planner.grids(self.job, configurations, corpus)
        for number, grid in enumerate(grids, 1):
            label = f"grid {number} of {len(grids)}"
            scored = score_grid(grid, self.output, self.cluster, label)
            self._note(f"Score count {label}", scored.url)
            yield grid, scored

    def _build(self, corpus: Corpus, configuration: Configuration) -> str:
        (counting, weights, svd, train), output, cluster = configuration, self.output, self.cluster
        if train:
            return self._note(f"Train {train.model}", make_vectors(corpus, output, train, cluster))
        assert counting and weights
        url = self._note("Count in full", count_pairs(corpus, output, counting, cluster))
        url = self._note("Weight", weight_counts(Counts(url), output, weights, cluster))
        return self._note("SVD", factorise(Weighted(url), output, svd, cluster)) if svd else url

    def _examine(
        self, corpus: Corpus, configurations: list[Configuration], urls: dict[int, str]
    ) -> tuple[dict[int, Built], dict[str, Analogies]]:
        sets = [each for each in self.job.testsets if isinstance(each, AnalogySet)]
        analogies = {each.name: Analogies(each.questions, each.sections, {}) for each in sets}
        built = {}
        with progress("Evaluating", len(urls)) as advance:
            for index, url in sorted(urls.items()):
                vectors = open_vectors(url)
                for testset in sets:
                    analogies[testset.name].answers[index] = analogy_answers(vectors, testset)
                words = (word for word in self.job.sample_words if word in vectors)
                built[index] = Built(
                    url,
                    rebuild_commands(configurations[index], corpus.url),
                    {word: vectors.neighbors(word, NEIGHBORS) for word in words},
                    [tuple(each) for each in Artefact(url).facts.get("losses", [])],
                )
                advance()
        return built, analogies


def grid_cosines(
    job: Job, configurations: list[Configuration], scored: Iterable[tuple[Grid, Cosines]]
) -> np.ndarray:
    """A row for each configuration and a column for each test pair. Dense models' are NaN."""
    row_of = {configuration: row for row, configuration in enumerate(configurations)}
    cosines = np.full((len(row_of), len(planner.similarity_pairs(job))), np.nan, np.float32)
    for grid, stored in scored:
        for index, counting in enumerate(grid.counts):
            rows = [row_of[Configuration(counting, weights)] for weights in grid.weights]
            cosines[rows] = stored.of(index)
    return cosines


def by_testset(job: Job, cosines: np.ndarray) -> dict[str, Similarities]:
    column = {pair: place for place, pair in enumerate(planner.similarity_pairs(job))}
    return {
        each.name: Similarities(each.pairs, each.gold, cosines[:, [column[p] for p in each.pairs]])
        for each in job.testsets
        if isinstance(each, SimilaritySet)
    }


def worth_building(
    configurations: list[Configuration], similarities: dict[str, Similarities]
) -> list[int]:
    """The best count configuration, and the one that the first paper recommends."""
    counted = [i for i, each in enumerate(configurations) if each.model == "count"]
    if not counted:
        return []
    best = best_first(selection_scores(similarities)[counted])[:1].tolist() or [0]
    recommended = [index for index in counted if is_recommended(configurations[index].as_dict())]
    return sorted({*(counted[place] for place in best), *recommended[:1]})
