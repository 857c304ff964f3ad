"""The log of a transformer, on one device and on four real gloo workers, is held against a plain loop in float64."""

import functools
import gc
import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any
from unittest import mock

import pytest
import torch
import torch._dynamo  # DDP and the optimisers import it, and forked workers then need not
import torch.distributed as dist
import torch.distributed.nn  # as in train.py
from torch import Tensor, nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import bf16_compress_hook
from torch.distributed.algorithms.ddp_comm_hooks.powerSGD_hook import powerSGD_hook
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.multiprocessing.spawn import start_processes
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.nn.utils import parameters_to_vector
from torch.utils.checkpoint import checkpoint

import train
from helpers import (
    HAS_FSDP,
    CPUOffloadPolicy,
    FSDPModule,
    MixedPrecisionPolicy,
    fully_shard,
    lagging_device,
    linear,
    read,
    without_norms,
)
from noise_log import NoiseLog
from transformer import PADDING, Transformer, sequences, token_loss

WORKERS, STEPS = 4, 3  # DDP rebuilds its buckets after the first step
VOCABULARY, LENGTH = 13, 7  # FSDP must pad these
RATE, CLIP = 0.5, 0.1
Report = Callable[..., Any]


def network() -> Transformer:
    torch.manual_seed(0)
    return Transformer(VOCABULARY, LENGTH, width=16, depth=1)


def tied() -> Transformer:
    model = network()
    model.head.weight = model.embedding.weight
    return model


def sparse() -> Transformer:
    model = network()
    model.embedding.sparse = True
    return model


def with_unused_layer() -> Transformer:
    """The layer is the last, and so fills DDP's first bucket."""
    model = network()
    model.unused = nn.Linear(32, 32)
    return model


def checkpointed() -> Transformer:
    model = network()
    model.norm.forward = functools.partial(checkpoint, model.norm.forward, use_reentrant=True)  # type: ignore[method-assign]
    return model


def replicate(model: nn.Module, **options: Any) -> DDP:
    return DDP(model, bucket_cap_mb=0.001, **options)


def shard(model: Any, shape: tuple[int, ...] = (WORKERS,), divisor: float | None = None, **options: Any) -> Any:
    mesh = init_device_mesh("cpu", shape, mesh_dim_names=("replicate", "shard")[-len(shape) :])
    for module in (*model.blocks, model):
        fully_shard(module, mesh=mesh, **options)
        if divisor:
            module.set_gradient_divide_factor(divisor)
            module.set_force_sum_reduction_for_comms(True)  # gloo cannot multiply as it sums
    return model


def shard_head_with_norm(model: Transformer) -> Any:
    fully_shard([model.norm, model.head])
    return fully_shard(model)


@dataclass(frozen=True)
class Case:
    name: str
    wrap: Callable[[Any], nn.Module] | None = None  # None is one device
    sizes: tuple[list[int], ...] = ([3, 3],) * WORKERS  # each worker's micro-batches
    build: Callable[[], Transformer] = network
    reduces_each: bool = False  # micro-batch, and not only the last
    over_all_tokens: bool = False
    summed: bool = False  # over the workers, and not averaged
    scaled: bool = False
    overflow_at: int | None = None
    compressed: bool = False
    every: int = 1
    tolerance: float = 1e-5  # float32 gradients, against float64

    def batches(self, step: int, rank: int) -> list[tuple[Tensor, Tensor]]:
        torch.manual_seed(100 * step + rank)
        return [sequences(size, VOCABULARY, LENGTH) for size in self.sizes[rank]]

    def all_tokens(self, step: int) -> int:
        return sum(tokens(targets) for rank in range(len(self.sizes)) for _, targets in self.batches(step, rank))


def tokens(targets: Tensor) -> int:
    return int((targets != PADDING).sum())


def everything(case: Case) -> Case:
    return replace(case, name=f"{case.name}, tokens, scaled", over_all_tokens=True, scaled=True, overflow_at=2)


