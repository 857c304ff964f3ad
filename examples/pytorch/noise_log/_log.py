"""Log the gradient noise of a PyTorch run on one device, under DDP or under fully_shard, for the track program.

demos/train_transformer.py is a whole training loop that uses it.

A step's gradient is a sum of independent parts, the rows: micro-batches on one device, and
what each worker sends to be reduced on several. The log compares the rows' norms with the
norm of their sum. Hooks take both during backward(), out of reach of unscaling and clipping,
and keep no gradient. The only traffic added is an all-reduce of nine numbers a step.
"""

import json
import math
import os
import weakref
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.distributed.fsdp import FSDPModule, FullyShardedDataParallel
from torch.distributed.fsdp._fully_shard._fsdp_collectives import _get_gradient_divide_factors
from torch.futures import Future
from torch.nn.parallel import DistributedDataParallel

Number = float | Tensor
Hook = Callable[[Any, Any], Future[Tensor]]

# DDP's communication hooks that average the gradients, and the type in which each does so.
AVERAGING_HOOKS: dict[Hook, torch.dtype] = {
    default_hooks.allreduce_hook: torch.float32,
    default_hooks.fp16_compress_hook: torch.float16,
    default_hooks.bf16_compress_hook: torch.bfloat16,
}


class NoiseLog:
    """Appends a JSON line a step. Each micro-batch must be its own random draw from all the data.

    Make it on every worker, once the model is wrapped or sharded and its weights are loaded.
    DDP has room for one communication hook, so pass yours as hook instead of registering it.
    """

    def __init__(
        self, model: nn.Module, path: str | os.PathLike[str], hook: Hook = default_hooks.allreduce_hook
    ) -> None:
        self.ddp = next((m for m in model.modules() if isinstance(m, DistributedDataParallel)), None)
        self.group = self.ddp.process_group if self.ddp else None
        self.workers = dist.get_world_size(self.group) if dist.is_initialized() else 1
        shards = _shards_of(model)
        _refuse_unmeasurable(model, self.ddp, shards, self.workers, hook)

        self.file, error = None, None
        try:
            if self.workers == 1 or dist.get_rank(self.group) == 0:
                self.file = _open_log(path)
                weakref.finalize(self, self.file.close)
        except OSError as cause:
            error = cause
        self._raise_on_all(error)

        self.norms = _Norms()
        self.has_measured = False
        self.positive_streak = 0
        if self.workers == 1:
            self.norms.watch_device(model)
        elif self.ddp:
            self.norms.watch_ddp(self.ddp, hook)
            self.device = self.ddp.device
        else:
            for shard in shards:
                self.norms.watch_shard(shard, self.workers)
            self.device = shards[0].device

    def write(
        self,
        step: int,
        micro_batches: Sequence[int],
        loss_scale: float = 1.0,
        *,
        weights: Sequence[Number] | None = None,
        lr: Number | None = None,
        loss: Number | None = None,
    ) -> None:
        """Log a step. Call it on every worker, after the step's last backward().

        micro_batches counts the examples (or sequences) behind each of this worker's backward passes.
        loss_scale is the factor on the losses: GradScaler.get_scale(), read before update().
        Without weights, the micro-batches' mean losses count equally. If the loss is instead
        divided by the tokens of the whole step, weights counts each micro-batch's tokens.
        lr and loss are for the plan program. The log holds the mean of the workers' losses.
        """
        totals, error = _Totals(failures=1), None
        try:
            if self.file:
                self.file.flush()  # whatever the last step failed to write
            line: dict[str, float | None] = {"step": int(step)}
            if lr is not None:
                line["lr"] = _finite(_float(lr))
            totals = self._own_totals(micro_batches, loss_scale, weights, loss)
        except Exception as cause:  # the other workers must not be left waiting
            error = cause
        self.norms.clear()
        if self.workers > 1:
            summed = torch.tensor(totals, dtype=torch.float64, device=self.device)
            dist.all_reduce(summed, group=self.group)
            totals = _Totals(*summed.tolist())
        if totals.failures:
            self._raise_on_all(error)

        if loss is not None:
            line["loss"] = _finite(totals.loss / self.workers)
        if totals.rows >= 2:  # an epoch's short last step may have only one
            line |= self._noise(totals, is_weighted=weights is not None)
            self.has_measured = True
        if self.file:
            self.file.write(json.dumps(line).encode() + b"\n")
            with suppress(OSError):  # the next step raises it, on every worker
                self.file.flush()

    def _own_totals(
        self, sizes: Sequence[int], loss_scale: float, weights: Sequence[Number] | None, loss: Number | None
    ) -> "_Totals":
        if min(sizes, default=0) < 1 or not 0 < loss_scale < math.inf:
            raise ValueError(f"micro_batches={sizes} and {loss_scale=} must be positive: is a batch empty?")
        if len(sizes) * self.workers < 2 and not self.has_measured:
            raise ValueError("noise is measured between rows: use at least 2 micro-batches or 2 workers")
        if weights is None:
            row_weights = [1 / len(sizes)] * len(sizes)
            size = sum(1 / float(n) for n in sizes) / len(sizes) ** 2
        else:
            row_weights, size = [_float(w) for w in weights], float(sum(sizes))
            if len(weights) != len(sizes) or not all(0 <= w < math.inf for w in row_weights):
                raise ValueError(f"{weights=} must hold a count of at least 0 for each of {len(sizes)} micro-batches")
        squares = [square / loss_scale**2 for square in self._squares_of_rows(len(sizes))]
        if len(squares) == 1:
            row_weights = [sum(row_weights)]
        return _Totals(
            rows=sum(w > 0 for w in row_weights),
            size=size,
            weight=sum(row_weights),
            squared_weight=sum(w**2 for w in row_weights),
            square=sum(squares),
            square_by_weight=sum(s / w for s, w in zip(squares, row_weights, strict=True) if w > 0),
            square_of_sum=_sum(self.norms.sums.values()) / loss_scale**2,
            loss=0 if loss is None else _float(loss),
        )

    def _squares_of_rows(self, micro_batches: int) -> list[float]:
        passes = self.norms.passes()
        if self.workers == 1:
            is_whole = len(passes) == micro_batches
            rule = "give each one backward(), and checkpoint shared layers with use_reentrant=False"
        elif self.ddp:
            if self.ddp._join_config.enable:
                raise ValueError("under join() a worker that has run out of batches has no row")
            is_whole = len(passes) == 1
            rule = "run all but the last under model.no_sync()"
        else:
            is_whole = len(passes) in (1, micro_batches) and all(p.keys() == passes[0].keys() for p in passes)
            rule = "let every sharded module reduce either each of them or only the last"
        if not (is_whole and self.norms.sums):
            raise RuntimeError(
                f"gradients arrived {len(passes)} times for {micro_batches} micro-batches: "
                f"call write() every step, and {rule}"
            )
        return [_sum(layers.values()) for layers in passes]

    def _noise(self, t: "_Totals", is_weighted: bool) -> dict[str, float | None]:
        """Describe the step as equal rows with the same mean and noise, which is what track reads.

        Rows gᵢ with shares aᵢ of the weight have the mean ḡ = Σaᵢgᵢ. Its variance has two estimates:

            spread   = (Σaᵢ‖gᵢ‖² − ‖ḡ‖²)/(n − 1)
            unbiased = (Σaᵢ²‖gᵢ‖² − q‖ḡ‖²)/(1 − q),   q = Σaᵢ²

        With equal shares they are the same. Otherwise the first takes tokens for independent, and
        finds signal in pure noise. The second assumes nothing, but swings below 0 where signal is
        strong, and is used only while it stays positive.
        """
        q = t.squared_weight / t.weight**2
        spread = (t.weight * t.square_by_weight - t.square_of_sum) / (t.rows - 1)
        unbiased = (t.square - q * t.square_of_sum) / (1 - q)
        if math.isfinite(unbiased):
            self.positive_streak = self.positive_streak + 1 if unbiased > 0 else 0
        variance = unbiased if self.positive_streak > 10 else spread
        if abs(spread) * (t.rows - 1) <= self.norms.rounding() * t.square_of_sum:
            variance = 0  # as far as their precision shows, the rows are identical
        mean_square = t.square_of_sum + (t.rows - 1) * variance
        batch = t.size if is_weighted else t.weight**2 / t.size
        overflowed = not math.isfinite(t.square + mean_square)
        return {
            "workers": round(t.rows),
            "row_size": round(batch / t.rows, 9),
            "mean_squared_norm": None if overflowed else mean_square,
            "squared_norm_of_mean": None if overflowed else t.square_of_sum,
        }

    def _raise_on_all(self, error: Exception | None) -> None:
        if self.workers > 1:
            errors: list[Exception | None] = [None] * self.workers
            dist.all_gather_object(errors, error, group=self.group)
            for rank, cause in enumerate(errors):
                if cause:
                    raise type(cause)(f"worker {rank}: {cause}") from error
        if error:
            raise error


