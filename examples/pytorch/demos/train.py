"""Train on two workers with accumulation, loss scaling and clipping, and log the noise.

It wrote demo.jsonl, the log that track reads when it is given none:

    python train.py noise.jsonl
    track noise.jsonl
"""

import argparse
import gc
import tempfile
from contextlib import nullcontext
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.nn  # imported later, as an optimiser does, it would keep the process group alive
from torch import nn
from torch.multiprocessing.spawn import spawn
from torch.nn.parallel import DistributedDataParallel

from noise_log import NoiseLog

WORKERS, STEPS, MICRO_BATCHES = 2, 400, [128, 128]


def train(rank: int, path: str) -> None:
    torch.manual_seed(rank)  # each worker draws its own examples
    model = DistributedDataParallel(nn.Sequential(nn.Linear(20, 32), nn.ReLU(), nn.Linear(32, 3)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    scaler = torch.amp.GradScaler("cpu", growth_interval=25)
    noise = NoiseLog(model, path)

    for step in range(1, STEPS + 1):
        optimizer.zero_grad()
        for i, size in enumerate(MICRO_BATCHES, start=1):
            inputs = torch.randn(size, 20)
            targets = (inputs[:, :3] + 0.3 * torch.randn(size, 3)).argmax(dim=1)
            with nullcontext() if i == len(MICRO_BATCHES) else model.no_sync():
                with torch.autocast("cpu", torch.float16):
                    loss = nn.functional.cross_entropy(model(inputs), targets)
                scaler.scale(loss / len(MICRO_BATCHES)).backward()
        noise.write(step, MICRO_BATCHES, scaler.get_scale())
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()


def work(rank: int, store: str, path: str) -> None:
    # Under torchrun, init_process_group needs no arguments.
    dist.init_process_group("gloo", init_method=store, rank=rank, world_size=WORKERS)
    train(rank, path)
    gc.collect()  # a model left alive keeps gloo's threads, which can abort Python as it exits
    dist.destroy_process_group()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", help="the file to append to")
    with tempfile.TemporaryDirectory() as folder:
        spawn(work, (Path(folder, "store").as_uri(), parser.parse_args().log), WORKERS)