UNEQUAL = ([2, 1], [5, 3], [1, 1], [2, 6])
HALF = MixedPrecisionPolicy(param_dtype=torch.float16)
ONE_DEVICE = [
    Case("device", sizes=([4, 4, 4],)),
    Case("device, unequal", sizes=([6, 1, 3],)),
    Case("device, tied", sizes=([2, 2],), build=tied),
    Case("device, sparse", sizes=([2, 2],), build=sparse),
    Case("device, checkpointed", sizes=([2, 2],), build=checkpointed),
    Case("device, every second step", sizes=([2, 2],), every=2),
    Case("device, every third step", sizes=([6, 1, 3],), over_all_tokens=True, every=3),
    everything(Case("device", sizes=([6, 1, 3],), build=checkpointed)),
]
ON_WORKERS = [
    Case("ddp", replicate),
    Case("ddp, unequal", replicate, ([6], [12, 4], [1, 1, 1], [2])),
    Case("ddp, sparse", replicate, build=sparse),
    Case("ddp, static graph", functools.partial(replicate, static_graph=True), ([3],) * WORKERS),
    Case(
        "ddp, unused layer skipped",
        functools.partial(replicate, find_unused_parameters=True, skip_all_reduce_unused_params=True),
        build=with_unused_layer,
    ),
    Case("ddp, compressed", replicate, compressed=True, tolerance=2**-7),
    Case("ddp, every third step", replicate, UNEQUAL, every=3),
    everything(Case("ddp", functools.partial(replicate, gradient_as_bucket_view=True), UNEQUAL)),
    Case("fsdp", shard),
    Case("fsdp, each reduced", shard, UNEQUAL, build=tied, reduces_each=True),
    Case("fsdp, grouped", shard_head_with_norm, build=checkpointed, reduces_each=True),
    Case("fsdp, hybrid", functools.partial(shard, shape=(2, 2))),
    Case("fsdp, summed", functools.partial(shard, divisor=1), UNEQUAL, over_all_tokens=True, summed=True),
    Case("fsdp, float16", functools.partial(shard, mp_policy=HALF), scaled=True, tolerance=2**-7),
    Case("fsdp, every third step", shard, UNEQUAL, every=3),
    everything(Case("fsdp", shard, UNEQUAL)),
    everything(Case("fsdp, each reduced", shard, UNEQUAL, reduces_each=True)),
]
ON_WORKERS = [case for case in ON_WORKERS if HAS_FSDP or not case.name.startswith("fsdp")]
if "skip_all_reduce_unused_params" not in inspect.signature(DDP).parameters:
    ON_WORKERS = [case for case in ON_WORKERS if case.build is not with_unused_layer]
WRAPS: list[Callable[[Any], Any]] = [replicate, shard] if HAS_FSDP else [replicate]


@contextmanager
def unreduced(model: Any) -> Iterator[None]:
    if isinstance(model, FSDPModule):
        model.set_requires_gradient_sync(False)
        yield
        model.set_requires_gradient_sync(True)
    else:
        with model.no_sync() if isinstance(model, DDP) else nullcontext():
            yield


def run(case: Case, rank: int, folder: Path) -> None:
    model = case.wrap(case.build()) if case.wrap else case.build()
    optimizer = torch.optim.SGD(model.parameters(), lr=RATE)
    scaler = torch.amp.GradScaler("cpu", init_scale=1000, growth_interval=1, enabled=case.scaled)
    options = {"hook": bf16_compress_hook} if case.compressed else {}
    noise = NoiseLog(model, folder / f"{case.name}.jsonl", every=case.every, **options)
    for step in range(1, STEPS + 1):
        optimizer.zero_grad()
        batches, losses = case.batches(step, rank), []
        for i, (inputs, targets) in enumerate(batches, start=1):
            with nullcontext() if case.reduces_each or i == len(batches) else unreduced(model):
                share = len(case.sizes) * tokens(targets) / case.all_tokens(step)
                losses.append(token_loss(model(inputs).float(), targets))
                losses[-1] *= share if case.over_all_tokens else 1 / len(batches)
                factor = math.inf if (step, rank) == (case.overflow_at, len(case.sizes) - 1) else 1
                scaler.scale(factor * losses[-1] / (WORKERS if case.summed else 1)).backward()
        scaler.unscale_(optimizer)
        if case.build is not sparse:
            nn.utils.clip_grad_norm_(model.parameters(), CLIP)
        weights = [tokens(targets) for _, targets in batches] if case.over_all_tokens else None
        noise.write(step, case.sizes[rank], scaler.get_scale(), weights=weights, lr=RATE, loss=sum(losses))
        scaler.step(optimizer)
        scaler.update()
    trained = parameters_to_vector(getattr(p, "full_tensor", p.detach)() for p in model.parameters())
    torch.save(trained.detach(), folder / f"{case.name}-{rank}.pt")


