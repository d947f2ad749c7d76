"""The functions that run on a cluster. Each returns the artefact that it built, or found."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

from bigcooc.api.options import (
    Flag,
    MemoryLimit,
    OnePath,
    OptionalPath,
    OptionalPaths,
    Out,
    Overwrite,
    Paths,
    Scheduler,
    Source,
    Workers,
)
from bigcooc.api.queries import load
from bigcooc.settings import (
    CountSettings,
    FormatName,
    IngestSettings,
    MergeRule,
    ModelName,
    Side,
    StyleOption,
    SvdSettings,
    TrainSettings,
    WeightingName,
    WeightSettings,
    WindowType,
    checked,
    warn_of_unused,
)

if TYPE_CHECKING:  # editors see the classes, which `--help` must not import
    from bigcooc.store.corpus import Corpus
    from bigcooc.vectors.dense import DenseVectors
    from bigcooc.vectors.sparse import SparseVectors
else:
    Corpus = DenseVectors = SparseVectors = Any


def _settings[Settings](kind: type[Settings], arguments: dict[str, Any]) -> Settings:
    """Check those of a function's arguments that are the settings of its stage."""
    return checked(kind, **{f.name: arguments[f.name] for f in fields(kind)})  # type: ignore[arg-type]


def ingest(
    inputs: Paths,
    out: Out,
    *,
    format: FormatName = IngestSettings.format,
    style: StyleOption = IngestSettings.style,
    encoding: str | None = None,
    dictionary: OptionalPath = None,
    stopwords: OptionalPath = None,
    simplify: bool = IngestSettings.simplify,
    normalize: bool = IngestSettings.normalize,
    keep_punctuation: Flag = IngestSettings.keep_punctuation,
    text_field: str = IngestSettings.text_field,
    clean: bool = IngestSettings.clean,
    max_repeats: int = IngestSettings.max_repeats,
    check: bool = IngestSettings.check,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    memory_limit: MemoryLimit = None,
) -> Corpus:
    """Turn text or a Wikipedia dump into a corpus of word ids.

    Args:
        inputs: Files, folders, globs or URLs, and corpora to extend. From Python, also an
            iterable of lists of words.
        format: What holds the text. `auto` decides for each file, and says what it chose.
            `raw`, `segmented` and `tagged` stand for that --style.
        style: Whether the text is raw, cut into words, or cut and tagged.
        encoding: Such as gb18030. Default: UTF-8, UTF-16, GB18030 or Big5, as detected.
        dictionary: Your own words and phrases for segmenting, one on each line.
        stopwords: Words to leave out, one on each line.
        simplify: Convert raw text to simplified script.
        normalize: Apply Unicode NFKC.
        keep_punctuation: Keep tokens that have no letter or digit.
        text_field: The field or column that holds the text, such as `data.content`.
            Commas separate several. A CSV's column may be given by its number.
        clean: Take markup, links and invisible characters out of raw text.
        max_repeats: Keep a long line of raw text so many times, and a short one 100 times as
            often; 0 keeps every one.
        check: Refuse text that comes out as markup, garbage or whole clauses.
    """
    settings = _settings(IngestSettings, locals())
    from bigcooc.cluster import Cluster
    from bigcooc.corpus.ingest import ingest_corpus
    from bigcooc.store.build import Output

    with Cluster(scheduler, workers, memory_limit) as cluster:
        return ingest_corpus(inputs, Output(out, overwrite), settings, cluster)


