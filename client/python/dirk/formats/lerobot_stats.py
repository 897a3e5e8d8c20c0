"""The statistics by which LeRobot's policies normalise a feature."""

from typing import Any

import numpy as np

from .recording import Array

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
MAX_SAMPLE_VALUES = 1 << 19


class Statistics:
    """Exact but for the quantiles, which come from a random sample once there are very many values."""

    def __init__(self) -> None:
        self._count = self._steps = self._sampled = 0
        self._mean: Any = 0.0
        self._squares: Any = 0.0
        self._low: Any = np.inf
        self._high: Any = -np.inf
        self._sample: list[Array] = []
        self._share = 1.0
        self._random: np.random.Generator | None = None

    def add(self, values: Array, steps: int) -> None:
        """Takes [samples, size]: a row a step, or some of the steps' pixels."""
        values = values.astype(np.float64)
        mean, total = values.mean(axis=0), self._count + len(values)
        shift = mean - self._mean
        self._squares += ((values - mean) ** 2).sum(axis=0) + shift**2 * self._count * len(values) / total
        self._mean += shift * len(values) / total
        self._low, self._high = np.minimum(self._low, values.min(axis=0)), np.maximum(self._high, values.max(axis=0))
        self._count, self._steps = total, self._steps + steps
        self._sample.append(values[self._random.random(len(values)) < self._share] if self._random else values)
        self._sampled += self._sample[-1].size
        if self._sampled > MAX_SAMPLE_VALUES:
            self._random, sample = self._random or np.random.default_rng(0), np.concatenate(self._sample)
            self._sample, self._share = [sample[self._random.permutation(len(sample))[::2]]], self._share / 2
            self._sampled = self._sample[0].size

    def result(self, image: bool, quantiles: bool) -> dict[str, Any]:
        found = {"min": self._low, "max": self._high, "mean": self._mean, "std": np.sqrt(self._squares / self._count)}
        if quantiles:
            found |= zip(
                QUANTILES, np.quantile(np.concatenate(self._sample), [*QUANTILES.values()], axis=0), strict=True
            )
        shape = (-1, 1, 1) if image else (-1,)
        return {name: values.reshape(shape).tolist() for name, values in found.items()} | {"count": [self._steps]}