class _Totals(NamedTuple):
    """Sums over a step's rows. Row i has the weight wᵢ, and adds aᵢgᵢ to the step's gradient."""

    rows: float = 0
    size: float = 0  # of the micro-batches: Σ examples if they are weighted, and Σw²/examples if not
    weight: float = 0
    squared_weight: float = 0
    square: float = 0  # Σ‖aᵢgᵢ‖²
    square_by_weight: float = 0  # Σ‖aᵢgᵢ‖²/wᵢ
    square_of_sum: float = 0  # ‖Σaᵢgᵢ‖²
    loss: float = 0
    failures: float = 0


class _Norms:
    """The hooks, and the squared norms that they take in one step. They hold no reference to a DDP model."""

    def __init__(self) -> None:
        self.parts: dict[int, dict[int, Tensor]] = defaultdict(dict)  # of the rows: in order of arrival, then by layer
        self.sums: dict[int, Tensor] = {}  # this worker's share of the step's, by layer
        self.types: set[torch.dtype] = set()  # that the gradients pass through

    def rounding(self) -> float:
        """Return the share of a squared norm that is in doubt."""
        return max(1e-6, *(torch.finfo(dtype).eps for dtype in self.types))

    def clear(self) -> None:
        self.parts.clear()
        self.sums.clear()

    def passes(self) -> list[dict[int, Tensor]]:
        """Join the parts into backward passes: a new one begins when a layer comes again."""
        passes: list[dict[int, Tensor]] = []
        for part in self.parts.values():
            if not passes or passes[-1].keys() & part.keys():
                passes.append({})
            passes[-1].update(part)
        return passes

    def watch_device(self, model: nn.Module) -> None:
        arrived: dict[int, Tensor] = {}

        def accumulate(parameter: Tensor) -> None:  # autograd.grad, which adds nothing to the step, stops short of this
            if (layer := id(parameter)) in arrived and parameter.grad is not None:
                square = self.parts[torch._C._current_graph_task_id()][layer] = arrived.pop(layer)
                self.sums[layer] = self._square(parameter.grad) if layer in self.sums else square

        def arrive(layer: int, gradient: Tensor | None) -> None:
            if gradient is not None:
                arrived[layer] = self._square(gradient)

        for parameter in _thawed(model.parameters()):
            parameter.register_hook(partial(arrive, id(parameter)))
            parameter.register_post_accumulate_grad_hook(accumulate)

    def watch_ddp(self, model: DistributedDataParallel, hook: Hook) -> None:
        group, workers = model.process_group, model.process_group.size()
        self.types.add(AVERAGING_HOOKS[hook])

        def reduce(_: None, bucket: dist.GradBucket) -> Future[Tensor]:  # type: ignore[name-defined]
            layer = bucket.index()
            self.parts[len(self.parts)] = {layer: self._square(bucket.buffer()) / workers**2}

            def measure(reduced: Future[Tensor]) -> Tensor:
                self.sums[layer] = self._square(reduced.value()) / workers
                return reduced.value()

            return hook(group, bucket).then(measure)

        model.register_comm_hook(None, reduce)

    def watch_shard(self, shard: Any, workers: int) -> None:
        original, replicas = shard._reduce_scatter_comm, workers // shard.mesh_info.shard_mesh_size

        def reduce_scatter(input_tensor: Tensor, **arguments: Any) -> Any:
            divisor = shard.gradient_divide_factor or workers
            # In float16, FSDP has already done part of the division.
            done = _get_gradient_divide_factors(None, None, input_tensor.dtype, "", divisor, True)[0] or 1
            self.parts[len(self.parts)] = {id(shard): self._square(input_tensor) * (done / divisor) ** 2}
            return original(input_tensor=input_tensor, **arguments)

        def accumulate(parameter: Any) -> None:
            self.sums[id(parameter)] = self._square(parameter.grad.to_local()) / replicas

        reduce_scatter.allocate = original.allocate  # type: ignore[attr-defined]
        shard._reduce_scatter_comm = reduce_scatter
        for parameter in _thawed(p.sharded_param for p in shard.fsdp_params):
            parameter.register_post_accumulate_grad_hook(accumulate)

    def _square(self, gradient: Tensor) -> Tensor:
        self.types.add(gradient.dtype)
        values = gradient.coalesce().values() if gradient.is_sparse else gradient
        if not values.is_contiguous():
            values = values.permute(values.dim_order())
        return _squared_norm((torch.view_as_real(values) if values.is_complex() else values).flatten())


