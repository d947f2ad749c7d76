"""Jobs that are larger than their workers of 2 GB: the memory that they take, and its estimate.

    python -m benchmarks.memory models CORPUS WORK [MODEL ...]
    python -m benchmarks.memory sweep TEXT WORK
    python -m benchmarks.memory wikipedia CORPUS WORK

`models` trains 2M words at 300 dimensions on eight workers. `sweep` runs the default job on two,
and `wikipedia` runs it for one epoch on a dump of 300M words, 800,000 of which reach min-count. The
first and the last are synthetic: the corpus, repeated, with made-up words put in at random. In the
dump, spaces and a dictionary keep those whole.
"""

import resource
import sys
from collections.abc import Iterator
from importlib.resources import files
from itertools import batched, starmap
from os import getpid
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import bigcooc
from benchmarks import measure
from benchmarks.dumps import HEADER
from benchmarks.scale import started_cluster
from bigcooc.store.corpus import Corpus

DEFAULT_JOB = files("bigcooc").joinpath("jobs/default.toml").read_text("utf-8")


def made_up_words(real: Corpus, count: int, random: np.random.Generator) -> list[str]:
    """The start of one real word and the end of another, so that they share subwords as real do."""
    parts, words = real.words[: real.words_seen(10)], dict.fromkeys(real.words)
    while len(words) < len(real.words) + count:
        pairs = random.integers(len(parts), size=(10**5, 2)).tolist()
        words |= dict.fromkeys(parts[a][: 1 + a % 2] + parts[b][-1 - b % 2 :] for a, b in pairs)
    return list(words)[len(real.words) :][:count]


def synthetic_text(
    real: Corpus, tokens: int, words: int, min_count: int
) -> tuple[list[str], Iterator[list[str]]]:
    """The made-up words, and batches of segmented lines with about so many tokens in all, in which
    so many words reach min-count.
    """
    random, shards = np.random.default_rng(0), round(real.shard_count * tokens / real.tokens)
    passes = shards // real.shard_count
    new = made_up_words(real, words - real.words_seen(-(-min_count // passes)), random)
    spellings = pa.array(real.words + new)
    inserted = random.permutation(np.arange(len(real.words), len(spellings)).repeat(min_count))

    def lines(number: int, extra: np.ndarray) -> list[str]:
        ids, bounds, _ = real.shard(number % real.shard_count)
        places = np.sort(random.integers(len(ids), size=len(extra)))
        bounds += np.searchsorted(places, bounds)
        documents = pa.ListArray.from_arrays(bounds, spellings.take(np.insert(ids, places, extra)))
        return pc.binary_join(documents, " ").to_pylist()

    return new, starmap(lines, enumerate(np.array_split(inserted, shards)))


def as_dump(lines: list[str], part: int) -> str:
    pages = (
        f"<page><title>{part}-{number}</title><ns>0</ns>"
        f"<revision><text>{escape('\n\n'.join(article))}</text></revision></page>\n"
        for number, article in enumerate(batched(lines, 10, strict=False))
    )
    return f"{HEADER}{''.join(pages)}</mediawiki>"


def run(name: str, job: str, text: Path, work: Path, workers: int) -> None:
    """On a cluster of its own, so that each worker's peak is this job's."""
    (path := work / f"{name}.toml").write_text(job, "utf-8")
    with started_cluster("2GB", work, workers) as client:
        address, out, before = client.scheduler.address, work / name, client.run(getpid)
        ran = measure.bigcooc("sweep", path, "--corpus", text, "--out", out, "--scheduler", address)
        usage = client.run(resource.getrusage, resource.RUSAGE_SELF).values()
        restarts = len(set(before.values()) - set(client.run(getpid).values()))
        (corpus,) = [*out.glob("artefacts/corpus-*")] or [text]
        plan = bigcooc.sweep(
            path, corpus=corpus, out=work / "none", dry_run=True, scheduler=address
        )
    peak = 1024 * max(each.ru_maxrss for each in usage)
    estimate = max(step.need.memory for step in plan.steps)
    print(
        f"{name}: {ran.seconds:.0f} s, {restarts} restarts; client {ran.peak_bytes / 1e9:.2f} GB; "
        f"worker {peak / 1e9:.2f} GB, estimated at {estimate / 1e9:.2f} ({estimate / peak:.2f}x)"
    )
    for vectors in map(bigcooc.load, out.glob("artefacts/vectors-*")):
        print(" ", vectors.settings.get("model"), vectors.shape, vectors.facts.get("schedule", ""))


def models(source: Path, work: Path, *names: str) -> None:
    real = Corpus(source)
    (text := work / "two-million").mkdir(exist_ok=True)
    for part, lines in enumerate(synthetic_text(real, real.tokens, 2_000_000, 1)[1]):
        (text / f"{part}.txt").write_text("\n".join(lines), "utf-8")
    corpus = Path(bigcooc.ingest(text, work / "corpus"))
    for model in names or ("skipgram", "cw2vec", "blend"):
        job = f'[[train]]\nmodel = "{model}"\ndim = 300\nmin_count = 1\nepochs = 1\nreplicas = 8\n'
        run(model, job, corpus, work, 8)


def sweep(source: Path, work: Path) -> None:
    run("sweep", DEFAULT_JOB, source, work, 2)


def wikipedia(source: Path, work: Path) -> None:
    new, batches = synthetic_text(Corpus(source), 300_000_000, 800_000, 10)
    (work / "words.txt").write_text("\n".join(new), "utf-8")
    (dump := work / "dump").mkdir(exist_ok=True)
    for part, lines in enumerate(batches):
        (dump / f"{part}.xml").write_text(as_dump(lines, part), "utf-8")
    job = DEFAULT_JOB + 'epochs = 1\n[corpus]\ndictionary = "words.txt"\n'
    run("wikipedia", job, dump, work, 2)


if __name__ == "__main__":
    case, source, folder, *rest = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    cases = {"models": models, "sweep": sweep, "wikipedia": wikipedia}
    cases[case](Path(source).resolve(), Path(folder).resolve(), *rest)
