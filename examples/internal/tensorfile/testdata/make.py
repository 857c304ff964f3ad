"""Remake the files beside this script with NumPy and PyTorch: python make.py

In every file under good/, the value at place i in C order is (i - 5)/4.
"""

import gzip
import hashlib
import io
import os
import pickle
import warnings
import zipfile
from unittest import mock

import numpy as np
import torch


def ramp(*shape, dtype="<f4"):
    return ((np.arange(int(np.prod(shape))) - 5) / 4).astype(dtype).reshape(shape)


def npy_bytes(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def write_good():
    for width in 2, 4, 8:
        for endian, sign in ("little", "<"), ("big", ">"):
            for order in "CF":
                array = np.asarray(ramp(3, 2, 4, dtype=f"{sign}f{width}"), order=order)
                np.save(f"good/float{8 * width}_{endian}_{order}.npy", array)
    for major in 2, 3:
        with open(f"good/version{major}.npy", "wb") as file:
            np.lib.format.write_array(file, ramp(3, 2), version=(major, 0))
    np.save("good/vector.npy", ramp(7))
    np.save("good/tensor.npy", torch.tensor(ramp(3, 5).T.copy()).half().T.numpy())
    layers = {
        "out.weight": np.asfortranarray(ramp(3, 2, 1, 4, dtype=">f8")),
        "hidden/bias": ramp(3, 2, dtype="<f2"),
        "échelle": ramp(3),
    }
    np.savez("good/layers.npz", **layers)
    np.savez_compressed("good/layers_compressed.npz", **layers)
    np.savez("good/unnamed.npz", ramp(2, 3), ramp(2))
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 0):  # the records of an archive past 2 GiB
        np.savez("good/zip64.npz", **layers)


def write_bad():
    rows, tensor = ramp(3, 2), torch.tensor(ramp(3, 2))
    arrays = {
        "integers": rows.astype(np.int64),
        "unsigned": np.ones((3, 2), np.uint8),
        "booleans": rows > 0,
        "complex": rows.astype(np.complex64),
        "long_double": np.zeros((3, 2), np.longdouble),
        "bfloat16": tensor.bfloat16().view(torch.int16).numpy().view("V2"),
        "strings": np.array(["a", "b"]),
        "structured": np.zeros(3, [("weight", "<f4", (2,)), ("bias", "<f4")]),
        "dict": {"weight": rows},
        "scalar": np.float32(1),
        "no_rows": np.zeros((0, 2)),
        "no_columns": np.zeros((3, 0)),
    }
    for name, array in arrays.items():
        np.save(f"bad/{name}.npy", array)

    for name, first, second in [
        ("saved_twice.npy", np.save, np.save),
        ("saved_twice.npz", np.savez, np.savez),
        ("array_after_archive.npz", np.savez, np.save),
    ]:
        with open(f"bad/{name}", "wb") as file:
            first(file, rows)
            second(file, rows)

    np.savez("bad/no_layers.npz")
    np.savez("bad/ragged.npz", weight=rows, bias=ramp(2))
    np.savez("bad/labels.npz", weight=rows, labels=np.arange(3))
    np.savez("bad/escapes.npz", **{"\x1b[2J\nwiped": np.arange(3)})
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile("bad/duplicate.npz", "w") as archive:
        for _ in range(2):
            archive.writestr(zipfile.ZipInfo("weight.npy"), npy_bytes(rows))
    with zipfile.ZipFile("bad/bzip2.npz", "w") as archive:
        archive.writestr(zipfile.ZipInfo("weight.npy"), npy_bytes(rows), zipfile.ZIP_BZIP2)
    with zipfile.ZipFile("bad/notes.npz", "w") as archive:
        archive.writestr(zipfile.ZipInfo("notes.txt"), "step 10")

    torch.save({"weight": tensor}, "bad/torch.pt")
    torch.save(tensor, "bad/torch_legacy.pt", _use_new_zipfile_serialization=False)
    with open("bad/array.pkl", "wb") as file:
        pickle.dump(rows, file)
    with open("bad/array.npy.gz", "wb") as file:
        file.write(gzip.compress(npy_bytes(rows), mtime=0))
    np.savetxt("bad/rows.csv", rows, delimiter=",")
    np.savetxt("bad/rows_utf16.csv", rows, delimiter=",", encoding="utf-16")
    rows.tofile("bad/raw.bin")


def write_float16_digest():
    """Hash every float16 but NaN, in order of their bits, as little-endian float32."""
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with open("float16.sha256", "w") as file:
        print(hashlib.sha256(halves[~np.isnan(halves)].astype("<f4").tobytes()).hexdigest(), file=file)


os.chdir(os.path.dirname(os.path.abspath(__file__)))
os.makedirs("good", exist_ok=True)
os.makedirs("bad", exist_ok=True)
write_good()
write_bad()
write_float16_digest()
