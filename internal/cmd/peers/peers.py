"""NumPy's and PyTorch's side of the benchmark. The Go program beside this file runs it."""

import functools
import hashlib
import json
import math
import os
import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable
from typing import NamedTuple, SupportsFloat, TypeVar

# These would hold OpenBLAS to the kernels of an older processor.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np
import numpy.typing as npt
import torch

TURN_SECONDS = 0.3
ENSEMBLE_SEED = int.from_bytes(hashlib.sha256(b"c13-momentum-noise").digest()[:4], "big")


Array = npt.NDArray[np.floating]
ArrayOrTensor = TypeVar("ArrayOrTensor", Array, torch.Tensor)
Job = Callable[[], SupportsFloat]


class Shape(NamedTuple):
    rows: int
    columns: int
    bits: int


@functools.lru_cache(maxsize=1)
def sample(shape: Shape) -> Array:
    values = np.random.default_rng(0).normal(0.1, 1, (shape.rows, shape.columns))
    return values.astype(f"float{shape.bits}")


def numpy_moments(shape: Shape) -> Job:
    rows = sample(shape)
    return lambda: (rows.mean(0), rows.var(0, ddof=1).sum())[1]


def torch_moments(shape: Shape) -> Job:
    rows = torch.from_numpy(sample(shape))
    return lambda: torch.var_mean(rows, dim=0)[0].sum()


def blas_shortcut(shape: Shape) -> Job:
    """Raw power sums in float32: fast, and inexact. The faster library's BLAS is kept."""

    def on(rows: ArrayOrTensor, ones: ArrayOrTensor) -> Job:
        flat, n = rows.reshape(-1), len(rows)

        def variance() -> float:
            total = ones @ rows
            return float((flat @ flat - total @ total / n) / (n - 1))

        return variance

    rows = sample(shape)
    ones = np.ones(len(rows), rows.dtype)
    jobs = on(rows, ones), on(torch.from_numpy(rows), torch.from_numpy(ones))
    return min(jobs, key=lambda do: statistics.median(repeat(do)))


def row_dots(a: Array, b: Array) -> Array:
    """BLAS is the faster on long rows, and einsum on short ones."""
    dots: Array = np.vecdot(a, b) if a.shape[1] > 64 else np.einsum("ij,ij->i", a, b)
    return dots


def student(degrees: int) -> float:
    """The 0.975 quantile, to the third order in 1/degrees: about 1e-7 off at 63."""
    z = statistics.NormalDist().inv_cdf(0.975)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return sum(term / math.pow(degrees, k) for k, term in enumerate(terms))


class Jackknife:
    """The formulas of docs/methods.md, in the precision of the rows."""

    def __init__(self, rows: Array) -> None:
        self.n = n = len(rows)
        mean = np.ones(n, rows.dtype) @ rows / n
        self.e = rows - mean
        self.a = row_dots(self.e, self.e)
        u = self.a - self.a.mean()
        self.p = self.e @ mean - u / (n - 2)
        self.pp, uu = float(self.p @ self.p), float(u @ u)
        self.mean_square, self.variance = float(mean @ mean), float(self.a.sum()) / (n - 1)
        self.signal = self.mean_square - self.variance / n
        self.t = student(n - 1)
        self.h = self.t * math.sqrt(4 * self.pp / (n * (n - 1)))
        self.x = self.t * math.sqrt(n * uu / (n - 1)) / (n - 2) / self.variance
        self.rho = min(0, float(self.p @ u) / math.sqrt(self.pp * uu))

    def fieller(self, signal: float, v: float, g: float) -> float:
        q = self.variance * signal - self.rho * g * v
        return q + math.sqrt(max(q * q - (self.variance**2 - v * v) * (signal**2 - g * g), 0))

    def low(self) -> float:
        step = self.p @ self.e
        top_eigenvalue = float(step @ step) / ((self.n - 1) * self.pp)
        v = -self.variance * math.expm1(-self.x)
        g = self.h + (1 + self.t**2) * top_eigenvalue / self.n
        return (self.variance**2 - v * v) / self.fieller(max(self.signal, 0), v, g)

    def high(self) -> float:
        v = self.variance * math.expm1(self.x + 3 * self.x**2)
        h = min(self.h, 2 * self.mean_square)
        g = h - h * h / (4 * self.mean_square)
        if self.signal <= g:
            return math.inf
        return self.fieller(self.signal, v, g) / (self.signal**2 - g * g)

    def checks(self) -> tuple[float, float, float]:
        """The tail index, the rows that carry the variance, and the correlation score."""
        n, a, k = self.n, self.a, math.isqrt(self.n)
        top = np.log(np.partition(a, n - k - 1)[n - k - 1 :])
        x = row_dots(self.e[:-1], self.e[1:]) + (a[:-1] + a[1:] - self.variance) / (n - 2)
        index = 2 * k / float((top - top[0]).sum())
        carrying = ((n - 1) * self.variance) ** 2 / float(a @ a)
        return index, carrying, float(x.sum()) / math.sqrt(x @ x)


def numpy_estimate(shape: Shape) -> Job:
    rows = sample(shape)

    def estimate() -> float:
        noise = Jackknife(rows)
        return (noise.low(), noise.high(), noise.checks())[0]

    return estimate


