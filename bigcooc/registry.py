"""Every reader, weighting and model, by the name that users give it. A new one needs a line here.

Each is imported when first used, so that `--help` and checking options import nothing heavy.
"""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from bigcooc.corpus.readers.base import Reader
    from bigcooc.counts.weighting import Scheme
    from bigcooc.embeddings.learner import Design

Entry = TypeVar("Entry")


class Registry(Mapping[str, Entry]):
    def __init__(self, package: str, places: dict[str, str]) -> None:
        self._package, self._places = package, places
        self._imported: dict[str, Entry] = {}

    def __getitem__(self, name: str) -> Entry:
        if name not in self._imported:
            self._imported[name] = resolve_name(f"{self._package}.{self._places[name]}")
        return self._imported[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


TEXT = "text"  # raw, segmented or tagged
BLEND = "blend"  # of several of the models

READERS: Registry[type["Reader"]] = Registry(
    "bigcooc.corpus.readers",
    {
        TEXT: "base:Reader",
        "jsonl": "jsonl:JsonLinesReader",
        "parquet": "parquet:ParquetReader",
        "wiki": "wiki:WikiReader",
        "doc": "doc:DocReader",
    },
)
WEIGHTINGS: Registry["Scheme"] = Registry(
    "bigcooc.counts",
    {
        "pmi": "associations:PMI",
        "ppmi": "associations:PPMI",
        "spmi": "associations:SPMI",
        "sppmi": "associations:SPPMI",
        "t-score": "associations:T_SCORE",
        "llr": "associations:LLR",
    },
)
MODELS: Registry["Design"] = Registry(
    "bigcooc.embeddings",
    {
        "cw2vec": "predictive:CW2VEC",
        "cw2vec-paper": "predictive:CW2VEC_PAPER",
        "skipgram": "predictive:SKIPGRAM",
        "cbow": "predictive:CBOW",
        "cwe": "predictive:CWE",
        "glove": "glove:GLOVE",
    },
)
