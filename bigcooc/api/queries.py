"""Opening, describing, querying and scoring an artefact, which all run on the client."""

from typing import TYPE_CHECKING, Any

from bigcooc.api.options import Flag, OnePath, OptionalPath, OptionalPaths, Overwrite
from bigcooc.errors import BigcoocError
from bigcooc.settings import Method

if TYPE_CHECKING:  # editors see the classes, which `--help` must not import
    from bigcooc.evaluation.scores import Score
    from bigcooc.vectors.queries import Ranking
else:
    Ranking = Score = Any


def load(path: OnePath) -> Any:
    """Open any artefact, lazily, or read another tool's file of vectors."""
    from bigcooc.store import files
    from bigcooc.store.artefact import Artefact
    from bigcooc.store.corpus import Corpus

    kind = None if files.is_file(path) else Artefact(path).kind
    if kind == "cosines":
        return Artefact(path)
    return Corpus(path) if kind == "corpus" else _vectors(path)


def _vectors(source: OnePath) -> Any:
    from bigcooc.vectors.load import open_vectors

    return open_vectors(source)


def _sparse(source: OnePath) -> Any:
    vectors = _vectors(source)
    if not hasattr(vectors, "top_contexts"):
        raise BigcoocError("dense vectors have no contexts: name what `count` or `weight` made")
    return vectors


def evaluate(
    vectors: OnePath,
    testset: OptionalPaths = None,
    *,
    unseen: Flag = False,
    groups: OptionalPaths = None,
    texts: OptionalPaths = None,
    corpus: OptionalPath = None,
) -> list[Score]:
    """Score vectors on word similarity, analogy, synonyms and your own tests.

    Args:
        vectors: An artefact, or another tool's file.
        testset: Files of rated pairs or analogies, or the shipped wordsim-240, wordsim-296,
            wordsim-297, analogy and synonyms (default).
        unseen: Compose vectors for OOV words from their strokes or characters.
        groups: Also these files of words that belong together: a thesaurus, or term lists.
        texts: Also these files of labelled texts.
        corpus: An ingested corpus, from which the test corpus-pairs is drawn.
    """
    from bigcooc.evaluation import scores

    return scores.evaluate(vectors, testset, unseen, groups, texts, corpus)


def neighbors(vectors: OnePath, word: str, *, top: int = 10) -> Ranking:
    """List the words nearest to a word, with their cosines."""
    return _vectors(vectors).neighbors(word, top)


def analogy(
    vectors: OnePath,
    a: str,
    b: str,
    c: str,
    *,
    top: int = 10,
    method: Method = "3cosadd",
) -> Ranking:
    """Answer "A is to B as C is to what?"."""
    return _vectors(vectors).analogy(a, b, c, top, method)


def pair(matrix: OnePath, word: str, context: str) -> float:
    """Look up one pair's count or weight."""
    return _sparse(matrix).pair(word, context)


def contexts(
    matrix: OnePath,
    word: str,
    *,
    top: int = 10,
    min_count: float = 0,
    tag: str | None = None,
    out: OptionalPath = None,
    overwrite: Overwrite = False,
) -> Ranking:
    """List a word's strongest contexts, with their scores and counts.

    Args:
        min_count: Only contexts seen with the word at least this often.
        tag: Only contexts of these parts of speech, such as `v`, `n,ns` or `n*`.
        out: Also write them to this CSV file.
    """
    from bigcooc.console import say
    from bigcooc.store.artefact import Artefact
    from bigcooc.vectors.contexts import NO_COUNTS

    vectors = _sparse(matrix)
    found = vectors.top_contexts(word, top, min_count=min_count, tag=tag)
    if "count" not in found.table.column_names:
        say(NO_COUNTS)
    if out is not None:
        found.write_csv(out, overwrite, vectors if isinstance(vectors, Artefact) else None)
    return found


def info(artefact: OnePath, *, verify: Flag = False) -> dict[str, Any]:
    """Describe an artefact, or list the models in a sweep's folder.

    Args:
        verify: Also read every file, and check it against its checksum.
    """
    from bigcooc.api.info import describe, describe_sweep
    from bigcooc.store import files
    from bigcooc.store.artefact import Artefact, is_sweep

    if not files.is_file(artefact) and is_sweep(files.absolute(artefact)):
        return describe_sweep(files.absolute(artefact), verify)
    opened = Artefact(artefact)
    if verify:
        opened.verify()
    return describe(opened) | ({"checksums": "all match"} if verify else {})
