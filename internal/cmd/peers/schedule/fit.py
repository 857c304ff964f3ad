"""A law of the same kind in NumPy, SciPy and Numba, for main.go to time.

Its arguments are tables of step, lr, batch and loss. For each line of input it reads and
fits them. It prints the seconds of each, and the final loss that it gives the first run.
"""

import math
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numba  # type: ignore[import-not-found, unused-ignore]
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares  # type: ignore[import-untyped, unused-ignore]

Array = NDArray[np.float64]
ln = math.log

# Each parameter's usual value and its leeway. Floor, gain and noise are relative to the lowest loss.
PRIORS = {
    "log floor": (ln(0.8), 2),
    "log gain": (ln(0.15), 2),
    "log noise": (ln(0.1), 2),
    "log power": (ln(0.5), 0.15),
    "offset": (0, 0.02),
    "log lag": (ln(20), 1.5),
    "log tail": (ln(0.3), 0.4),
    "log growth": (ln(700), 1),
    "log decay": (ln(5000), 1),
    "log stall": (-2, 1),
    "speed-up": (0.5, 0.15),
    "quieting": (0.4, 0.1),
    "log critical": (2, 1.5),
}
USUAL, LEEWAY = np.array(list(PRIORS.values())).T


class Run(NamedTuple):
    pieces: Array  # rows of updates, mean rate and mean batch
    at: NDArray[np.int64]  # the piece that ends at each loss
    steps: Array
    examples: Array
    losses: Array


def read(path: Path) -> Run:
    table = np.genfromtxt(path, delimiter=",", names=True)
    step, logged = table["step"].astype(int), ~np.isnan(table["loss"]) & (table["step"] > 0)
    updates = np.arange(1, step[-1] + 1)
    rates = np.interp(updates, step, table["lr"])
    batches = (
        np.interp(updates, step, table["batch"]) if "batch" in (table.dtype.names or ()) else np.ones(len(updates))
    )
    warm_up = np.linspace(0, rates.argmax() + 1, 5)
    edges = np.unique(np.r_[step, warm_up, np.linspace(0, step[-1], 33)].astype(int))
    sums = [np.diff(np.r_[0, np.cumsum(x)][edges]) / np.diff(edges) for x in (rates, batches)]
    steps = step[logged]
    pieces = np.stack([np.diff(edges), *sums], 1)
    return Run(pieces, np.searchsorted(edges, steps) - 1, steps, np.cumsum(batches)[steps - 1], table["loss"][logged])


@numba.njit(fastmath=True)  # type: ignore[untyped-decorator, unused-ignore]
def curve(x: Array, pieces: Array, rate0: float, batch0: float, length: float) -> Array:
    floor, gain, noise, power, _, lag, tail, growth, decay, stall, _, _, critical = np.exp(x)
    offset, speed_up, quieting = x[4], x[10], x[11]
    curvatures = 4.0 ** np.arange(-16, 4)
    weights = ln(4) * np.exp(tail * np.log(curvatures * lag) - curvatures * lag - math.lgamma(tail))
    usual_size = 1 - (decay / growth - 1) * math.expm1(-length / decay)
    losses, levels, clock, size = np.empty(len(pieces)), np.zeros(len(weights)), 0.0, 1.0
    for i in range(len(pieces)):
        updates, r, beta = pieces[i, 0], max(pieces[i, 1] / rate0, 1e-9), pieces[i, 2] / batch0
        grown = size - (r * decay / growth - size) * math.expm1(-r * updates / decay)
        rho, size = r / math.sqrt((size + grown) / 2 / usual_size), grown
        elapsed = updates * rho / (1 + stall * rho) * (beta * (1 + critical) / (beta + critical)) ** speed_up
        clock += elapsed
        level, closed, excess = rho**0.8 * beta**-quieting, -math.expm1(-curvatures[0] * elapsed), 0.0
        for j in range(len(weights)):
            levels[j] += closed * (level - levels[j])
            excess += weights[j] * levels[j]
            closed *= 2 - closed
            closed *= 2 - closed
        losses[i] = floor + gain * max(clock / length + offset, 1e-4) ** -power + noise * excess
    return losses


def fit(runs: list[Run], first_step: int, first_example: int) -> tuple[Array, tuple[float, float, float]]:
    rate0 = math.exp(np.mean([ln(r.pieces[:, 1].max()) for r in runs]))
    batch0 = math.exp(np.mean([ln(r.examples[-1] / r.steps[-1]) for r in runs]))
    units = rate0, batch0, max(r.examples[-1] for r in runs) / batch0
    kept = [(r.steps >= first_step) & (r.examples >= first_example) for r in runs]
    logged = np.concatenate([r.losses[k] for r, k in zip(runs, kept, strict=True)])
    # Misfits are smooth, so a run counts as about five errors however often it was logged.
    weights = np.concatenate([np.full(k.sum(), 5 / len(runs) ** 0.3 / k.sum()) for k in kept])
    scale = 0.001 if all((r.pieces[:, 2] == 1).all() for r in runs) else 0.003
    usual = USUAL + ln(logged.min()) * (np.arange(len(USUAL)) < 3)

    def misses(x: Array) -> Array:
        said = np.concatenate([curve(x, r.pieces, *units)[r.at[k]] for r, k in zip(runs, kept, strict=True)])
        e = np.log(said / logged) / scale
        return np.asarray(np.r_[e * np.sqrt(2 * weights / (1 + np.sqrt(1 + e * e))), (x - usual) / LEEWAY])

    return least_squares(misses, usual, x_scale=LEEWAY, max_nfev=50, ftol=1e-4).x, units


def main(tables: list[Path]) -> None:
    for _ in sys.stdin:
        began = time.perf_counter()
        runs = [read(table) for table in tables]
        loaded = time.perf_counter()
        x, units = fit(runs, 3000, 0)
        fitted = time.perf_counter()
        print(loaded - began, fitted - loaded, curve(x, runs[0].pieces, *units)[-1], flush=True)


if __name__ == "__main__":
    main([Path(table) for table in sys.argv[1:]])