@functools.cache
def directly(name: str) -> tuple[list[dict[str, float | None]], Tensor]:
    """Return the lines and the trained weights of a loop with no hooks, workers, loss scale or accumulation."""
    [case] = [case for case in ONE_DEVICE + ON_WORKERS if case.name == name]
    model, lines = case.build().double(), []
    for step in range(1, STEPS + 1):
        rows, shares, variances, mean_loss = [], [], [], 0.0
        for rank in range(len(case.sizes)):
            batches = case.batches(step, rank)
            for row in [batches] if case.wrap and not case.reduces_each else [[batch] for batch in batches]:
                counts = torch.tensor([tokens(y) if case.over_all_tokens else 1 for _, y in row]).double()
                loss = torch.stack([token_loss(model(x), y) for x, y in row]) @ counts / counts.sum()
                model.zero_grad()
                loss.backward()
                gradients = [torch.zeros_like(p) if p.grad is None else p.grad.to_dense() for p in model.parameters()]
                rows.append(parameters_to_vector(gradients))
                shares.append(float(counts.sum()) if case.over_all_tokens else 1)
                variances.append(sum(1 / len(x) for x, _ in row) / len(row) ** 2)
                mean_loss += shares[-1] * loss.item()
        a, g = torch.tensor(shares).double() / sum(shares), torch.stack(rows)
        mean, overflowed = a @ g, step == case.overflow_at
        examples = sum(map(sum, case.sizes))
        line = {
            "step": step,
            "lr": RATE,
            "batch_size": examples,
            "loss": mean_loss / sum(shares),
            "workers": len(rows),
            "row_size": examples / len(rows) if case.over_all_tokens else len(rows) / sum(variances),
            "mean_squared_norm": None if overflowed else float(a @ g.square().sum(dim=1)),
            "squared_norm_of_mean": None if overflowed else float(mean @ mean),
        }
        lines.append(without_norms(line) if step % case.every else line)
        assert mean.norm() > CLIP
        update = mean if case.build is sparse else mean * CLIP / mean.norm()
        if not overflowed:
            weights = parameters_to_vector(model.parameters()).detach()
            nn.utils.vector_to_parameters(weights - RATE * update, model.parameters())
    return lines, parameters_to_vector(model.parameters()).detach()


def check_traffic(rank: int, folder: Path) -> None:
    world: Any = dist.group.WORLD

    def collectives_in_a_step(model: Any, noise: NoiseLog | None) -> int:
        before = world._get_sequence_number_for_group()
        model(torch.ones(4)).backward()
        if noise:
            with mock.patch.object(dist, "all_reduce", wraps=dist.all_reduce) as all_reduce:
                noise.write(1, [1])
            assert [len(call.args[0]) for call in all_reduce.call_args_list] == [11]
        return int(world._get_sequence_number_for_group() - before)

    wraps: list[Any] = [DDP, fully_shard] if HAS_FSDP else [DDP]
    for wrap in wraps:
        plain, logged = wrap(linear()), wrap(linear())
        noise = NoiseLog(logged, folder / "traffic.jsonl")
        assert collectives_in_a_step(logged, noise) == collectives_in_a_step(plain, None) + 1