def count(
    corpus: Source,
    out: Out,
    *,
    window: int = CountSettings.window,
    window_type: WindowType = CountSettings.window_type,
    min_count: int = CountSettings.min_count,
    subsample: float | None = None,
    distance_weights: Flag = CountSettings.distance_weights,
    seed: int = CountSettings.seed,
    rows: OptionalPath = None,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    memory_limit: MemoryLimit = None,
) -> SparseVectors:
    """Count how often words stand near each other.

    Args:
        corpus: What `ingest` made, or text that it can read with its defaults.
        window: Words on either side, at most 100.
        window_type: `random` draws each target's window from 1 to --window.
        min_count: A rarer word keeps its place in the text, but forms no pair.
        subsample: Thin out words above this relative frequency, such as 1e-4. Default: none.
        distance_weights: Count a neighbour at distance d as 1/d, as GloVe does.
        seed: For random windows and subsampling.
        rows: Count only the rows of the words in this file. From Python, also a list of words.
    """
    settings = _settings(CountSettings, locals() | {"subsample": subsample or 0})
    from bigcooc.api.work import Input, into_folder
    from bigcooc.cluster import Cluster
    from bigcooc.counts.count import count_pairs
    from bigcooc.store.build import Output
    from bigcooc.store.corpus import Corpus

    def stage(source: OnePath, output: Output) -> str:
        return count_pairs(Corpus(source), output, settings, cluster, rows)

    with Cluster(scheduler, workers, memory_limit) as cluster:
        return load(into_folder(Input(corpus), Output(out, overwrite), stage, cluster))


def weight(
    counts: OnePath,
    out: Out,
    *,
    weighting: WeightingName = WeightSettings.weighting,
    neg: float = WeightSettings.neg,
    smoothing: float = WeightSettings.smoothing,
    contexts: str = WeightSettings.contexts,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    memory_limit: MemoryLimit = None,
) -> SparseVectors:
    """Turn counts into sparse word vectors.

    Args:
        counts: What `count` made.
        weighting: `ppmi` and `sppmi` clip at 0; `llr` is the log-likelihood ratio.
        neg: `spmi` and `sppmi` subtract its logarithm.
        smoothing: The power that context counts are raised to, such as 0.75.
        contexts: The columns to keep: all, top:K, min-count:N, range:LOW-HIGH, content:K or
            stop:FILE.
    """
    settings = _settings(WeightSettings, locals())
    from bigcooc.cluster import Cluster
    from bigcooc.counts.weight import weight_counts
    from bigcooc.counts.weighting import canonical
    from bigcooc.store.build import Output
    from bigcooc.store.sparse import Counts

    warn_of_unused(weighting, settings, canonical(settings))
    with Cluster(scheduler, workers, memory_limit) as cluster:
        return load(
            cluster.resuming(
                weight_counts, Counts(counts), Output(out, overwrite), settings, cluster
            )
        )


def svd(
    weighted: OnePath,
    out: Out,
    *,
    dim: int = SvdSettings.dim,
    eigenvalue_weight: float = SvdSettings.eigenvalue_weight,
    seed: int = SvdSettings.seed,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    memory_limit: MemoryLimit = None,
) -> DenseVectors:
    """Reduce sparse vectors to dense ones by truncated SVD.

    Args:
        weighted: What `weight` made.
        dim: Dimensions to keep.
        eigenvalue_weight: The vectors are U times the singular values to this power, 0 to 1.
        seed: For the first basis.
    """
    settings = _settings(SvdSettings, locals())
    from bigcooc.cluster import Cluster
    from bigcooc.counts.svd import factorise
    from bigcooc.store.build import Output
    from bigcooc.store.sparse import Weighted

    with Cluster(scheduler, workers, memory_limit) as cluster:
        return load(
            cluster.resuming(
                factorise, Weighted(weighted), Output(out, overwrite), settings, cluster
            )
        )


