"""Trained models against their peers, and replicas against one machine.

    python -m benchmarks.training speed SEGMENTED.txt WORK [MODEL ...]
    python -m benchmarks.training text SEGMENTED.txt WORK [MODEL ...]
    python -m benchmarks.training averaging SEGMENTED.txt WORK [MODEL:REPLICAS[:RULE] ...]
    python -m benchmarks.training limit SEGMENTED.txt WORK [MODEL ...]

A peer's vectors are kept in WORK, and are made only if they are not there.
"""

import statistics
import sys
import timeit
from collections.abc import Iterable
from pathlib import Path

import numba
import numpy as np

import bigcooc
from benchmarks import measure
from bigcooc.embeddings.models import extractor_for, model_named
from bigcooc.embeddings.partitions import Partition
from bigcooc.embeddings.sgd.batches import SHARED
from bigcooc.kernels.rows import TILE_ROWS, multiply_tile, new_table
from bigcooc.kernels.simd import LANES
from bigcooc.settings import TrainSettings

USUAL_SETS = ["wordsim-240", "wordsim-297", "analogy"]
# The peer, the target, and the epochs to time if not those that are scored.
PEERS = {
    "skipgram": ("gensim-skipgram", 10, None),
    "cbow": ("gensim-cbow", 4, None),
    "cwe": ("cwe", 4, 1),
    "cw2vec": ("cw2vec", 12, 1),
    "glove": ("glove", 3, 2),
}
# From text: the peer, the target, and the suffix of the format that the peer writes.
FASTEST_PEERS = {
    "skipgram": ("pword2vec", 4, ".vec"),
    "cbow": ("gensim-cbow", 6, ".bin"),
    "cw2vec": ("gensim-skipgram", 8, ".bin"),
}


def seeds_for(model: str) -> range:
    return range(3 if model in ("skipgram", "cw2vec") else 1)


def peers_epochs(model: str) -> int:
    """Their default, where ours follows the corpus's size."""
    return 15 if model == "glove" else 5


def train(corpus: Path, out: Path, model: str, *options: object) -> measure.Run:
    return measure.bigcooc("train", corpus, "--out", out, "--model", model, "--overwrite", *options)


def peer_vectors(name: str, text: Path, work: Path) -> Path:
    if not (work / f"{name}.vec").exists():
        measure.peer(name, text, work, peers_epochs(name))
    return work / f"{name}.vec"


def show_scores(label: str, paths: Iterable[Path]) -> None:
    testsets = [*USUAL_SETS, "synonyms"]
    found = [
        [each.score for each in bigcooc.evaluate(path, testsets) if each.section == "all"]
        for path in paths
    ]
    first, second, added, multiplied, synonyms, *_ = np.mean(found, axis=0)
    print(
        f"{label} ({len(found)} runs): wordsim {first:.1f} and {second:.1f}, mean "
        f"{(first + second) / 2:.1f}; 3CosAdd {added:.1f}, 3CosMul {multiplied:.1f}; "
        f"synonyms {synonyms:.1f}"
    )


def speed(text: Path, work: Path, models: list[str]) -> None:
    source = Path(bigcooc.ingest(text, work / "corpus"))
    counts = Path(bigcooc.count(source, work / "counts", distance_weights=True))
    (work / "timed").mkdir(exist_ok=True)
    for model in models or PEERS:
        (name, target, epochs), examples = PEERS[model], counts if model == "glove" else source
        outs = [work / f"{model}-{seed}" for seed in seeds_for(model)]
        scored = "--epochs", peers_epochs(model)
        runs = [train(examples, out, model, *scored, "--seed", n) for n, out in enumerate(outs)]
        seconds = [run.seconds for run in runs]
        print(f"{model}: {statistics.median(seconds):.1f} s, {runs[0].peak_bytes / 1e6:.0f} MB")
        options = ("--epochs", epochs) if epochs else scored
        seconds = [] if epochs else seconds
        while len(seconds) < 3:
            seconds.append(train(examples, work / "timed" / model, model, *options).seconds)
        theirs = measure.peer(name, text, work / "timed" if epochs else work, epochs or 5)
        # GloVe's program says how long it trained, less its counting and shuffling.
        their_seconds = float(theirs.output.split()[-1]) if model == "glove" else theirs.seconds
        job = f"{model}, {epochs or 5} epochs"
        measure.show(job, statistics.median(seconds), their_seconds, target)
        show_scores(model, outs)
        show_scores(f"its peer, {name}", [peer_vectors(name, text, work)])


