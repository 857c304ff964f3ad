"""Remake the safetensors, bfloat16 and integer files beside this script: python make_other_types.py

As in make.py, the value at place i in C order is (i - 5)/4 in every file under good/.
"""

import hashlib
import math
import os
from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors.numpy
import safetensors.torch
import torch


def ramp(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return ((torch.arange(math.prod(shape)) - 5) / 4).to(dtype).reshape(shape)


def write_safetensors() -> None:
    layers = {
        "hidden/bias": ramp(3, 2, dtype=torch.float16),
        "hidden.weight": ramp(3, 2, 4, dtype=torch.bfloat16),
        'échelle "1"': ramp(3),
        "out.weight": ramp(3, 2, 1, 4, dtype=torch.float64),
    }
    safetensors.torch.save_file(layers, "good/layers.safetensors", metadata={"step": "10"})
    safetensors.numpy.save_file({"rows": ramp(3, 5).numpy()}, "good/numpy.safetensors")

    rows = ramp(3, 2)
    bad = {
        "no_layers": {},
        "labels": {"weight": rows, "labels": torch.arange(3)},
        "float8": {"weight": rows.to(torch.float8_e4m3fn)},
        "ragged": {"bias": ramp(2), "weight": rows},
        "scalar": {"loss": torch.tensor(1.0), "weight": rows},
        "empty": {"unused": torch.zeros(3, 0), "weight": rows},
    }
    for name, tensors in bad.items():
        safetensors.torch.save_file(tensors, f"bad/{name}.safetensors")


def write_bfloat16() -> None:
    """Save bfloat16 with NumPy, and repair the file as its refusal advises."""
    path = "bad/ml_dtypes.npy"
    np.save(path, ramp(3, 2).numpy().astype(ml_dtypes.bfloat16))
    a = np.load(path)
    np.save("good/widened.npy", (a.view(np.uint16).astype(np.uint32) << 16).view(np.float32))


def write_bfloat16_digest() -> None:
    """Hash every bfloat16 but NaN, in order of their bits, as little-endian float32."""
    values = torch.from_numpy(np.arange(1 << 16, dtype=np.uint16)).view(torch.bfloat16).float()
    digest = hashlib.sha256(values[~values.isnan()].numpy().astype("<f4").tobytes())
    Path("bfloat16.sha256").write_text(digest.hexdigest() + "\n")


def write_integers() -> None:
    """Each array holds the least value of its type, 1, and the greatest."""
    types = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
    arrays = {t.name: np.array([np.iinfo(t).min, 1, np.iinfo(t).max], t) for t in types}
    arrays["bool"] = np.array([False, True, True])
    safetensors.numpy.save_file(arrays, "integers.safetensors")
    big_endian = {name: a.astype(a.dtype.newbyteorder(">")) for name, a in arrays.items()}
    np.savez("integers.npz", allow_pickle=False, **big_endian)


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    write_safetensors()
    write_bfloat16()
    write_bfloat16_digest()
    write_integers()
