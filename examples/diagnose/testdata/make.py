"""Remake the files beside this script with NumPy and safetensors: python make.py"""

import os

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

os.chdir(os.path.dirname(os.path.abspath(__file__)))

# The columns have means 3 and 2, and sample variances 14/3 and 8/3.
rows = np.array([[1, 2], [3, 0], [2, 4], [6, 2]], np.float32)
np.save("rows.npy", rows)
np.save("one_row.npy", rows[:1])
np.savez_compressed("layers.npz", weight=rows[:, :1, None].astype(">f8"), bias=rows[:, 1].astype("<f2"))
np.savez("frozen.npz", trained=rows, frozen=np.zeros((4, 3)))
np.save("unequal.npy", np.array([4.0, 2.0]))

np.save("multipliers.npy", np.array([2, 0.5]))
np.savez("multipliers.npz", bias=np.float32(0.5), weight=np.array([[2.0]]))
np.save("multipliers_column.npy", np.array([[2], [0.5]]))
np.save("multipliers_adam.npy", np.array([98.5, 98.5]))
np.save("multipliers_nan.npy", np.array([2, np.nan]))

overflowed = np.ones((4, 2, 3), np.float16, order="F")
overflowed[2, 1, 0] = np.inf
np.save("overflowed.npy", overflowed)
np.savez("overflowed.npz", first=rows, second=overflowed)

name = "é\x1b[2J\n\t\x7f\x9b\u202e\U000e0041"
np.savez("escapes.npz", allow_pickle=False, **{name: rows})
np.savez("escapes_nan.npz", allow_pickle=False, **{name: rows * np.nan})

# safetensors puts these in the other order.
layers = {"weight": rows[:, :1, None].astype(ml_dtypes.bfloat16), "bias": rows[:, 1].copy()}
save_file(layers, "layers.safetensors")
save_file({"weight": np.array([[2]], "<f2"), "bias": np.array(0.5), "step": np.array(10)}, "multipliers.safetensors")

# The loss has mean 6 and sample variance 2/3.
counts = np.array([1, 3, 2, 2])
np.savez("extras.npz", loss=np.array([5.0, 6, 7, 6]), weight=rows, counts=counts, epoch=np.array(3.0))
np.save("counts.npy", counts)
