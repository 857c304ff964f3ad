"""How a model is spread over workers, and whether it can be measured so."""

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.nn.parallel import DistributedDataParallel

from ._ddp import AVERAGING_HOOKS, Hook, bucket_norms
from ._fsdp import ShardNorms, parameters_of, shards_of
from ._norms import DeviceNorms, Norms


class Arrangement:
    def __init__(self, model: nn.Module, hook: Hook) -> None:
        if next(model.parameters(), None) is None:
            raise ValueError("the model has no parameters")
        self.model, self.hook = model, hook
        self.ddp = next((m for m in model.modules() if isinstance(m, DistributedDataParallel)), None)
        self.shards = shards_of(model)
        self.group = self.ddp.process_group if self.ddp else None
        self.workers = dist.get_world_size(self.group) if dist.is_initialized() else 1
        self._refuse_sharding()
        if self.workers > 1:
            self._refuse_reduction()
        # A shard's parameters may be offloaded.
        self.device: torch.device = self.shards[0].device if self.shards else next(model.parameters()).device

    def norms(self) -> Norms:
        if self.workers == 1:
            return DeviceNorms(self.model)
        return bucket_norms(self.ddp, self.hook) if self.ddp else ShardNorms(self.shards, self.workers)

    def _refuse_sharding(self) -> None:
        if any(isinstance(module, FullyShardedDataParallel) for module in self.model.modules()):
            raise ValueError("FullyShardedDataParallel cannot be measured: use fully_shard")
        if any(getattr(shard.mesh_info, "shard_mesh_size", 1) < 2 for shard in self.shards):
            raise ValueError("fully_shard must shard over at least 2 workers: otherwise use DDP, or the plain model")
        if any(shard.mesh_info.mesh.size() != self.workers for shard in self.shards) or (self.ddp and self.shards):
            raise ValueError(
                "tensor, pipeline and expert parallelism cannot be measured: fully_shard must span all workers"
            )

    def _refuse_reduction(self) -> None:
        if any(isinstance(module, nn.SyncBatchNorm) for module in self.model.modules()):
            raise ValueError("SyncBatchNorm ties the workers' gradients together, so their spread is not the noise")
        if self.hook not in AVERAGING_HOOKS:
            names = [hook.__name__ for hook in AVERAGING_HOOKS]
            raise ValueError(f"hook must be one of {names}, which average the gradients")
        if self.ddp and self.ddp._use_python_reducer:
            raise ValueError('optimize_ddp="python_reducer" bypasses the buckets that are measured')
        seen = set(map(id, self.ddp._module_parameters if self.ddp else parameters_of(self.shards)))
        if missed := [name for name, p in self.model.named_parameters() if p.requires_grad and id(p) not in seen]:
            raise ValueError(
                f"{missed[0]} and {len(missed) - 1} more parameters are reduced by neither DDP's buckets nor "
                "fully_shard: pass the outermost model, without delay_all_reduce_named_params or ignored parameters"
            )
