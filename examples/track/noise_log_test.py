"""Two real gloo workers log their noise, and save the same gradients as rows.

The log must tell track what the rows tell diagnose, which calls estimator.Measure.
"""

import copy
import gc
import itertools
import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pytest
import torch
import torch.distributed as dist
import torch.distributed.nn  # imported later, as an optimiser does, it would keep the process group alive
from torch import Tensor, nn
from torch.multiprocessing.spawn import spawn
from torch.nn.parallel import DistributedDataParallel

import train
from noise_log import NoiseLog

WORKERS, STEPS = 2, 3  # DDP rebuilds its buckets after the first step
Report = Callable[..., Any]


@dataclass(frozen=True)
class Case:
    name: str
    micro_batches: tuple[list[int], list[int]] = ([8], [8])  # of each worker
    row_size: int = 8
    scaled: bool = False
    overflow_at: int | None = None
    bucket_views: bool = False
    sparse: bool = False
    unused: bool = False


CASES = [
    Case("plain"),
    Case("accumulation", ([4, 4, 4], [4, 4, 4]), row_size=12),
    Case("unequal workers", ([6], [12]), row_size=8),  # their harmonic mean
    Case("a short micro-batch", ([12, 4], [12, 4]), row_size=12),  # 1/12 = (1/12 + 1/4)/2²
    Case("scaling", scaled=True),
    Case("sparse", sparse=True),
    Case("unused parameters", ([4, 4], [4, 4]), unused=True),
    Case("all together", ([3, 3], [6, 6]), scaled=True, overflow_at=1, bucket_views=True),
]


def network(case: Case) -> nn.Module:
    torch.manual_seed(0)
    embedding = nn.Embedding(11, 16, sparse=case.sparse)
    model = nn.Sequential(embedding, nn.Linear(16, 64), nn.Tanh(), nn.Linear(64, 3))
    if case.unused:
        model.register_parameter("unused", nn.Parameter(torch.ones(5)))
    return model


def loss_of(model: nn.Module, tokens: Tensor) -> Tensor:
    return nn.functional.cross_entropy(model(tokens), tokens % 3)


def gradient_of(model: nn.Module) -> Tensor:
    return torch.cat([p.grad.to_dense().flatten() for p in model.parameters() if p.grad is not None])


