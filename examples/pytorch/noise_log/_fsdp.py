"""The norms under fully_shard (FSDP2). Its private names are used here alone, and only for a model that is sharded."""

from typing import Any

import torch
from torch import Tensor, nn

from ._norms import Norms, Pass, thawed

Shard = Any  # an FSDPParamGroup


def shards_of(model: nn.Module) -> list[Shard]:
    """Return FSDP's groups of parameters. Modules that were sharded together list the same one."""
    # The class is found by its name, as it has moved between versions.
    modules: list[Any] = [m for m in model.modules() if any(c.__name__ == "FSDPModule" for c in type(m).__mro__)]
    if not modules:
        return []
    states = [module._get_fsdp_state() for module in modules]
    if _version() < (2, 11) or not hasattr(states[0], "_fsdp_param_groups"):
        raise ValueError(f"fully_shard (FSDP2) cannot be measured under PyTorch {torch.__version__}: use 2.13, or DDP")
    shards = list(dict.fromkeys(shard for state in states for shard in state._fsdp_param_groups))
    if _version() < (2, 13) and any(p.offload_to_cpu for shard in shards for p in shard.fsdp_params):
        raise ValueError(
            f"fully_shard (FSDP2) with CPUOffloadPolicy cannot be measured under PyTorch {torch.__version__}, "
            "which lets a hook read a gradient that is still being copied: use 2.13 or later"
        )
    for module in modules:
        module.reshard()  # after a forward pass, the model may show gathered copies of its parameters
    return shards


def parameters_of(shards: list[Shard]) -> list[Tensor]:
    return [p.sharded_param for shard in shards for p in shard.fsdp_params]


def _version() -> tuple[int, ...]:
    return tuple(int(part) for part in torch.__version__.split(".")[:2])  # so a nightly counts as its release


class ShardNorms(Norms):
    """The rows are what each worker sends to be reduced: every micro-batch, or their sum."""

    rule = "let every sharded module reduce either each of them or only the last"

    def __init__(self, shards: list[Shard], workers: int) -> None:
        super().__init__()
        self.shards, self.workers = shards, workers

    def is_whole(self, passes: list[Pass], micro_batches: int) -> bool:
        return len(passes) in (1, micro_batches) and all(p.keys() == passes[0].keys() for p in passes)

    def attach(self) -> None:
        for shard in self.shards:
            self.watch(shard)

    def watch(self, shard: Shard) -> None:
        from torch.distributed.fsdp._fully_shard._fsdp_collectives import _get_gradient_divide_factors

        original, replicas = shard._reduce_scatter_comm, self.workers // shard.mesh_info.shard_mesh_size

        def reduce_scatter(input_tensor: Tensor, **arguments: Any) -> Any:
            divisor = shard.gradient_divide_factor or self.workers
            # In float16, FSDP has already done part of the division.
            done = _get_gradient_divide_factors(None, None, input_tensor.dtype, "", divisor, True)[0] or 1
            self.parts[len(self.parts)] = {id(shard): self.square(input_tensor) * (done / divisor) ** 2}
            return original(input_tensor=input_tensor, **arguments)

        def accumulate(parameter: Any) -> None:
            self.sums[id(parameter)] = self.square(parameter.grad.to_local()) / replicas

        reduce_scatter.allocate = original.allocate  # type: ignore[attr-defined]
        shard._reduce_scatter_comm = reduce_scatter
        self.hooks.callback(setattr, shard, "_reduce_scatter_comm", original)
        for parameter in thawed(parameters_of([shard])):
            self.hooks.enter_context(parameter.register_post_accumulate_grad_hook(accumulate))