def check_errors_reach_all(rank: int, folder: Path) -> None:
    for model in (wrap(network()) for wrap in WRAPS):
        with pytest.raises(FileNotFoundError, match=r"worker 0: .*no such folder"):
            NoiseLog(model, folder / "no such folder" / "log.jsonl")
        path = folder / f"errors in {type(model).__name__}.jsonl"
        noise = NoiseLog(model, path)

        def step(size: int = 1, model: Any = model, noise: NoiseLog = noise, **arguments: Any) -> None:
            inputs, targets = sequences(1, VOCABULARY, LENGTH)
            model.zero_grad()
            token_loss(model(inputs), targets).backward()
            noise.write(1, [size], **arguments)

        with pytest.raises(RuntimeError, match="arrived 0 times"):
            noise.write(1, [1])
        with pytest.raises(ValueError, match=r"worker 2: micro_batches=\[0\].*empty"):
            step(size=0 if rank == 2 else 1)
        with pytest.raises(ValueError, match=r"worker 3: .*loss_scale=nan"):
            step(loss_scale=math.nan if rank == 3 else 1)
        with pytest.raises(ValueError, match=r"worker 1: weights=\[-1\]"):
            step(weights=[-1 if rank == 1 else 1])
        with pytest.raises(TypeError, match=r"worker 1: .*list"):
            step(lr=[0.1] if rank == 1 else 0.1)
        if rank == 0:
            disk = noise._lines.file = mock.Mock(wraps=noise._lines.file)
            disk.flush.side_effect = [None, *[OSError("full")] * 3]
        step()
        with pytest.raises(OSError, match="worker 0: full"):
            step()
        if rank == 0:
            disk.flush.side_effect = None
        step()
        assert rank > 0 or len(read(path)) == 2


def check_misused_accumulation(rank: int, folder: Path) -> None:
    inputs, targets = sequences(1, VOCABULARY, LENGTH)
    for wrap, rule in zip(WRAPS, ["no_sync", "every sharded module"], strict=False):
        model = wrap(network())
        noise = NoiseLog(model, folder / "unwritten.jsonl")
        for reduces in (False, True):
            if wrap is shard:
                model.blocks[0].set_requires_gradient_sync(reduces)
            token_loss(model(inputs), targets).backward()
        with pytest.raises(RuntimeError, match=f"2 times for 2 micro-batches.*{rule}"):
            noise.write(1, [1, 1])


def check_refusals(rank: int, folder: Path) -> None:
    def refused(model: Any, cause: str, **options: Any) -> None:
        with pytest.raises(ValueError, match=cause):
            NoiseLog(model, folder / "refused.jsonl", **options)
        assert not (folder / "refused.jsonl").exists()

    refused(replicate(network()).module, "pass the outermost model")
    model = network()
    delayed = [("head.weight", model.head.weight)]
    refused(
        DDP(model, delay_all_reduce_named_params=delayed, param_to_hook_all_reduce=model.norm.weight),
        r"head\.weight.*delay_all_reduce_named_params",
    )
    with torch._dynamo.config.patch(optimize_ddp="python_reducer"), mock.patch.object(torch, "_inductor"):
        refused(replicate(network()), "python_reducer")
    refused(replicate(network()), "hook must be", hook=powerSGD_hook)

    refused(FullyShardedDataParallel(network(), device_id=torch.device("cpu")), "use fully_shard")

    offloaded = shard(network(), offload_policy=CPUOffloadPolicy(pin_memory=False))
    if HAS_FSDP:
        model = network()
        refused(shard(model, ignored_params={model.head.weight}), r"head\.weight.*ignored")
        refused(shard(network(), shape=(WORKERS, 1)), "at least 2 workers")
        mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("data", "tensor"))
        refused(fully_shard(network(), mesh=mesh["data"]), "tensor, pipeline and expert")
        refused(fully_shard(nn.SyncBatchNorm(4)), "SyncBatchNorm")
        with mock.patch.object(torch, "__version__", "2.10.0"):
            refused(shard(network()), r"FSDP2.*PyTorch 2\.10")
        with mock.patch.object(torch, "__version__", "2.11.0"):
            NoiseLog(shard(network()), folder / "unwritten.jsonl")
        with mock.patch.object(torch, "__version__", "2.13.0a0+git1"):
            NoiseLog(offloaded, folder / "unwritten.jsonl")
    with mock.patch.object(torch, "__version__", "2.12.1") if torch.__version__ >= "2.13" else nullcontext():
        refused(offloaded, r"CPUOffloadPolicy.*PyTorch 2\.1[12]" if HAS_FSDP else "FSDP2.*use 2.13")

    joined = DDP(linear())
    noise = NoiseLog(joined, folder / "unwritten.jsonl")
    with joined.join():
        joined(torch.ones(4)).backward()
        with pytest.raises(ValueError, match=r"join\(\)"):
            noise.write(1, [1])


