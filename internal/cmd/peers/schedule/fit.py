"""The fit of package schedule in NumPy and SciPy, for main.go to time.

It reads the runs as one line of JSON. For each further line it fits them, and
prints the seconds that took and the final loss that the law gives the first run.
It leaves out the checks, and the averaging and the second try that these runs do not need.
"""

import json
import sys
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares  # type: ignore[import-untyped, unused-ignore]
from scipy.special import digamma, gammaln  # type: ignore[import-untyped, unused-ignore]

Array = NDArray[np.float64]

CURVATURES = 2.0 ** np.arange(-32, 8)
LEAST_MISFIT, INDEPENDENT_MISFITS, SPIKE_SIZE = 0.0005, 10, 8


@dataclass
class Observations:
    clock: Array
    levels: Array  # a row for each loss, and a column for each curvature
    log_loss: Array

    def after(self, start: float) -> "Observations":
        late = self.clock > start
        return Observations(self.clock[late], self.levels[late], self.log_loss[late])


def observe(rates: Array, steps: Array, losses: Array, peak: float) -> Observations:
    """Follows the modes from loss to loss, with one matrix product for each stretch."""
    effective = (rates / peak) ** 0.8
    clock = np.concatenate([[0], np.cumsum(effective)])
    jumps = np.diff(effective, prepend=0)
    ends = steps.astype(int)
    levels = np.empty((len(ends), len(CURVATURES)))
    gaps, begin = np.zeros(len(CURVATURES)), 0
    for i, end in enumerate(ends):
        gaps *= np.exp(-CURVATURES * (clock[end] - clock[begin]))
        changed = begin + np.flatnonzero(jumps[begin:end])
        gaps += jumps[changed] @ np.exp(np.outer(clock[changed] - clock[end], CURVATURES))
        levels[i], begin = effective[end - 1] - gaps, end
    return Observations(clock[ends], levels, np.log(losses))


def law(x: Array, seen: Observations, updates: float) -> tuple[Array, Array]:
    """The loss at each observation, and its gradient by x."""
    floor, gain, power, _, noise, lag, tail = np.exp(x)
    age = seen.clock / updates + x[3]
    above = gain * age**-power
    scaled = CURVATURES * lag
    weight = noise * np.log(2) * np.exp(tail * np.log(scaled) - scaled - gammaln(tail))
    by_mode = np.column_stack([weight, weight * (tail - scaled), weight * tail * (np.log(scaled) - digamma(tail))])
    by_noise = seen.levels @ by_mode
    by_trend = [np.full_like(age, floor), above, -power * above * np.log(age), -power * above / age]
    return floor + above + by_noise[:, 0], np.column_stack([*by_trend, by_noise])


def deviation(errors: Array) -> float:
    return float(np.quantile(np.abs(errors), 0.8, method="inverted_cdf")) / 1.2816


class Problem:
    """The fit from one start."""

    def __init__(self, runs: list[Observations], updates: float) -> None:
        self.runs, self.updates = runs, updates
        self.seen = Observations(
            np.concatenate([run.clock for run in runs]),
            np.concatenate([run.levels for run in runs]),
            np.concatenate([run.log_loss for run in runs]),
        )
        lowest, typical = np.exp([self.seen.log_loss.min(), self.seen.log_loss.mean()])
        self.usual = np.log([0.8 * lowest, 0.2 * lowest, 0.5, 1, 0.05 * typical, 20, 0.35])
        self.leeway = np.array([2, 2, 0.35, 0.02 * self.seen.clock.max() / updates, 2, 1.5, 0.7])
        self.count = len(self.seen.clock)
        self.scale, self.weight, self.spike = 0.01, 1.0, np.inf

    def errors(self, x: Array) -> Array:
        errors: Array = np.log(law(x, self.seen, self.updates)[0]) - self.seen.log_loss
        return errors

    def residuals(self, x: Array) -> Array:
        z = np.maximum(self.errors(x) / self.scale, -self.spike)
        return np.concatenate([z, (x - self.usual) / self.leeway])

    def jacobian(self, x: Array) -> Array:
        loss, gradient = law(x, self.seen, self.updates)
        pulls = np.log(loss) - self.seen.log_loss > -self.spike * self.scale
        return np.vstack([gradient * (pulls / loss / self.scale)[:, None], np.diag(1 / self.leeway)])

    def penalty(self, squares: Array) -> Array:
        """Soft L1 on the losses and plain squares on the prior, with two derivatives.

        The second is left at 0, which makes the steps those of the Go code.
        """
        rho = np.stack([squares, np.ones_like(squares), np.zeros_like(squares)])
        root = np.sqrt(1 + squares[: self.count])
        rho[0, : self.count], rho[1, : self.count] = 2 * self.weight * (root - 1), self.weight / root
        return rho

    def solve(self) -> tuple[Array, float]:
        """The parameters, and the misfit."""
        x = self.usual
        counts = np.array([len(run.clock) for run in self.runs])
        fresh = np.average([deviation(np.diff(run.log_loss, 2)) ** 2 / 6 for run in self.runs], weights=counts)
        for _ in range(3):
            x = least_squares(self.residuals, x, self.jacobian, loss=self.penalty, x_scale="jac").x
            misfits = np.array([deviation(e) for e in np.split(self.errors(x), counts.cumsum()[:-1])])
            total = np.average(misfits**2, weights=counts)
            smooth = max(total - fresh, LEAST_MISFIT**2, total / 10)
            self.scale, self.spike = np.sqrt(fresh + smooth), SPIKE_SIZE
            self.weight = (fresh + smooth) / (fresh + smooth * max(self.count / INDEPENDENT_MISFITS, 1))
        return x, float(misfits.max() * np.sqrt(self.count / (self.count - len(x))))


def final_loss(runs: list[dict[str, Array]]) -> float:
    peak, updates = max(run["Rates"].max() for run in runs), max(run["Steps"][-1] for run in runs)
    seen = [observe(run["Rates"], run["Steps"], run["Losses"], peak) for run in runs]
    longest = max(run.clock[-1] for run in seen)
    fits = []
    for share in (0.05, 0.1, 0.2, 0.4):
        fits.append(Problem([run.after(share * longest) for run in seen], updates).solve())
        if fits[-1][1] <= 2 * LEAST_MISFIT:
            break
    least = max(min(misfit for _, misfit in fits), LEAST_MISFIT)
    x = next(x for x, misfit in fits if misfit <= 2 * least)
    return float(law(x, seen[0], updates)[0][-1])


def main() -> None:
    runs = [{key: np.array(values, dtype=float) for key, values in run.items()} for run in json.loads(input())]
    for _ in sys.stdin:
        start = time.perf_counter()
        loss = final_loss(runs)
        print(time.perf_counter() - start, loss, flush=True)


if __name__ == "__main__":
    main()
