"""Arithmetic on tables of float32 rows, which are padded with zeros to whole packs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator, ExitStack
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from bigcooc.kernels.jit import inlined, kernel
from bigcooc.kernels.simd import (
    HELD_PACKS,
    LANES,
    add_to,
    element,
    interleave,
    load,
    prefetch,
    store,
    zeros,
)

TILE_ROWS = 8
LOOK_AHEAD = 8


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit(ContextDecorator):
    """Dask's threads already fill the cores, and BLAS's own would also change the rounding.
    The limit is the whole process's, so it is lifted only when the last task leaves. One thread
    sets and lifts it, as threadpoolctl ignores all but the first that did.
    """

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._thread, self._limit = ThreadPoolExecutor(1), ExitStack()

    def _set(self) -> None:
        self._limit.enter_context(_blas().limit(limits=1))

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._thread.submit(self._set).result()
            self._holders += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._thread.submit(self._limit.close).result()


ONE_BLAS_THREAD = _BlasLimit()


def padded_width(dim: int) -> int:
    return -(-dim // LANES) * LANES


def unit(rows: np.ndarray) -> np.ndarray:
    """Each row at unit length, unless it is zero."""
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-20)


def new_table(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no pack straddles two."""
    size = int(np.prod(shape))
    raw = np.zeros(size + LANES, np.float32)
    skip = -raw.ctypes.data % (LANES * raw.itemsize) // raw.itemsize
    return raw[skip : skip + size].reshape(shape)


@inlined
def add_row(
    target: np.ndarray, i: int, factor: float, source: np.ndarray, j: int, width: int
) -> None:
    """target[i] += factor * source[j]"""
    for column in range(0, width, LANES):
        add_to(target, i * width + column, load(source, j * width + column), factor)


@inlined
def fetch_row(table: np.ndarray, i: int, width: int) -> None:
    for column in range(0, width, LANES):
        prefetch(table, i * width + column)


@inlined
def _interleave_halves(out: np.ndarray, source: np.ndarray, size: int) -> None:
    for at in range(0, size // 2, LANES):
        store(out, 2 * at, interleave(load(source, at), load(source, size // 2 + at)))


@inlined
def transpose(out: np.ndarray, rows: np.ndarray, spare: np.ndarray, width: int) -> None:
    """Of LANES rows. Four perfect shuffles take element i to place 16 i, which transposes them."""
    _interleave_halves(spare, rows, LANES * width)
    _interleave_halves(out, spare, LANES * width)
    _interleave_halves(spare, out, LANES * width)
    _interleave_halves(out, spare, LANES * width)


@inlined
def multiply_tile(
    out: np.ndarray,
    row: int,
    column: int,
    left: np.ndarray,
    strides: tuple[int, int],
    right: np.ndarray,
    shape: tuple[int, int],
) -> None:
    """TILE_ROWS rows and one pack of columns of `out = left @ right`, summed in registers.
    `strides` are left's, in elements, and `shape` is right's.
    """
    (down, across), (inner, width) = strides, shape
    for first in range(row, row + TILE_ROWS, HELD_PACKS):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zeros()
        for k in range(inner):
            pack, at = load(right, k * width + column), first * down + k * across
            s0 += pack * element(left, at)
            s1 += pack * element(left, at + down)
            s2 += pack * element(left, at + 2 * down)
            s3 += pack * element(left, at + 3 * down)
            if HELD_PACKS == TILE_ROWS:
                s4 += pack * element(left, at + 4 * down)
                s5 += pack * element(left, at + 5 * down)
                s6 += pack * element(left, at + 6 * down)
                s7 += pack * element(left, at + 7 * down)
        for i, sums in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
            if i < HELD_PACKS:
                store(out, (first + i) * width + column, sums)


@kernel
def add_sparse_product(
    out: np.ndarray, indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, table: np.ndarray
) -> None:
    """out += S @ table, for a matrix S of compressed rows."""
    width = table.shape[1]
    for row in range(len(indptr) - 1):
        for cell in range(indptr[row], indptr[row + 1]):
            fetch_row(table, indices[min(cell + LOOK_AHEAD, len(indices) - 1)], width)
            add_row(out, row, data[cell], table, indices[cell], width)