def check_errors_wait_for_the_next_norms(rank: int, folder: Path) -> None:
    model, path = DDP(linear()), folder / "late.jsonl"
    with lagging_device():
        noise = NoiseLog(model, path, every=4)
        for step in range(1, 7):
            model.zero_grad()
            model(torch.randn(4)).backward()
            with pytest.raises(ValueError, match=r"worker 2: .*empty") if step == 4 else nullcontext():
                noise.write(step, [0 if (rank, step) in [(2, 2), (1, 6)] else 1])
        with pytest.raises(ValueError, match="empty") if rank == 1 else nullcontext():
            noise.close()
    assert rank > 0 or [line["step"] for line in read(path)] == [1, 3, 4, 5]


def check_a_closed_log_makes_room(rank: int, folder: Path) -> None:
    model, path = DDP(linear(1)), folder / "reopened.jsonl"
    for step in (1, 2):
        noise = NoiseLog(model, path)
        model.zero_grad()
        model(torch.tensor([step * rank]).float()).backward()
        noise.write(step, [1])
        noise.close()
    assert rank > 0 or [line["squared_norm_of_mean"] for line in read(path)] == [1.5**2, 3**2]


def check_objects_use_the_models_device(rank: int, folder: Path) -> None:
    noise = NoiseLog(DDP(linear()), folder / "unwritten.jsonl")
    noise._device, calls = torch.device("cuda", rank), mock.MagicMock()
    with (
        mock.patch.object(torch.cuda, "device", calls.device),
        mock.patch.object(dist, "all_gather_object", calls.gather),
    ):
        noise._raise_on_all()
    assert [call[0] for call in calls.mock_calls] == ["device", "device().__enter__", "gather", "device().__exit__"]
    calls.device.assert_called_once_with(torch.device("cuda", rank))


def log_independent_tokens(rank: int, folder: Path) -> None:
    """A token's gradient has the mean 1 and the variance 1.1 in each column, so the noise scale is 1.1 tokens."""
    torch.manual_seed(rank)
    model, counts = DDP(linear()), [2, 4, 10, 48]
    noise = NoiseLog(model, folder / "tokens.jsonl")
    for step in range(100):
        model.zero_grad()
        (model(1 + 1.1**0.5 * torch.randn(counts[rank], 4)).sum() * WORKERS / sum(counts)).backward()
        noise.write(step, [counts[rank]], weights=[counts[rank]])


def log_rounded_norms(rank: int, folder: Path) -> None:
    """Three workers, whose mean bfloat16 cannot hold exactly, begin with one gradient and then draw their own."""
    group = dist.new_group([1, 2, 3])
    if rank == 0:
        return
    model = DDP(linear(50).bfloat16(), process_group=group)
    noise = NoiseLog(model, folder / "rounded.jsonl")
    for step in range(20):
        torch.manual_seed(step if step < 10 else 100 * rank + step)
        model.zero_grad()
        model(torch.randn(50).bfloat16()).backward()
        noise.write(step, [1])


CHECKS = [
    check_traffic,
    check_errors_reach_all,
    check_misused_accumulation,
    check_refusals,
    check_errors_wait_for_the_next_norms,
    check_a_closed_log_makes_room,
    check_objects_use_the_models_device,
]


def work(rank: int, folder: Path) -> None:
    dist.init_process_group("gloo", (folder / "store").as_uri(), timedelta(minutes=2), WORKERS, rank)
    for case in ON_WORKERS:
        run(case, rank, folder)
    for job in (*CHECKS, log_independent_tokens, log_rounded_norms):
        job(rank, folder)
        (folder / f"{job.__name__}-{rank}").touch()
    gc.collect()  # as in train.py
    dist.destroy_process_group()


