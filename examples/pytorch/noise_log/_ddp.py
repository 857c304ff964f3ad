"""The norms under DistributedDataParallel, where the rows are the workers."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.futures import Future
from torch.nn.parallel import DistributedDataParallel

from ._norms import Norms, Pass

Hook = Callable[[Any, Any], Future[Tensor]]

# DDP's communication hooks that average the gradients, and the type in which each does so.
AVERAGING_HOOKS: dict[Hook, torch.dtype] = {
    default_hooks.allreduce_hook: torch.float32,
    default_hooks.fp16_compress_hook: torch.float16,
    default_hooks.bf16_compress_hook: torch.bfloat16,
}

# DDP never gives up its hook, so the next log of a model takes over that of a closed one.
_released: "weakref.WeakKeyDictionary[DistributedDataParallel, BucketNorms]" = weakref.WeakKeyDictionary()


def bucket_norms(model: DistributedDataParallel, hook: Hook) -> "BucketNorms":
    norms = _released.pop(model, None) or BucketNorms(model)
    norms.hook, norms.types = hook, {AVERAGING_HOOKS[hook]}
    return norms


class BucketNorms(Norms):
    rule = "run all but the last under model.no_sync()"
    hook: Hook

    def __init__(self, model: DistributedDataParallel) -> None:
        super().__init__()
        self.model = weakref.ref(model)  # the collector cannot see a cycle through DDP's reducer
        model.register_comm_hook(model.process_group, self.reduce)

    def attach(self) -> None:
        """The hook is there throughout."""

    def release(self) -> None:
        super().release()
        if (model := self.model()) is not None:
            _released[model] = self

    def is_whole(self, passes: list[Pass], micro_batches: int) -> bool:
        if (model := self.model()) is not None and model._join_config.enable:
            raise ValueError("under join() a worker that has run out of batches has no row")
        return len(passes) == 1

    def reduce(self, group: dist.ProcessGroup, bucket: dist.GradBucket) -> Future[Tensor]:  # type: ignore[name-defined]
        if not self.is_on:
            return self.hook(group, bucket)
        layer, workers = bucket.index(), group.size()
        self.parts[len(self.parts)] = {layer: self.square(bucket.buffer()) / workers**2}

        def measure(reduced: Future[Tensor]) -> Tensor:
            self.sums[layer] = self.square(reduced.value()) / workers
            return reduced.value()

        return self.hook(group, bucket).then(measure)