def run_case(case: Case, rank: int, folder: Path) -> None:
    model = DistributedDataParallel(
        network(case),
        bucket_cap_mb=0.0005,
        gradient_as_bucket_view=case.bucket_views,
        find_unused_parameters=case.unused,
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    scaler = torch.amp.GradScaler("cpu", init_scale=1000, growth_interval=1, enabled=case.scaled)
    noise = NoiseLog(model, folder / "log.jsonl")
    torch.manual_seed(1 + rank)
    sizes = case.micro_batches[rank]
    for step in range(STEPS):
        batches = [torch.randint(11, (size,)) for size in sizes]
        alone = copy.deepcopy(model.module)
        alone.zero_grad()
        torch.stack([loss_of(alone, batch) for batch in batches]).mean().backward()

        optimizer.zero_grad()
        blow_up = torch.inf if (step, rank) == (case.overflow_at, 1) else 1
        with mock.patch.object(dist, "all_reduce", wraps=dist.all_reduce) as all_reduce:
            for batch in batches:
                with nullcontext() if batch is batches[-1] else model.no_sync():
                    scaler.scale(blow_up * loss_of(model, batch) / len(batches)).backward()
            noise.write(step, sizes, scaler.get_scale())
        scaler.unscale_(optimizer)
        np.savez(
            folder / f"{step}-{rank}.npz",
            row=gradient_of(alone),
            averaged=gradient_of(model),
            sent=[call.args[0].numel() for call in all_reduce.call_args_list],
        )
        if not case.sparse:
            assert nn.utils.clip_grad_norm_(model.parameters(), 0.1).nan_to_num(1) > 0.1
        scaler.step(optimizer)
        scaler.update()


def run_misuses(rank: int, folder: Path) -> None:
    path, tokens = folder / "resumed.jsonl", torch.tensor([rank])
    model = DistributedDataParallel(network(CASES[0]))
    noise = NoiseLog(model, path)
    with pytest.raises(RuntimeError, match="0 times"):
        noise.write(1, [1])
    for _ in range(2):
        loss_of(model, tokens).backward()
    with pytest.raises(RuntimeError, match=r"2 times.*no_sync"):
        noise.write(1, [1, 1])
    for sizes, scale in [([], 1.0), ([0], 1.0), ([1], 0.0)]:
        loss_of(model, tokens).backward()
        with pytest.raises(ValueError, match="must be positive"):
            noise.write(1, sizes, scale)
    loss_of(model, tokens).backward()
    noise.write(2, [1])

    own_group, _ = dist.new_subgroups(group_size=1)
    with pytest.raises(ValueError, match="at least 2"):
        NoiseLog(DistributedDataParallel(network(CASES[0]), process_group=own_group), path)


def work(rank: int, folder: Path) -> None:
    store, timeout = (folder / "store").as_uri(), timedelta(minutes=2)
    dist.init_process_group("gloo", store, timeout, world_size=WORKERS, rank=rank)
    for case in CASES:
        (folder / case.name).mkdir(exist_ok=True)
        run_case(case, rank, folder / case.name)
    run_misuses(rank, folder)
    gc.collect()  # as in train.py
    dist.destroy_process_group()


@pytest.fixture(scope="module")
def results(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("workers")
    (folder / "resumed.jsonl").write_text('{"step": 1}\n{"step": 2, "wor')
    spawn(work, (folder,), WORKERS)
    return folder


def saved(folder: Path, step: int, name: str) -> Any:
    return np.stack([np.load(folder / f"{step}-{rank}.npz")[name] for rank in range(WORKERS)])


def finite_steps(case: Case) -> list[int]:
    return [step for step in range(STEPS) if step != case.overflow_at]


each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@each_case
def test_the_log_agrees_with_measure(case: Case, results: Path, report: Report) -> None:
    folder = results / case.name
    lines = (folder / "log.jsonl").read_text().splitlines()
    assert [json.loads(line)["step"] for line in lines] == list(range(STEPS))
    for step, population in itertools.product(finite_steps(case), [[], ["-population", 100]]):
        (folder / "line.jsonl").write_text(lines[step])
        np.save(folder / "rows.npy", saved(folder, step, "row"))
        got = report("track", *population, folder / "line.jsonl")
        want = report("diagnose", *population, "-row-size", case.row_size, folder / "rows.npy")
        assert got["batch"] == WORKERS * case.row_size
        # Both are differences of float32 terms no larger than this.
        rounding = 1e-6 * json.loads(lines[step])["mean_squared_norm"]
        assert got["signal"] == pytest.approx(want["signal"], abs=rounding)
        assert got["example_variance"] == pytest.approx(want["example_variance"], abs=got["batch"] * rounding)


@each_case
def test_training_still_gets_the_mean_gradient(case: Case, results: Path) -> None:
    for step in finite_steps(case):
        mean = saved(results / case.name, step, "row").mean(axis=0)
        for averaged in saved(results / case.name, step, "averaged"):
            assert np.linalg.norm(averaged - mean) < 1e-6 * np.linalg.norm(mean)


@each_case
def test_two_numbers_are_all_the_traffic_added(case: Case, results: Path) -> None:
    for step in range(STEPS):
        *buckets, added = saved(results / case.name, step, "sent")[0]
        assert sum(buckets) == sum(p.numel() for p in network(case).parameters())
        assert added == 2
        assert len(buckets) > 1 or step == 0


def test_an_overflow_on_one_worker_is_skipped_and_counted(results: Path, report: Report) -> None:
    got = report("track", results / "all together" / "log.jsonl")
    assert (got["overflowed"], got["steps"]) == (1, STEPS - 1)


def test_resuming_drops_a_cut_line_and_keeps_the_rest(results: Path) -> None:
    lines = (results / "resumed.jsonl").read_text().splitlines()
    assert [json.loads(line)["step"] for line in lines] == [1, 2]


def test_the_training_loop_remakes_the_embedded_log(tmp_path: Path, report: Report) -> None:
    log = tmp_path / "noise.jsonl"
    subprocess.run([sys.executable, train.__file__, str(log)], check=True, timeout=600)
    got, embedded = report("track", log), report("track")
    assert len(log.read_text().splitlines()) == embedded["training_step"] == train.STEPS
    assert got["overflowed"] > 0
    # Processors round float16 differently, and the runs drift apart.
    assert got["example_variance"] == pytest.approx(embedded["example_variance"], rel=0.25)