@pytest.fixture(scope="module")
def results(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("results")
    start_processes(work, (folder,), WORKERS, start_method="fork")
    for case in ONE_DEVICE:
        run(case, 0, folder)
    return folder


each_case = pytest.mark.parametrize("case", ONE_DEVICE + ON_WORKERS, ids=lambda case: case.name)


@each_case
def test_the_log_holds_the_norms_computed_directly(case: Case, results: Path) -> None:
    lines, _ = directly(case.name)
    assert read(results / f"{case.name}.jsonl") == [pytest.approx(line, rel=case.tolerance) for line in lines]


@each_case
def test_training_is_unchanged(case: Case, results: Path) -> None:
    _, want = directly(case.name)
    moved = (want - parameters_to_vector(case.build().parameters())).norm()
    stored = torch.finfo(torch.float32).eps * want.norm()
    for rank in range(len(case.sizes)):
        assert (torch.load(results / f"{case.name}-{rank}.pt") - want).norm() < case.tolerance * moved + STEPS * stored


@pytest.mark.parametrize("check", CHECKS)
def test_every_worker_passes(check: Callable[..., None], results: Path) -> None:
    assert len(list(results.glob(f"{check.__name__}-*"))) == WORKERS


@pytest.mark.parametrize("name", ["device", "ddp", "fsdp"][: 2 + HAS_FSDP])
def test_an_overflow_is_skipped_and_counted(name: str, results: Path, report: Report) -> None:
    got = report("track", results / f"{name}, tokens, scaled.jsonl")
    assert (got["overflowed"], got["steps"]) == (1, STEPS - 1)


def test_unequal_token_counts_give_the_noise_scale(results: Path, report: Report) -> None:
    lines = read(results / "tokens.jsonl")
    spread = sum(line["mean_squared_norm"] - line["squared_norm_of_mean"] for line in lines) / len(lines)
    # V = 4 × 1.1, from 100 steps of 12 degrees of freedom: three standard errors are 12%.
    assert spread * 64 / (WORKERS - 1) == pytest.approx(4.4, rel=0.12)
    scale = report("track", results / "tokens.jsonl")["noise_scale"]
    assert scale["low"] < 1.1 < scale["high"] < 2.2


def test_tokens_that_share_a_gradient_are_not_taken_for_signal(log: Path, report: Report) -> None:
    """Each micro-batch is one sequence, of 100 tokens or of 10, whose tokens share a gradient of pure noise."""
    model, rows = linear(200), 16
    noise = NoiseLog(model, log)
    for step in range(100):
        model.zero_grad()
        lengths = torch.where(torch.rand(rows) < 0.2, 100, 10)
        for length in lengths:
            (model(torch.randn(200)) * length / lengths.sum()).backward()
        noise.write(step, [1] * rows, weights=list(lengths))
    # Taken for independent, the tokens would give a noise scale of about 9 sequences, with a narrow interval.
    assert report("track", log)["noise_scale"]["low"] > 10 * rows


def test_a_difference_that_is_only_rounding_is_not_logged_as_noise(results: Path, report: Report) -> None:
    got = report("track", results / "rounded.jsonl")
    assert (got["identical"], got["steps"]) == (10, 10)


@pytest.mark.parametrize(("gap", "is_noise"), [(2**-4, False), (2**-3, True)])
def test_bfloat16_shows_noise_above_its_epsilon(gap: float, is_noise: bool, log: Path) -> None:
    model = linear(1).bfloat16()
    noise = NoiseLog(model, log)
    for row in (1 - gap, 1 + gap):  # the norms differ by gap², on either side of 2⁻⁷
        model(torch.tensor([row]).bfloat16() / 2).backward()
    noise.write(1, [1, 1])
    [line] = read(log)
    assert (line["mean_squared_norm"], line["squared_norm_of_mean"]) == (1 + is_noise * gap**2, 1)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64])
@pytest.mark.parametrize("shape", [(64, 64), (128, 128), (1001, 1000)])  # summed in one go, and in blocks
def test_a_large_layer_keeps_its_digits(shape: tuple[int, int], dtype: torch.dtype, log: Path) -> None:
    weight = nn.Parameter(torch.zeros(shape, dtype=dtype).T)
    noise = NoiseLog(nn.ParameterList([weight]), log)
    row = (1000 * torch.randn(shape, dtype=dtype)).T  # its norm is past float16's range
    for sign in (1, -1):
        weight.backward(sign * row)
    noise.write(1, [1, 1])
    want = 4 * float(row.to(torch.complex128).abs().square().sum())
    assert read(log)[0]["mean_squared_norm"] == pytest.approx(want, rel=1e-6)


