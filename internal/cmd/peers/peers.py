"""NumPy's and PyTorch's side of the benchmark. The Go program beside this file runs it."""

import functools
import hashlib
import json
import os
import sys
import time

# These would hold OpenBLAS to the kernels of an older processor.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np
import torch

TURN_SECONDS = 0.3
ENSEMBLE_SEED = int.from_bytes(hashlib.sha256(b"c13-momentum-noise").digest()[:4], "big")


@functools.lru_cache(maxsize=1)
def sample(Rows, Columns, Bits):
    return np.random.default_rng(0).normal(0.1, 1, (Rows, Columns)).astype(f"float{Bits}")


def numpy_moments(shape):
    rows = sample(**shape)
    return lambda: (rows.mean(0), rows.var(0, ddof=1).sum())[1]


def torch_moments(shape):
    rows = torch.from_numpy(sample(**shape))
    return lambda: torch.var_mean(rows, dim=0)[0].sum()


def blas_shortcut(shape):
    """Raw power sums in float32: fast, and inexact. PyTorch's BLAS is timed too, and the faster kept."""

    def on(rows, ones):
        flat, n = rows.reshape(-1), len(rows)

        def variance():
            total = ones @ rows
            return (flat @ flat - total @ total / n) / (n - 1)

        return variance

    rows = sample(**shape)
    ones = np.ones(len(rows), rows.dtype)
    return min(on(rows, ones), on(torch.from_numpy(rows), torch.from_numpy(ones)), key=lambda do: np.median(repeat(do)))


def normals(_):
    rng, values = np.random.default_rng(0), np.empty(1 << 20)
    return lambda: rng.standard_normal(out=values)[-1]


def ensemble(_):
    """The experiment as it reads: a 20,000 × 2 array for each update."""
    curvature = np.array([0.01, 1.0])

    def simulate():
        rng = np.random.default_rng(ENSEMBLE_SEED)
        states = [(beta, np.ones((20_000, 2)), np.zeros((20_000, 2))) for beta in (0.0, 0.9)]
        for _ in range(500):
            noise = rng.normal(0, 0.2, (20_000, 2))
            for beta, weights, velocity in states:
                velocity *= beta
                velocity += curvature * weights + noise
                weights -= 0.5 * velocity
        return sum((curvature * weights**2).sum() / 2 / 20_000 for _, weights, _ in states)

    return simulate


def tuned_loop(_):
    """The same without temporaries, and without broadcasting over an axis of two."""
    curvature = np.tile([0.01, 1.0], 20_000)

    def simulate():
        rng = np.random.default_rng(ENSEMBLE_SEED)
        noise, scratch = np.empty_like(curvature), np.empty_like(curvature)
        states = [(beta, np.ones_like(curvature), np.zeros_like(curvature)) for beta in (0.0, 0.9)]
        for _ in range(500):
            rng.standard_normal(out=noise)
            noise *= 0.2
            for beta, weights, velocity in states:
                np.multiply(curvature, weights, out=scratch)
                scratch += noise
                velocity *= beta
                velocity += scratch
                weights -= np.multiply(velocity, 0.5, out=scratch)
        return sum((curvature * weights**2).sum() / 2 / 20_000 for _, weights, _ in states)

    return simulate


def repeat(do):
    seconds, start = [], time.perf_counter()
    while time.perf_counter() - start < TURN_SECONDS:
        before = time.perf_counter()
        do()
        seconds.append(time.perf_counter() - before)
    return seconds


WORK = {
    "numpy": numpy_moments,
    "torch": torch_moments,
    "blas": blas_shortcut,
    "normals": normals,
    "ensemble": ensemble,
    "tuned loop": tuned_loop,
}

for line in sys.stdin:
    request = json.loads(line)
    do = WORK[request["Work"]](request["Shape"])
    value = float(do())
    print(json.dumps({"Seconds": repeat(do), "Value": value}), flush=True)
