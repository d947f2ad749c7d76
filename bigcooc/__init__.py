"""Chinese word representations on Dask, beyond RAM. There is a function for each command."""

from bigcooc.api.align import align
from bigcooc.api.compare import compare
from bigcooc.api.export import export
from bigcooc.api.queries import analogy, contexts, evaluate, info, load, neighbors, pair
from bigcooc.api.segment import segment
from bigcooc.api.stages import count, ingest, svd, sweep, train, weight
from bigcooc.api.terms import terms
from bigcooc.errors import BigcoocError, IncompleteSweepError

__all__ = [
    "BigcoocError",
    "IncompleteSweepError",
    "align",
    "analogy",
    "compare",
    "contexts",
    "count",
    "evaluate",
    "export",
    "info",
    "ingest",
    "load",
    "neighbors",
    "pair",
    "segment",
    "svd",
    "sweep",
    "terms",
    "train",
    "weight",
]