def numpy_clipping(shape: Shape) -> Job:
    """The bias and the cosine, with the bounds of the four means behind them."""
    rows, threshold = sample(shape), math.sqrt(1.01 * shape.columns)

    def audit() -> float:
        gains = np.minimum(1, threshold / np.sqrt(row_dots(rows, rows)))[:, None]
        raw, clipped = Jackknife(rows), Jackknife(gains * rows)
        bias = Jackknife((gains - 1) * rows)
        stretch = math.sqrt(raw.signal / clipped.signal)
        chord = Jackknife((stretch * gains - 1) * rows)
        cosine = 1 - chord.signal / raw.signal / 2
        bounds = [(j.low(), j.high()) for j in (raw, clipped, bias, chord)]
        return (math.sqrt(bias.signal), cosine, bounds, raw.checks())[0]

    return audit


def orthonormalise(block: Array, spare: Array) -> tuple[Array, Array, Array]:
    """Cholesky QR, repeated while it is inexact. Returns Q, the other array, and L: block = LQ."""
    factor = np.eye(len(block))
    while True:
        lower = np.linalg.cholesky(block @ block.T)
        np.matmul(np.linalg.inv(lower), block, out=spare)
        block, spare, factor = spare, block, factor @ lower
        if np.linalg.cond(lower / np.linalg.norm(lower, axis=1, keepdims=True)) <= 16:
            return block, spare, factor


def numpy_survey(shape: Shape) -> Job:
    """Block Lanczos by the three-term recurrence, in three blocks and without temporaries.

    Unlike Survey it takes no moments of the rows, checks no product and drops no direction.
    """
    rows, depth, n = sample(shape), 6, shape.rows
    curvatures = 1 / np.arange(1.0, shape.columns + 1)

    def survey() -> float:
        current, residual, start = orthonormalise(rows.copy(), np.empty_like(rows))
        spare, product = np.empty_like(rows), np.empty_like(curvatures)
        t = np.zeros((depth + 1, n, depth + 1, n))
        for j in range(depth):
            if j == 0:
                for q, w in zip(current, residual, strict=True):
                    np.multiply(curvatures, q, out=w)
            else:
                np.matmul(t[j, :, j - 1], spare, out=residual)  # spare holds the previous block
                for q, w in zip(current, residual, strict=True):
                    np.subtract(np.multiply(curvatures, q, out=product), w, out=w)
            t[j, :, j] = along = residual @ current.T
            residual -= np.matmul(along, current, out=spare)
            fresh, residual, coupling = orthonormalise(residual, spare)
            t[j + 1, :, j], spare, current = coupling.T, current, fresh
        modes, vectors = np.linalg.eigh(t[:depth, :, :depth].reshape(depth * n, depth * n))
        return float((start @ vectors[:n]).var(axis=0, ddof=1) @ np.sqrt(np.abs(modes)))

    return survey


def normals(_: Shape) -> Job:
    rng, values = np.random.default_rng(0), np.empty(1 << 20)
    return lambda: rng.standard_normal(out=values)[-1]


def ensemble(_: Shape) -> Job:
    """The experiment as it reads: a 20,000 × 2 array for each update."""
    curvature = np.array([0.01, 1.0])

    def simulate() -> float:
        rng = np.random.default_rng(ENSEMBLE_SEED)
        states = [(beta, np.ones((20_000, 2)), np.zeros((20_000, 2))) for beta in (0.0, 0.9)]
        for _step in range(500):
            noise = rng.normal(0, 0.2, (20_000, 2))
            for beta, weights, velocity in states:
                velocity *= beta
                velocity += curvature * weights + noise
                weights -= 0.5 * velocity
        return sum(float((curvature * weights**2).sum()) / 2 / 20_000 for _, weights, _ in states)

    return simulate


def tuned_loop(_: Shape) -> Job:
    """The same without temporaries, and without broadcasting over an axis of two."""
    curvature = np.tile([0.01, 1.0], 20_000)

    def simulate() -> float:
        rng = np.random.default_rng(ENSEMBLE_SEED)
        noise, scratch = np.empty_like(curvature), np.empty_like(curvature)
        states = [(beta, np.ones_like(curvature), np.zeros_like(curvature)) for beta in (0.0, 0.9)]
        for _step in range(500):
            rng.standard_normal(out=noise)
            noise *= 0.2
            for beta, weights, velocity in states:
                np.multiply(curvature, weights, out=scratch)
                scratch += noise
                velocity *= beta
                velocity += scratch
                weights -= np.multiply(velocity, 0.5, out=scratch)
        return sum(float((curvature * weights**2).sum()) / 2 / 20_000 for _, weights, _ in states)

    return simulate


def repeat(do: Job) -> list[float]:
    seconds, start = [], time.perf_counter()
    while time.perf_counter() - start < TURN_SECONDS:
        before = time.perf_counter()
        do()
        seconds.append(time.perf_counter() - before)
    return seconds


WORK: dict[str, Callable[[Shape], Job]] = {
    "Measure": numpy_moments,
    "Estimate": numpy_estimate,
    "clipping.Estimate": numpy_clipping,
    "Survey": numpy_survey,
    "torch": torch_moments,
    "blas": blas_shortcut,
    "normals": normals,
    "ensemble": ensemble,
    "tuned loop": tuned_loop,
}

for line in sys.stdin:
    request = json.loads(line)
    shape = request["Shape"]
    do = WORK[request["Work"]](Shape(shape["Rows"], shape["Columns"], shape["Bits"]))
    tracemalloc.start()
    value = float(do())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    print(json.dumps({"Seconds": repeat(do), "Value": value, "Bytes": peak}), flush=True)
