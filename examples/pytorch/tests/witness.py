"""Records what a framework feeds a model, and works the log out from that in float64, with no hooks on gradients."""

import copy
import gc
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
import torch.distributed.nn  # as in train.py
from torch import Tensor, nn
from torch.multiprocessing.spawn import start_processes
from torch.nn.utils import parameters_to_vector

from helpers import without_norms

WORKERS = 2


@dataclass
class Step:
    weights: dict[str, Tensor]
    divisor: Any  # the count of tokens by which the framework divides their summed loss
    batches: list[Any] = field(default_factory=list)


class Witness(dict[int, Step]):
    """One worker's steps, by number."""

    def see(self, step: int, model: nn.Module, batch: Any, divisor: Any = None) -> None:
        self.setdefault(step, Step(copy.deepcopy(model.state_dict()), divisor)).batches.append(batch)


# Of a micro-batch: its mean loss, its examples, and its weight in the step's loss.
Loss = Callable[[nn.Module, Any], tuple[Tensor, int, float]]


def directly(
    model: nn.Module,
    workers: Sequence[Witness],
    loss_of: Loss,
    rates: Sequence[float],
    every: int = 1,
    by_tokens: bool = False,
    across_workers: bool = True,
) -> list[dict[str, Any]]:
    """Return a line for each step. The rows are the micro-batches of one worker, or else the workers."""
    model, lines = model.double(), []
    for number, step in workers[0].items():
        model.load_state_dict(step.weights)
        groups = [w[number].batches for w in workers] if len(workers) > 1 else [[batch] for batch in step.batches]
        rows, losses, shares, variances, examples = [], [], [], [], 0
        all_tokens = sum(loss_of(model, batch)[2] for group in groups for batch in group)
        for i, group in enumerate(groups):
            means, sizes, tokens = zip(*(loss_of(model, batch) for batch in group), strict=True)
            counts = torch.tensor(tokens if by_tokens else [1] * len(group)).double()
            losses.append(torch.stack(means) @ counts / counts.sum())
            if by_tokens:  # the framework's count may differ from that of the terms in the loss
                losses[-1] *= (
                    all_tokens / float(step.divisor)
                    if across_workers
                    else sum(tokens) / float(workers[i][number].divisor)
                )
            gradient = torch.autograd.grad(losses[-1], list(model.parameters()), materialize_grads=True)
            rows.append(parameters_to_vector(g.contiguous() for g in gradient))
            shares.append(float(counts.sum()) if by_tokens and across_workers else 1)
            variances.append(sum(1 / size for size in sizes) / len(sizes) ** 2)
            examples += sum(sizes)
        a, g = torch.tensor(shares).double() / sum(shares), torch.stack(rows)
        line = {
            "step": number,
            "lr": rates[number - 1],
            "batch_size": examples,
            "loss": (a @ torch.stack(losses)).item(),
            "workers": len(rows),
            "row_size": examples / len(rows) if by_tokens else len(rows) / sum(variances),
            "mean_squared_norm": float(a @ g.square().sum(dim=1)),
            "squared_norm_of_mean": float((a @ g).square().sum()),
        }
        lines.append(line if len(rows) > 1 and number % every == 0 else without_norms(line))
    return lines


def on_two_workers(job: Callable[[Path], dict[str, Witness]], folder: Path) -> dict[str, list[Witness]]:
    """Run the job as torchrun would, and return each worker's witness of each of its runs."""
    start_processes(_work, (job, folder), WORKERS, start_method="fork")
    results = [torch.load(folder / f"{rank}.pt", weights_only=False) for rank in range(WORKERS)]
    return {name: [result[name] for result in results] for name in results[0]}


def _work(rank: int, job: Callable[[Path], dict[str, Witness]], folder: Path) -> None:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(WORKERS), LOCAL_WORLD_SIZE=str(WORKERS))
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT="0")  # unused, as the workers meet in a file
    dist.init_process_group("gloo", (folder / "store").as_uri(), timedelta(minutes=2), WORKERS, rank)
    torch.save(job(folder), folder / f"{rank}.pt")
    gc.collect()  # as in train.py
    dist.destroy_process_group()
