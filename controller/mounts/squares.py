"""Sparse linear least squares, built up from blocks of rows."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

from cranepilot.core.arrays import Floats

Columns = NDArray[np.int_]
# Which unknowns each row depends on, and how strongly. Both broadcast to (rows, any number).
Term = tuple[ArrayLike, ArrayLike]


class Layout:
    """Hands out the columns of the unknowns."""

    def __init__(self) -> None:
        self.count = 0

    def take(self, *shape: int) -> Columns:
        columns = self.count + np.arange(np.prod(shape)).reshape(shape)
        self.count += columns.size
        return columns


def rows(count: int, width: int, *terms: Term) -> sparse.csr_array:
    """`count` rows over `width` unknowns."""
    pairs = [np.broadcast_arrays(columns, values, np.empty((count, 1)))[:2] for columns, values in terms]
    columns, values = (np.hstack(parts) for parts in zip(*pairs, strict=True))
    starts = np.arange(count + 1) * columns.shape[1]
    return sparse.csr_array((values.ravel().astype(float), columns.ravel(), starts), (count, width))


class Squares:
    """The step that best takes each block's errors to zero. Rows and errors are in units of their own sigmas."""

    def __init__(self, blocks: list[tuple[sparse.csr_array, Floats]]) -> None:
        self._rows = sparse.vstack([block for block, _ in blocks], format="csr")
        self._errors = np.concatenate([errors for _, errors in blocks])
        normal = self._rows.T @ self._rows
        self._scales = normal.diagonal() ** -0.5
        scaling = sparse.diags_array(self._scales)
        scaled = sparse.csc_array(scaling @ normal @ scaling)
        self._factors = splu(scaled, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})

    @cached_property
    def step(self) -> Floats:
        step: Floats = -self._scales * self._factors.solve(self._scales * (self._rows.T @ self._errors))
        return step

    @property
    def surprise(self) -> float:
        """Minus twice the log of the evidence, but for the rows' own sigmas."""
        left = self._errors + self._rows @ self.step
        return float(left @ left + np.log(np.abs(self._factors.U.diagonal()) / self._scales**2).sum())

    def covariance(self, columns: Columns) -> Floats:
        units = np.zeros((len(self._scales), len(columns)))
        units[columns, np.arange(len(columns))] = self._scales[columns]
        covariance: Floats = self._scales[columns, None] * self._factors.solve(units)[columns]
        return covariance
