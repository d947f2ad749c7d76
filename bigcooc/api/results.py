"""What the public functions return. Editors see the classes, which `--help` must not import."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bigcooc.evaluation.dense import DenseVectors
    from bigcooc.evaluation.queries import Ranking
    from bigcooc.evaluation.scores import Score
    from bigcooc.evaluation.sparse import SparseVectors
    from bigcooc.store.corpus import Corpus
else:
    Corpus = DenseVectors = Ranking = Score = SparseVectors = Any

__all__ = ["Corpus", "DenseVectors", "Ranking", "Score", "SparseVectors"]
