"""A sparse matrix as row blocks, each a Zarr group in anndata's `csr_matrix` encoding."""

from __future__ import annotations  # so that a signature can be shown without SciPy's types

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from bigcooc.store import arrays
from bigcooc.store.artefact import Artefact, read_table
from bigcooc.store.copies import copied
from bigcooc.store.parts import Completion, Part, Workspace

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CONTEXTS = "contexts.parquet"
MATRIX = "matrix.zarr"
DIMENSIONS = "word_id", "context_id"


class Csr(NamedTuple):
    """Compressed rows with sorted columns. Dask can size a tuple, and Numba can take one."""

    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32
    data: np.ndarray

    def to_scipy(self, columns: int) -> csr_array:
        from scipy.sparse import csr_array

        indptr = self.indptr.astype(np.int32) if len(self.data) < 2**31 else self.indptr
        return csr_array((self.data, self.indices, indptr), shape=(len(indptr) - 1, columns))


def write_block(part: Part, index: int, block: Csr, columns: int) -> int:
    """Returns the block's number of cells."""
    shape = [len(block.indptr) - 1, columns]
    encoding = {"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": shape}
    dimensions = {"indptr": "row_bound", "indices": "cell", "data": "cell"}
    arrays.write_group(part, f"{MATRIX}/{index:06}", block._asdict(), encoding, dimensions)
    return len(block.data)


def write_counts(part: Part, index: int, counts: np.ndarray) -> None:
    """Beside a block of weights: the count behind each of its cells."""
    narrow = counts.astype(np.min_scalar_type(counts.max(initial=0)))
    arrays.write_group(part, f"{MATRIX}/counts-{index:06}", {"data": narrow}, {}, {"data": "cell"})


def write_sums(part: Part, rows: np.ndarray, columns: np.ndarray) -> None:
    sums = {"rows": rows, "columns": columns}
    arrays.write_group(part, f"{MATRIX}/sums", sums, {}, dict(zip(sums, DIMENSIONS, strict=True)))


def describe(workspace: Workspace, facts: dict[str, Any]) -> Completion:
    """Write the group that holds the blocks, with all that it takes to put them together."""
    attributes = {name: facts[name] for name in ("shape", "row_bounds")}
    attributes |= {"unit": facts.get("unit", 1), "dimension_names": DIMENSIONS}
    return workspace.once("matrix", arrays.write_group, MATRIX, {}, attributes)


def matrix_facts(columns: int, row_bounds: list[int], block_cells: list[int]) -> dict[str, Any]:
    return {
        "shape": [row_bounds[-1], columns],
        "cells": sum(block_cells),
        "row_bounds": row_bounds,
        "block_cells": block_cells,
    }


class SparseMatrix(Artefact):
    """Its facts hold `shape`, `cells`, `block_cells`, and `row_bounds`: block i has the rows from
    row_bounds[i] up to row_bounds[i + 1].
    """

    kinds: ClassVar[tuple[str, ...]] = ("counts", "weighted")

    @property
    def shape(self) -> tuple[int, int]:
        return tuple(self.facts["shape"])

    @property
    def row_bounds(self) -> list[int]:
        return self.facts["row_bounds"]

    @property
    def block_count(self) -> int:
        return len(self.row_bounds) - 1

    @cached_property
    def context_vocabulary(self) -> pa.Table:
        """As `vocabulary`, for the columns. It is stored only where they are not the rows."""
        if CONTEXTS in self.manifest["files"]:
            return read_table(self.file(CONTEXTS))
        return self.vocabulary

    @cached_property
    def contexts(self) -> list[str]:
        return self.context_vocabulary["word"].to_pylist()

    def block(self, index: int, copies: str | None = None) -> Csr:
        """`copies` is a local folder in which to keep its files for the next time."""
        stored = self.files_under(f"{MATRIX}/{index:06}")
        stored = copied(stored, f"{copies}/{index}") if copies else stored
        return Csr(*arrays.read_group(stored, *Csr._fields))

    def block_counts(self, index: int) -> np.ndarray:
        """The counts behind a block of weights, where the facts have their `count_unit`."""
        (counts,) = arrays.read_group(self.files_under(f"{MATRIX}/counts-{index:06}"), "data")
        unit = self.facts["count_unit"]
        return counts / unit if unit > 1 else counts

    def in_real_units(self, values: np.ndarray) -> np.ndarray:
        """Counts weighted by distance are stored as integer multiples of 1/unit."""
        unit = self.facts.get("unit", 1)
        return values / unit if unit > 1 else values

    def scipy_blocks(self) -> Iterator[csr_array]:
        return (self.block(index).to_scipy(self.shape[1]) for index in range(self.block_count))

    def to_scipy(self) -> csr_array:
        """The whole matrix, in memory."""
        from scipy.sparse import vstack

        matrix = vstack(list(self.scipy_blocks()), format="csr")
        matrix.data = self.in_real_units(matrix.data)
        return matrix

    def sums(self) -> list[np.ndarray]:
        """The row sums and column sums of counts, over the whole matrix whatever rows are kept."""
        return arrays.read_group(self.files_under(f"{MATRIX}/sums"), "rows", "columns")


class Counts(SparseMatrix):
    """Its facts also hold the matrix's `total`, and the `unit`: the integer that stands for 1."""

    kinds = ("counts",)


class Weighted(SparseMatrix):
    kinds = ("weighted",)