def _squared_norm(values: Tensor) -> Tensor:
    """Sum a long vector in blocks, since float32 in one go loses three digits and float64 needs a copy."""
    count, is_half = values.numel(), values.itemsize < 4
    if count <= 2**12:
        values = values.float() if is_half else values
        return values.dot(values)
    if is_half and values.is_cpu and count > 2**16:  # a CPU widens by copying
        return torch.stack([_squared_norm(piece) for piece in values.split(2**16)]).sum()
    if rest := count % 1024:
        return _squared_norm(values[:-rest]) + _squared_norm(values[-rest:])
    blocks = values.view(-1, 1024)
    return _squared_norm(torch.linalg.vector_norm(blocks, dim=1, dtype=torch.float32 if is_half else None))


def _shards_of(model: nn.Module) -> list[Any]:
    """Return FSDP's groups of parameters. Modules that were sharded together list the same one."""
    modules = [module for module in model.modules() if isinstance(module, FSDPModule)]
    for module in modules:
        module.reshard()  # after a forward pass, the model may show gathered copies of its parameters
    return list(dict.fromkeys(shard for module in modules for shard in module._get_fsdp_state()._fsdp_param_groups))


def _refuse_unmeasurable(
    model: nn.Module, ddp: DistributedDataParallel | None, shards: list[Any], workers: int, hook: Hook
) -> None:
    if any(isinstance(module, FullyShardedDataParallel) for module in model.modules()):
        raise ValueError("FullyShardedDataParallel cannot be measured: use fully_shard")
    if any(getattr(shard.mesh_info, "shard_mesh_size", 1) < 2 for shard in shards):
        raise ValueError("fully_shard must shard over at least 2 workers: otherwise use DDP, or the plain model")
    if any(shard.mesh_info.mesh.size() != workers for shard in shards) or (ddp and shards):
        raise ValueError(
            "tensor, pipeline and expert parallelism cannot be measured: fully_shard must span all workers"
        )
    if workers == 1:
        return
    if any(isinstance(module, nn.SyncBatchNorm) for module in model.modules()):
        raise ValueError("SyncBatchNorm ties the workers' gradients together, so their spread is not the noise")
    if hook not in AVERAGING_HOOKS:
        raise ValueError(f"hook must be one of {[h.__name__ for h in AVERAGING_HOOKS]}, which average the gradients")
    if ddp and ddp._use_python_reducer:
        raise ValueError('optimize_ddp="python_reducer" bypasses the buckets that are measured')
    seen = ddp._module_parameters if ddp else [p.sharded_param for shard in shards for p in shard.fsdp_params]
    ids = set(map(id, seen))
    if missed := [name for name, p in model.named_parameters() if p.requires_grad and id(p) not in ids]:
        raise ValueError(
            f"{missed[0]} and {len(missed) - 1} more parameters are reduced by neither DDP's buckets nor fully_shard: "
            "pass the outermost model, without delay_all_reduce_named_params or ignored parameters"
        )


def _thawed(parameters: Iterable[Tensor]) -> Iterator[Tensor]:
    """Let each parameter take a hook, even if it is frozen until later in the run."""
    for parameter in parameters:
        if parameter.is_floating_point() or parameter.is_complex():
            required = parameter.requires_grad
            yield parameter.requires_grad_()
            parameter.requires_grad_(required)


def _sum(squares: Collection[Tensor]) -> float:
    device = next(iter(squares)).device
    return math.fsum(torch.stack([square.to(device) for square in squares]).tolist())


def _float(number: Number) -> float:
    return float(number.detach() if isinstance(number, Tensor) else number)


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _open_log(path: str | os.PathLike[str]) -> BinaryIO:
    if os.path.isfile(path):  # a killed run can leave half a line, which would spoil the next
        with open(path, "r+b") as log:
            log.truncate(sum(len(line) for line in log if line.endswith(b"\n")))
    return open(path, "ab")
