"""Intervals and paired tests that resample groups of queries, never single queries."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, stdtrit

Floats = NDArray[np.float64]

ALPHA = 0.05
FEWEST_GROUPS = 6
"""With fewer, no sign-flip test can reach 5%."""

_RESAMPLES = 10_000
_FEWEST_RESAMPLES = 1000
_DRAWS = 30_000_000


class Resampler:
    """The same seeded resamples serve every row of a table. Values hold a column for each row."""

    def __init__(self, groups: ArrayLike) -> None:
        _, self._group, self._sizes = np.unique(groups, return_inverse=True, return_counts=True)
        self.groups = len(self._sizes)
        self._shape = (
            int(np.clip(_DRAWS // self.groups, _FEWEST_RESAMPLES, _RESAMPLES)),
            self.groups,
        )

    @cached_property
    def _counts(self) -> NDArray[np.float32]:
        dice, counts = np.random.default_rng(0), np.empty(self._shape, dtype=np.float32)
        for row in counts:
            row[:] = np.bincount(
                dice.integers(self.groups, size=self.groups), minlength=self.groups
            )
        return counts

    @cached_property
    def _signs(self) -> NDArray[np.float32]:
        flips = np.random.default_rng(1).integers(2, size=self._shape, dtype=np.int8)
        return (2 * flips - 1).astype(np.float32)

    def interval(self, values: ArrayLike) -> Floats:
        """The low and high end of each column's 95% interval; NaN with a single group.

        Plain percentiles are too narrow with few groups, so they are widened to match Student's t
        (the expanded percentile interval). With very few, Student's interval itself is used.
        """
        means = self._means(values)
        if self.groups < 2:
            return np.full((2, means.shape[1]), np.nan)
        freedom = self.groups - 1
        reach = np.sqrt(self.groups / freedom) * stdtrit(freedom, [ALPHA / 2, 1 - ALPHA / 2])
        if self.groups < FEWEST_GROUPS:
            return np.asarray(
                np.mean(np.asarray(values), axis=0) + np.outer(reach, means.std(axis=0))
            )
        return np.quantile(means, ndtr(reach), axis=0)

    def p_values(self, differences: ArrayLike) -> Floats:
        """Two-sided, from flipping the sign of whole groups."""
        sums = self._sums(differences)
        slack = 1e-5 * np.abs(sums).sum(axis=0)
        as_large = np.abs(self._signs @ sums) >= np.abs(sums.sum(axis=0)) - slack
        return np.asarray((as_large.sum(axis=0) + 1) / (len(as_large) + 1))

    def detectable(self, differences: ArrayLike) -> Floats:
        """The true difference that one test at 5% would find four times in five."""
        freedom = max(self.groups - 1, 1)
        reach = stdtrit(freedom, 1 - ALPHA / 2) + stdtrit(freedom, 0.8)
        return np.asarray(reach * self._means(differences).std(axis=0))

    def _sums(self, values: ArrayLike) -> NDArray[np.float32]:
        columns = np.asarray(values, dtype=np.float64).reshape(len(self._group), -1).T
        return np.array([np.bincount(self._group, column) for column in columns], np.float32).T

    def _means(self, values: ArrayLike) -> Floats:
        sizes = self._counts @ self._sizes.astype(np.float32)
        return np.asarray(self._counts @ self._sums(values) / sizes[:, None], dtype=np.float64)


def holm(p_values: Sequence[float] | Floats) -> Floats:
    """Holm's step-down correction for one family of tests."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    steps = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    corrected[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return corrected
