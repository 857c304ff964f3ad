"""Log the gradient noise of a DistributedDataParallel run, for the track program.

Copy this file. train.py beside it is a whole training loop that uses it.
"""

import json
import math
import os
from collections.abc import Sequence
from typing import TextIO

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.futures import Future
from torch.nn.parallel import DistributedDataParallel


class NoiseLog:
    """Appends a JSON line a step, with the scalars that estimator.FromNorms needs.

    Each worker's gradient is a row, so each must draw its own random examples,
    and its loss must be their mean. The norms are taken on both sides of the
    all-reduce that DDP does anyway, where unscaling and clipping cannot reach
    them. The only traffic added is an all-reduce of two numbers a step.

    It takes DDP's one communication hook, and does not work under model.join().
    SyncBatchNorm, or a loss divided by all workers' tokens, ties the rows together.
    """

    def __init__(self, model: DistributedDataParallel, path: str | os.PathLike[str]) -> None:
        self.group = model.process_group
        if self.group.size() < 2:
            raise ValueError("noise is measured between workers: start at least 2")
        # Squared norms by bucket, before and after the all-reduce.
        self.own: dict[int, Tensor] = {}
        self.mean: dict[int, Tensor] = {}
        self.reductions = 0
        model.register_comm_hook(None, self._reduce)
        self.file = _open_log(path) if self.group.rank() == 0 else None

    def write(self, step: int, micro_batches: Sequence[int], loss_scale: float = 1.0) -> None:
        """Log a step. Call it on every worker, after the step's last backward().

        micro_batches counts the examples (or sequences) behind each of this worker's backward
        passes, whose mean losses count equally. loss_scale is the factor on the
        losses: GradScaler.get_scale(), read before update().
        """
        reductions, self.reductions = self.reductions, 0
        if reductions != 1:
            raise RuntimeError(
                f"gradients were all-reduced {reductions} times in step {step}, not once: call "
                "write() every step, and run all micro-batches but the last under model.no_sync()"
            )
        if min(micro_batches, default=0) < 1 or not loss_scale > 0:
            raise ValueError(f"{micro_batches=} and {loss_scale=} must be positive")
        own, mean = _drain(self.own), _drain(self.mean)
        # This worker's variance, as a share of one example's. Unequal workers,
        # which DDP weighs equally, act as equal ones of the mean share.
        share = sum(1 / size for size in micro_batches) / len(micro_batches) ** 2
        totals = torch.stack([own, own.new_tensor(share)])
        dist.all_reduce(totals, group=self.group)
        if self.file is None:
            return
        mean_own, mean_share = (totals / self.group.size()).tolist()
        norms = [norm / loss_scale**2 for norm in (mean_own, mean.item())]
        overflowed = not all(map(math.isfinite, norms))
        line = {
            "step": step,
            "workers": self.group.size(),
            "row_size": 1 / mean_share,
            "mean_squared_norm": None if overflowed else norms[0],
            "squared_norm_of_mean": None if overflowed else norms[1],
        }
        self.file.write(json.dumps(line) + "\n")

    def _reduce(self, _: None, bucket: dist.GradBucket) -> Future[Tensor]:  # type: ignore[name-defined]
        index = bucket.index()
        self.reductions += index == 0
        self.own[index] = _squared_norm(bucket.buffer())

        def measure(reduced: Future[Tensor]) -> Tensor:
            self.mean[index] = _squared_norm(reduced.value())
            return reduced.value()

        return allreduce_hook(self.group, bucket).then(measure)


def _squared_norm(gradient: Tensor) -> Tensor:
    values = gradient.coalesce().values() if gradient.is_sparse else gradient
    return values.double().square().sum()


def _drain(by_bucket: dict[int, Tensor]) -> Tensor:
    """Sum in a fixed order, and forget the buckets, which DDP may rearrange."""
    return torch.stack([by_bucket.pop(index) for index in sorted(by_bucket)]).sum()


def _open_log(path: str | os.PathLike[str]) -> TextIO:
    if os.path.isfile(path):  # a killed run can leave half a line, which would spoil the next
        with open(path, "r+b") as log:
            log.truncate(sum(len(line) for line in log if line.endswith(b"\n")))
    return open(path, "a", buffering=1)
