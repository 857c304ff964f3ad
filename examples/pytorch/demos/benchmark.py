"""Measure what NoiseLog adds to a transformer's peak memory and to its step. It needs Linux.

python examples/pytorch/demos/benchmark.py
"""

import argparse
import ctypes
import gc
import itertools
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import torch
import torch._dynamo  # as in noise_log_test.py
import torch.distributed as dist
import torch.distributed.nn  # as in train.py
from torch import nn
from torch.distributed.fsdp import fully_shard
from torch.multiprocessing.spawn import start_processes
from torch.nn.parallel import DistributedDataParallel

from noise_log import NoiseLog
from transformer import Transformer, sequences, token_loss

WORKERS = {"one device": 1, "DDP": 2, "FSDP": 2}
VOCABULARY, LENGTH = 1024, 64
TIMED_WIDTH, TIMED_MICRO_BATCHES, TIMED_PAIRS = 256, [8, 8], 31
# Large gradients and few activations, so that the peak comes where the hooks run.
WEIGHED_WIDTH, WEIGHED_MICRO_BATCHES = 512, [1, 1]
M_MMAP_THRESHOLD = -3  # from malloc.h


def trainer(arrangement: str, width: int, sizes: list[int], log: Path | None, every: int = 1) -> Callable[[], None]:
    """Return a function that takes one step of AdamW, with clipping."""
    transformer = Transformer(VOCABULARY, LENGTH, width, depth=4)
    if arrangement == "FSDP":
        for module in (*transformer.blocks, transformer):
            fully_shard(module)
    model = DistributedDataParallel(transformer) if arrangement == "DDP" else transformer
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    noise = NoiseLog(model, log, every=every) if log else None
    steps = itertools.count(1)
    batches = [sequences(size, VOCABULARY, LENGTH) for size in sizes]

    def step() -> None:
        optimizer.zero_grad()
        for i, (inputs, targets) in enumerate(batches, start=1):
            with model.no_sync() if isinstance(model, DistributedDataParallel) and i < len(sizes) else nullcontext():
                loss = token_loss(model(inputs), targets)
                (loss / len(sizes)).backward()
        if noise:
            noise.write(next(steps), sizes, lr=1e-4, loss=loss)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()

    return step


def peak_mib(arrangement: str, folder: Path, logged: bool) -> list[float]:
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**16)  # a tensor that is freed then leaves the process at once
    step = trainer(arrangement, WEIGHED_WIDTH, WEIGHED_MICRO_BATCHES, folder / "log" if logged else None)
    peaks = []
    for _ in range(2):  # DDP's first step has one bucket, and the second has the optimiser's state
        step()
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    return peaks


def seconds(arrangement: str, folder: Path) -> list[float]:
    """Return the median time of a plain step, and of what a step next to it takes more, without norms and with.

    It is the processor's time, as on a shared host the clock's varies by more than the log costs.
    """
    steps = [trainer(arrangement, TIMED_WIDTH, TIMED_MICRO_BATCHES, log, every=2) for log in (None, folder / "log")]
    pairs = []
    for _ in range(2 + 2 * TIMED_PAIRS):
        times = []
        for step in steps:  # by turns, since a model that steps twice in a row finds its weights in the cache
            start = time.process_time()
            step()
            times.append(time.process_time() - start)
        pairs.append(times)
    extra = [logged - plain for plain, logged in pairs[2:]]
    return [
        statistics.median(plain for plain, _ in pairs[2:]),
        statistics.median(extra[::2]),
        statistics.median(extra[1::2]),
    ]


Measure = Callable[[str, Path], list[float]]


def work(rank: int, measure: Measure, arrangement: str, folder: Path) -> None:
    torch.manual_seed(rank)
    dist.init_process_group("gloo", (folder / "store").as_uri(), world_size=WORKERS[arrangement], rank=rank)
    torch.save(measure(arrangement, folder), folder / f"{rank}.pt")
    gc.collect()  # as in train.py
    dist.destroy_process_group()


def in_new_processes(measure: Measure, arrangement: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        start_processes(work, (measure, arrangement, Path(folder)), WORKERS[arrangement], start_method="fork")
        return list(torch.load(Path(folder, "0.pt")))


def count_weights(width: int) -> int:
    with torch.device("meta"):
        return sum(p.numel() for p in Transformer(VOCABULARY, LENGTH, width, depth=4).parameters())


def print_memory() -> None:
    gradient = 4 * count_weights(WEIGHED_WIDTH) / 2**20
    print(f"Peak resident memory of a worker, with a gradient of {gradient:.1f} MiB")
    for arrangement in WORKERS:
        plain, logged = (in_new_processes(partial(peak_mib, logged=on), arrangement) for on in (False, True))
        for step, (peak, more) in enumerate(zip(plain, logged, strict=True), start=1):
            extra = more - peak
            print(f"{arrangement:10}  step {step}  {peak:6.1f} MiB  {extra:+5.1f} MiB  {extra / gradient:+.1%} of it")


def print_time() -> None:
    print(
        f"Processor time of a step, with {count_weights(TIMED_WIDTH):,} weights and micro-batches {TIMED_MICRO_BATCHES}"
    )
    for arrangement in WORKERS:
        plain, other, measured = in_new_processes(seconds, arrangement)
        shares = {"with norms": measured, "without": other, "at every=10": (measured + 9 * other) / 10}
        print(
            f"{arrangement:10}  {1e3 * plain:6.1f} ms", *(f"{k} {v / plain:+.1%}" for k, v in shares.items()), sep="  "
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["memory", "time"])
    only = parser.parse_args().only
    torch.set_num_threads(1)
    if only != "time":
        print_memory()
    if only != "memory":
        print_time()
