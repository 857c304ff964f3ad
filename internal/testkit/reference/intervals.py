"""Write intervals.json: what a Monitor and a Probe should report on least_squares.npy. Needs NumPy and SciPy.

This follows the formulas of docs/methods.md by another route than the library:
it keeps every row and every step, and takes plain sums over them. It leaves out
the warnings, and the monitor's rules on spikes and jumps, which this run does not meet.
"""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import stats  # type: ignore[import-untyped]

Array: TypeAlias = NDArray[np.float64]
Margins: TypeAlias = tuple[float, float]  # below, above


def fieller(variance: float, signal: float, v: Margins, g: Margins, rho: float) -> dict[str, float]:
    """Solve (V - BG)^2 = v^2 - 2 rho v B g + B^2 g^2 for each end."""

    def root(v: float, g: float, sign: int) -> float:
        a, q, c = variance**2 - v**2, variance * signal - rho * v * g, signal**2 - g**2
        return (q + sign * math.sqrt(q * q - a * c)) / c

    if signal <= g[0]:
        return {"low": 0, "high": math.inf}
    return {"estimate": variance / signal, "low": root(v[0], g[1], -1), "high": root(v[1], g[0], 1)}


def window_lengths(steps: int) -> list[int]:
    """Return the sums of the newest blocks, where the oldest two of any five equal blocks have merged."""
    blocks: list[int] = []  # newest first
    for _ in range(steps):
        blocks.insert(0, 1)
        length = 1
        while blocks.count(length) == 5:
            fourth = blocks.index(length) + 3
            blocks[fourth : fourth + 2] = [2 * length]
            length *= 2
    return [int(k) for k in np.cumsum(blocks) if 20 <= k <= 3 * steps / 4]


def monitor(steps: list[Array]) -> dict[str, float]:
    levelled = []
    level = math.log(steps[0].var(axis=0, ddof=1).sum())
    for rows in steps:
        variance = rows.var(axis=0, ddof=1).sum()
        signal = (rows.mean(axis=0) ** 2).sum() - variance / len(rows)
        levelled.append([variance / math.exp(level), signal / math.exp(level)])
        level += 0.1 * (math.log(variance) - level)
    vs, gs = np.array(levelled).T

    def slope(k: int) -> tuple[float, float]:
        theta = gs[-k:].sum() / vs[-k:].sum()
        return theta, (gs[-k:] - theta * vs[-k:]).var(ddof=1) / vs[-k:].mean() ** 2

    def differ(short: int, long: int) -> bool:
        (theta1, s1), (theta2, s2) = slope(short), slope(long)
        return (theta1 - theta2) ** 2 > 3.5**2 * max(s1, s2) * (1 / short - 1 / long)

    accepted: list[int] = []
    limit = len(steps) / 5
    for k in window_lengths(len(steps)):
        if any(differ(short, k) for short in accepted):
            limit = min(limit, accepted[-1] / 2)
            break
        accepted.append(k)
    theta, s = slope(accepted[-1])
    k = max(k for k in accepted if k <= min(limit, 100 * s / theta**2) or k == accepted[0])

    vs, gs, t = vs[-k:], gs[-k:], stats.t.ppf(0.975, k - 1)
    x, h = t * stats.sem(vs) / vs.mean(), t * stats.sem(gs)
    f, jitter = 1 + t / math.sqrt(k), (1 - 20 / k) / 4
    below, above = math.sqrt(x**2 + jitter), math.sqrt((f * x) ** 2 + jitter)
    v = vs.mean() * (1 - math.exp(-below)), vs.mean() * (math.exp(above) - 1)
    return fieller(vs.mean(), gs.mean(), v, (h, f * h), x / below * np.corrcoef(vs, gs)[0, 1]) | {"steps": k}


def look(rows: Array, size: int, population: int) -> dict[str, float]:
    """Return a probe's interval after whole rounds of rows of one size."""
    n, t = len(rows), stats.t.ppf(1 - 0.0125, 15)
    undrawn = 1 - n * size / population
    parts = np.array([size * i / (i + 1) * ((rows[i] - rows[:i].mean(axis=0)) ** 2).sum() for i in range(1, n)])
    c = parts.var() / parts.mean() ** 2
    x = t * math.sqrt((undrawn * c + (1 - undrawn) * min(c, 2 - 2 / size)) / (n - 2))

    mean = rows.mean(axis=0)
    m = float(mean @ mean)
    variance = size * rows.var(axis=0, ddof=1).sum()
    signal = m - undrawn * variance / (n * size)
    variance *= (population - 1) / population

    e = rows.reshape(n // 16, 16, -1).mean(axis=0) - mean
    u = (e**2).sum(axis=1) - (e**2).sum(axis=1).mean()
    p = e @ mean - u / 14
    h = t * math.sqrt(undrawn * 4 * (p @ p) / (16 * 15))
    top = undrawn * ((p @ e) ** 2).sum() / (15 * (p @ p))
    g = h - h * h / (4 * m) if h < 2 * m else m, h + (1 + t * t) * top / 16
    v = variance * (1 - math.exp(-x)), variance * (math.exp(x + 3 * x * x) - 1)
    rho = min(0.0, float(p @ u) / math.sqrt((p @ p) * (u @ u)))
    return fieller(variance, signal, v, g, rho) | {"examples": n * size}


def looks(rows: Array, size: int, population: int) -> Iterator[dict[str, float]]:
    rounds = 1
    while 16 * rounds <= len(rows):
        yield look(rows[: 16 * rounds], size, population)
        rounds += math.ceil(rounds / 4)


def main() -> None:
    here = Path(__file__).parent
    rows = np.load(here / "least_squares.npy").astype(np.float64)
    steps = [rows[np.arange(8 * k, 8 * k + 8) % len(rows)] + (0.5 if k >= 300 else 0) for k in range(400)]
    pairs = (rows[::2] + rows[1::2]) / 2
    probe = next(result for result in looks(pairs, 2, len(rows)) if result["high"] <= 4 * result["low"])
    (here / "intervals.json").write_text(json.dumps([{"monitor": monitor(steps), "probe": probe}], indent=1) + "\n")


if __name__ == "__main__":
    main()
