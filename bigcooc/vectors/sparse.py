"""Queries on sparse vectors, a block of rows at a time."""

from __future__ import annotations  # so that a signature can be shown without SciPy's types

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from bigcooc.console import warn
from bigcooc.corpus.text.lookup import Column, find_words
from bigcooc.errors import BigcoocError
from bigcooc.store import arrays
from bigcooc.store.sparse import MATRIX, Csr, SparseMatrix
from bigcooc.vectors.contexts import NO_COUNTS, Contexts, has_tag
from bigcooc.vectors.formats.common import in_order
from bigcooc.vectors.queries import UnknownWordError, Vectors, block_rows, highest

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CACHE_CELLS = 20_000_000  # a larger matrix is read again for each query
MAX_HEAD_CELLS = 2**22


class SparseRow(NamedTuple):
    columns: np.ndarray  # sorted
    values: np.ndarray

    @property
    def length(self) -> float:
        return float(np.sqrt(np.square(self.values, dtype=np.float64).sum()))


def _by_context(queries: Sequence[SparseRow], column_count: int) -> tuple[np.ndarray, Csr]:
    """The queries at unit length, with a row for each context. Most queries have the commonest
    contexts, so those rows are also returned dense, where the sums vectorise.
    """
    units = Csr(
        np.cumsum([0, *(len(query.columns) for query in queries)]),
        np.concatenate([query.columns for query in queries]),
        np.concatenate(
            [(query.values / (query.length or 1)).astype(np.float32) for query in queries]
        ),
    )
    transposed = units.to_scipy(column_count).T.tocsr()
    crowded = np.count_nonzero(np.diff(transposed.indptr) * 16 > len(queries) + 16)
    head = transposed[: min(crowded, MAX_HEAD_CELLS // len(queries))].toarray()
    return head, Csr(transposed.indptr, transposed.indices, transposed.data)


def _fill_cosines(rows: Csr, head: np.ndarray, by_context: Csr, out: np.ndarray) -> None:
    # Unsigned indices spare a test for wrapping around.
    for row in range(len(out)):
        sums, squares = out[row], 0.0
        for cell in range(rows.indptr[row], rows.indptr[row + 1]):
            column, value = np.uint32(rows.indices[cell]), rows.data[cell]
            squares += np.float64(value) * value
            if column < len(head):
                for query in range(len(sums)):
                    sums[query] += value * head[column, query]
            else:
                first, last = by_context.indptr[column], by_context.indptr[column + 1]
                for at in range(np.uint64(first), np.uint64(last)):
                    sums[np.uint32(by_context.indices[at])] += value * by_context.data[at]
        if squares > 0:
            factor = np.float32(1 / np.sqrt(squares))
            for query in range(len(sums)):
                sums[query] *= factor


@cache
def _cosine_kernel() -> Callable[..., None]:
    from bigcooc.kernels.jit import kernel  # late, as most queries need no Numba

    return kernel(_fill_cosines)


class _Sparse(Vectors[SparseRow]):
    @property
    @abstractmethod
    def context_column(self) -> Column: ...

    @property
    @abstractmethod
    def row_bounds(self) -> list[int]: ...

    @abstractmethod
    def _block(self, index: int) -> Csr: ...

    @abstractmethod
    def _indptr(self, index: int) -> np.ndarray: ...

    def _shown(self, values: np.ndarray) -> np.ndarray:
        return values

    def _by_block(self, ids: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each block with some of these rows: its index, their places in `ids` and in it."""
        blocks = np.searchsorted(self.row_bounds, ids, side="right") - 1
        for index in sorted(set(blocks.tolist())):
            places = np.flatnonzero(blocks == index)
            yield index, places, ids[places] - self.row_bounds[index]

    def rows(self, ids: np.ndarray) -> list[SparseRow]:
        found = {}
        for index, places, offsets in self._by_block(ids):
            indptr, columns, values = self._block(index)
            for place, offset in zip(places, offsets, strict=True):
                cells = slice(indptr[offset], indptr[offset + 1])
                found[place] = SparseRow(columns[cells].copy(), values[cells].copy())
        return [found[place] for place in range(len(ids))]

    def row_sizes(self, ids: np.ndarray) -> np.ndarray:
        sizes = np.empty(len(ids), np.int64)
        for index, places, offsets in self._by_block(ids):
            sizes[places] = np.diff(self._indptr(index))[offsets]
        return sizes

    def as_array(self, row: SparseRow) -> np.ndarray:
        values = self._shown(row.values)
        vector = np.zeros(len(self.context_column), values.dtype)
        vector[row.columns] = values
        return vector

    def as_matrix(self, rows: Sequence[SparseRow | None]) -> csr_array:
        empty = SparseRow(np.zeros(0, np.int32), np.zeros(0, np.float32))
        columns, values = zip(empty, *(row or empty for row in rows), strict=True)
        indptr = np.cumsum(list(map(len, columns)))
        cells = Csr(indptr, np.concatenate(columns), self._shown(np.concatenate(values)))
        return cells.to_scipy(len(self.context_column))

    def cosine(self, a: SparseRow, b: SparseRow) -> float:
        lengths = a.length * b.length
        if not lengths:
            return 0.0
        short, long = (a, b) if len(a.columns) < len(b.columns) else (b, a)
        at = np.searchsorted(long.columns, short.columns).clip(max=len(long.columns) - 1)
        shared = long.columns[at] == short.columns
        products = np.multiply(short.values[shared], long.values[at[shared]], dtype=np.float64)
        return float(products.sum() / lengths)

    def cosine_blocks(self, queries: Sequence[SparseRow]) -> Iterator[np.ndarray]:
        transposed, fill = _by_context(queries, len(self.context_column)), _cosine_kernel()

        def cosines(rows: Csr) -> np.ndarray:
            out = np.zeros((len(rows.indptr) - 1, len(queries)), np.float32)
            fill(rows, *transposed, out)
            return np.ascontiguousarray(out.T)

        # Each waiting batch may hold a whole block, so more threads would cost memory.
        return in_order(cosines, self._batches(block_rows(len(queries))), threads=2)

    def _batches(self, step: int) -> Iterator[Csr]:
        for index in range(len(self.row_bounds) - 1):
            indptr, columns, values = self._block(index)
            values = values.astype(np.float32, copy=False)
            for start in range(0, len(indptr) - 1, step):
                yield Csr(indptr[start : start + step + 1], columns, values)

    def _contexts_of(self, word: str) -> SparseRow:
        _, (row,) = self._look_up(word)
        return row

    def pair(self, word: str, context: str) -> float:
        """One cell: the pair's count or weight."""
        row = self._contexts_of(word)
        (column,) = find_words(self.context_column, [context])
        if column < 0:
            raise UnknownWordError(
                f"{context!r} is not among these {len(self.context_column):,} contexts: it may be "
                "rarer than --min-count, or left out by --contexts"
            )
        return self._shown(row.values[row.columns == column]).sum().item()

    def _pair_counts(self, word: str, row: SparseRow) -> np.ndarray | None:
        """How often the word was seen with each context of its row, if that is known."""
        return None

    @property
    def _context_tags(self) -> Column | None:
        return None

    def top_contexts(
        self, word: str, top: int = 10, *, min_count: float = 0, tag: str | None = None
    ) -> Contexts:
        """A word's strongest contexts, of those seen with it `min_count` times that have `tag`."""
        if not min_count >= 0:
            raise BigcoocError(f"min-count is {min_count}, but should be 0 or more")
        row = self._contexts_of(word)
        counts, tags = self._pair_counts(word, row), self._context_tags
        allowed = np.ones(len(row.columns), bool)
        if tag is not None:
            allowed &= has_tag(tags, tag)[row.columns]
        if counts is not None:
            allowed &= counts >= min_count
        elif min_count:
            raise BigcoocError(f"--min-count needs counts. {NO_COUNTS}")
        cells = np.flatnonzero(allowed)
        best = cells[highest(row.values[cells], top)]
        table = {
            "context": self.context_column.take(row.columns[best]),
            "score": self._shown(row.values[best]),
        }
        if counts is not None:
            table["count"] = counts[best]
        if tags is not None:
            table["tag"] = tags.take(row.columns[best])
        return Contexts(pa.table(table), getattr(self, "kind", None) == "counts")


class SparseVectors(SparseMatrix, _Sparse):
    """A counts or weighted artefact, with queries."""

    @property
    def word_column(self) -> Column:
        return self.vocabulary["word"]

    @property
    def context_column(self) -> Column:
        return self.context_vocabulary["word"]

    @cached_property
    def _cache(self) -> dict[int, Csr]:
        return {}

    def _block(self, index: int) -> Csr:
        block = self._cache.get(index) or self.block(index)
        if self.facts["cells"] <= CACHE_CELLS:
            self._cache[index] = block
        return block

    def _indptr(self, index: int) -> np.ndarray:
        if self.facts["cells"] <= CACHE_CELLS:
            return self._block(index).indptr
        return arrays.read_group(self.files_under(f"{MATRIX}/{index:06}"), "indptr")[0]

    def _shown(self, values: np.ndarray) -> np.ndarray:
        return self.in_real_units(values)

    def _pair_counts(self, word: str, row: SparseRow) -> np.ndarray | None:
        if self.kind == "counts":
            return self.in_real_units(row.values)
        if "count_unit" not in self.facts:
            return None
        ((index, _, (offset,)),) = self._by_block(find_words(self.word_column, [word]))
        first = self._indptr(index)[offset]
        return self.block_counts(index)[first : first + len(row.columns)]

    @property
    def _context_tags(self) -> Column | None:
        contexts = self.context_vocabulary
        return contexts["tag"] if "tag" in contexts.column_names else None

    def warn_if_partial(self) -> None:
        if kept := self.facts.get("selected_rows"):
            warn(
                f"{self.url} keeps {kept:,} of {self.shape[0]:,} rows, and the other words have "
                "zero vectors: count without --rows for true neighbours, analogies and scores"
            )

    def _contexts_of(self, word: str) -> SparseRow:
        (id_,), (row,) = self._look_up(word)
        if self.kind == "counts" and not len(row.columns) and self.sums()[0][id_]:
            raise BigcoocError(f"{self.url} keeps only some rows, and not that of {word!r}")
        return row


class SparseInMemory(_Sparse):
    """Sparse vectors from another tool's file."""

    def __init__(self, words: Column, matrix: Csr, contexts: Column) -> None:
        self._words, self._matrix, self._contexts = words, matrix, contexts

    @property
    def word_column(self) -> Column:
        return self._words

    @property
    def context_column(self) -> Column:
        return self._contexts

    @cached_property
    def contexts(self) -> list[str]:
        return self._contexts.to_pylist()

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._words), len(self._contexts)

    @property
    def row_bounds(self) -> list[int]:
        return [0, len(self._words)]

    def _block(self, index: int) -> Csr:
        return self._matrix

    def _indptr(self, index: int) -> np.ndarray:
        return self._matrix.indptr

    def to_scipy(self) -> csr_array:
        return self._matrix.to_scipy(len(self._contexts))