def from_text(text: Path, work: Path, models: list[str]) -> None:
    """From the same text file to a file of vectors, against the fastest program."""
    work.mkdir(parents=True, exist_ok=True)
    for model in models or FASTEST_PEERS:
        name, target, suffix = FASTEST_PEERS[model]
        out = work / f"{model}{suffix}"
        ours = measure.median(lambda m=model, out=out: train(text, out, m, "--epochs", 5).seconds)
        theirs = measure.median(lambda name=name: measure.peer(name, text, work).seconds)
        measure.show(f"{model}, from text", ours, theirs, target)
        print(bigcooc.compare(out, work / f"{name}.vec", testset=USUAL_SETS), flush=True)


def averaging(text: Path, work: Path, cases: list[str]) -> None:
    corpus = bigcooc.ingest(text, work / "corpus")
    for case in cases or [f"{m}:{n}" for m in (*PEERS, "cw2vec-paper") for n in (1, 8, 32)]:
        model, replicas, rule = (*case.split(":"), "curvature")[:3]
        seeds = range(3) if rule == "curvature" else [0]
        options = {"model": model, "replicas": int(replicas), "threads": 1, "merge_rule": rule}
        outs = [work / f"{model}-{replicas}-{rule}-{seed}" for seed in seeds]
        for seed, out in enumerate(outs):
            bigcooc.train(corpus, out, seed=seed, epochs=peers_epochs(model), **options)
        show_scores(case, outs)


@numba.njit
def _multiply_in_the_cache(
    out: np.ndarray, left: np.ndarray, right: np.ndarray, times: int
) -> None:
    for _ in range(times):
        multiply_tile(out, 0, 0, left, (128, 1), right, (128, LANES))


def limit(text: Path, work: Path, models: list[str]) -> None:
    """Learning against the time that its multiplications alone would take at the cores' peak."""
    tables = new_table(TILE_ROWS, LANES), new_table(TILE_ROWS, 128), new_table(128, LANES)
    seconds = min(timeit.repeat(lambda: _multiply_in_the_cache(*tables, 10**6), number=1, repeat=5))
    peak = TILE_ROWS * 128 * LANES * 10**6 / seconds
    print(f"one core's peak: {peak / 1e9:.0f} billion multiply-adds a second")
    corpus = bigcooc.ingest(text, work / "corpus")
    for model in models or ["skipgram", "cw2vec"]:
        vectors = bigcooc.train(corpus, work / "limit", model=model, epochs=5, overwrite=True)
        settings = TrainSettings(**vectors.settings)
        whole = Partition.whole(len(vectors))
        trainer = model_named(model).trainer(corpus, settings, extractor_for(settings), whole)
        centres = trainer.usage.all_centres
        # A score and two steps, for each negative sample and for each word of an average window.
        products = 3 * (SHARED + settings.window + 1) * settings.dim * centres
        least = products / peak / vectors.facts["schedule"]["threads"]
        taken = vectors.facts["seconds"]["learning"]
        print(f"{model}: learning {taken:.1f} s, multiplying {least:.1f} s, {taken / least:.1f}x")


if __name__ == "__main__":
    job, source, folder, *rest = sys.argv[1:]
    jobs = {
        "speed": speed,
        "text": from_text,
        "averaging": averaging,
        "limit": limit,
    }
    jobs[job](Path(source), Path(folder), rest)
