"""Remake the files beside this script with NumPy: python make.py"""

import os

import numpy as np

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
np.save("multipliers_nan.npy", np.array([2, np.nan]))

overflowed = np.ones((4, 2, 3), np.float16, order="F")
overflowed[2, 1, 0] = np.inf
np.save("overflowed.npy", overflowed)
np.savez("overflowed.npz", first=rows, second=overflowed)

name = "é\x1b[2J\n\t\x7f\x9b\u202e\U000e0041"
np.savez("escapes.npz", **{name: rows})
np.savez("escapes_nan.npz", **{name: rows * np.nan})