def test_layers_may_be_unused_thawed_or_differentiated_on_the_side(log: Path) -> None:
    trunk, first, second = (nn.Parameter(torch.ones(())) for _ in range(3))
    second.requires_grad_(False)
    noise = NoiseLog(nn.ParameterList([trunk, first, second]), log)
    assert not second.requires_grad
    second.requires_grad_(True)
    (0.25 * first * (4 * trunk)).backward()  # the row (4, 4, 0)
    torch.autograd.grad(100 * trunk, trunk)
    (0.75 * second * (8 * trunk)).backward()  # the row (8, 0, 8), whose first layer to arrive is new
    noise.write(1, [1, 1], weights=[1, 3])
    [line] = read(log)
    assert (line["mean_squared_norm"], line["squared_norm_of_mean"]) == (0.25 * 32 + 0.75 * 128, 7**2 + 1**2 + 6**2)


def test_a_shared_layer_in_reentrant_checkpoints_is_refused(log: Path) -> None:
    model = nn.Linear(2, 2)
    noise = NoiseLog(model, log)
    for _ in range(2):
        checkpoint(model, model(torch.ones(2)), use_reentrant=True).sum().backward()
    with pytest.raises(RuntimeError, match=r"4 times for 2 micro-batches.*use_reentrant=False"):
        noise.write(1, [1, 1])


def test_a_row_needs_tokens_and_a_step_needs_two_rows(log: Path) -> None:
    model = linear(1)
    noise = NoiseLog(model, log)

    def step(rows: list[float], counts: list[int], loss: float = 0) -> None:
        model.zero_grad()
        for row, count in zip(rows, counts, strict=True):
            model(torch.tensor([row * count / sum(counts)])).backward()
        noise.write(1, [2] * len(rows), weights=counts, loss=loss)

    step([1], [1])
    step([1, 9, 3], [5, 0, 5])
    step([1], [1], loss=math.nan)
    assert read(log) == [
        {"step": 1, "batch_size": 2, "loss": 0},
        {"step": 1, "batch_size": 6, "loss": 0}
        | {"workers": 2, "row_size": 3, "mean_squared_norm": 5, "squared_norm_of_mean": 4},
        {"step": 1, "batch_size": 2, "loss": None},
    ]


@pytest.mark.parametrize("end", ["", "\n", "\n{", '\n{"step": 2, "wor', '\n{"st\0\0\0', "\n\0\0\0", "\0\0\0"])
def test_resuming_drops_a_cut_line_and_keeps_the_rest(log: Path, end: str) -> None:
    log.write_text('{"step": 1}' + end)
    model = linear()
    noise = NoiseLog(model, log)
    for row in torch.randn(2, 4):
        model(row).backward()
    noise.write(2, [1, 1])
    assert [line["step"] for line in read(log)] == [1, 2]


@pytest.mark.parametrize("text", ['{"lr": 0.1}', '{\n  "step": 1\n}', "step,loss\n1,2.5", '{"step": [' + "1, " * 2000])
def test_a_file_of_another_kind_is_not_cut(log: Path, text: str) -> None:
    log.write_text(text)
    with pytest.raises(FileExistsError, match="something other than a log"):
        NoiseLog(linear(), log)
    assert log.read_text() == text


def test_the_loop_for_ddp_remakes_the_embedded_log(log: Path, report: Report) -> None:
    start_processes(train.work, (log.with_name("store").as_uri(), str(log)), train.WORKERS, start_method="fork")
    got, embedded = report("track", log), report("track")
    assert len(read(log)) == embedded["training_step"] == train.STEPS
    assert got["overflowed"] > 0
    # Processors round float16 differently, and the runs drift apart.
    assert got["example_variance"] == pytest.approx(embedded["example_variance"], rel=0.25)