def train(
    corpus: Source,
    out: OnePath,
    *,
    model: ModelName | None = None,
    init: OptionalPath = None,
    dim: int | None = None,
    window: int = TrainSettings.window,
    negatives: int = TrainSettings.negatives,
    min_count: int = TrainSettings.min_count,
    subsample: float = TrainSettings.subsample,
    epochs: int | None = None,
    rate: float | None = None,
    min_n: int | None = None,
    max_n: int | None = None,
    strokes: OptionalPath = None,
    vectors: Side | None = None,
    seed: int = TrainSettings.seed,
    replicas: int | None = None,
    threads: int | None = None,
    merges: int | None = None,
    merge_rule: MergeRule = TrainSettings.merge_rule,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    memory_limit: MemoryLimit = None,
) -> DenseVectors | Any:
    """Train dense word vectors. Run it again to go on from the last checkpoint.

    Args:
        corpus: What `ingest` made, or text that it can read with its defaults. GloVe also takes
            what `count` made.
        out: A new or empty folder, or an fsspec URL. A name such as vectors.vec, with a suffix
            that `export` writes, gives only that file, and Python then gets its path.
        model: Default: cw2vec. `cw2vec-paper` follows the paper's equations; `blend` combines
            several.
        init: Vectors to go on training: ours, or another tool's file.
            Their settings become the defaults.
        dim: Dimensions. Default: 100.
        window: The most words on either side.
        negatives: Negative samples for each prediction.
        min_count: Rarer words are removed.
        subsample: Thin out words above this relative frequency; 0 keeps all.
        epochs: Default: from 15 for a small corpus to 3 for a very large one; 15 for GloVe.
        rate: The first learning rate. Default: the model's own.
        min_n: The shortest n-gram. Default: 3 strokes, or for `fasttext` 1 character.
        max_n: The longest, at most 16. Default: 12 strokes, or 4 characters.
        strokes: Your own stroke table, with lines such as `木 1234`.
        vectors: Which to query and export. Default: the model's own choice.
        seed: With --threads 1, the same seed and replicas give the same vectors.
        replicas: Copies of the model that train apart and are merged. Default: as many as pay.
        threads: For each replica. Default: all of a worker's.
        merges: In each epoch. Default: more with more replicas.
        merge_rule: `curvature` stays near one machine's quality; `mean` is the plain average.
    """
    given, old = dict(locals()), None
    if init is not None:
        from bigcooc.embeddings.update import inherited
        from bigcooc.vectors.align import open_dense

        given = inherited(old := open_dense(init), given)
    unset = {name: getattr(TrainSettings, name) for name in ("model", "dim") if given[name] is None}
    settings = _settings(TrainSettings, given | unset)
    from bigcooc.api.work import Input, into_file, into_folder
    from bigcooc.cluster import Cluster
    from bigcooc.embeddings.models import canonical
    from bigcooc.embeddings.stage import make_vectors
    from bigcooc.store.build import Output
    from bigcooc.vectors.export import names_a_file

    def stage(source: OnePath, output: Output) -> str:
        return make_vectors(source, output, settings, cluster, old)

    warn_of_unused(settings.model, settings, canonical(settings))
    with Cluster(scheduler, workers, memory_limit) as cluster:
        if names_a_file(out):
            return into_file(Input(corpus), Output(out, overwrite), stage, cluster)
        return load(into_folder(Input(corpus), Output(out, overwrite), stage, cluster))


def sweep(
    job: OptionalPath = None,
    *,
    corpus: OptionalPaths = None,
    out: OnePath = "bigcooc-out",
    format: FormatName | None = None,
    style: StyleOption | None = None,
    encoding: str | None = None,
    dictionary: OptionalPath = None,
    stopwords: OptionalPath = None,
    text_field: str | None = None,
    dry_run: Flag = False,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    memory_limit: MemoryLimit = None,
) -> Any:
    """Score a grid of models on one corpus, and write a report.

    Args:
        job: A TOML job file. Default: both papers' experiments.
        corpus: What `ingest` takes or made. Default: the job's, or else People's Daily for
            January 1998.
        out: The folder for results and artefacts. A second run reuses what is finished there.
        format: As for `ingest`.
        style: As for `ingest`.
        encoding: As for `ingest`.
        dictionary: As for `ingest`.
        stopwords: As for `ingest`.
        text_field: As for `ingest`.
        dry_run: Print the stages, what is done, and the memory and disk that the rest needs.
    """
    given = {name: value for name, value in locals().items() if value is not None}
    reading = {f.name: given[f.name] for f in fields(IngestSettings) if f.name in given}
    from bigcooc.cluster import Cluster
    from bigcooc.jobs.jobfile import read_job
    from bigcooc.jobs.runner import run_job

    planned = read_job(job, corpus, reading)
    with Cluster(scheduler, workers, memory_limit) as cluster:
        if dry_run:
            from bigcooc.jobs.dry_run import estimate_job

            return estimate_job(planned, out, cluster)
        return run_job(planned, out, overwrite, cluster)
