"""Writes the rates that PyTorch's own schedulers give, for shape_test.go.

python shapes.py > shapes.json
"""

import json
import math
from collections.abc import Callable

import torch
from torch.optim import Optimizer
from torch.optim import lr_scheduler as lr

PEAK, UPDATES, WARMUP, COOLDOWN = 0.003, 50, 5, 10

Maker = Callable[[Optimizer], lr.LRScheduler]


def rates(make: Maker) -> list[float]:
    """The rate that each update uses in the usual training loop."""
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=PEAK)
    scheduler = make(optimizer)
    used = []
    for _ in range(UPDATES):
        used.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    return used


def chain(makers: list[Maker], milestones: list[int]) -> Maker:
    return lambda o: lr.SequentialLR(o, [make(o) for make in makers], milestones)


def constant(o: Optimizer) -> lr.LRScheduler:
    return lr.ConstantLR(o, factor=1.0)


def warmup(o: Optimizer) -> lr.LRScheduler:
    return lr.LinearLR(o, 1e-30, 1.0, WARMUP)  # it refuses to start from 0


def linear(final: float, updates: int) -> Maker:
    return lambda o: lr.LinearLR(o, 1.0, final, updates)


def cosine(floor: float, updates: int) -> Maker:
    return lambda o: lr.CosineAnnealingLR(o, updates, floor * PEAK)


def root(o: Optimizer) -> lr.LRScheduler:
    return lr.LambdaLR(o, lambda k: 1 - math.sqrt(k / COOLDOWN))  # none is built in


STABLE, REST = UPDATES - COOLDOWN, UPDATES - WARMUP
SCHEDULERS: dict[str, Maker] = {
    "constant": constant,
    "cooldown": chain([constant, linear(0, COOLDOWN)], [STABLE]),
    "sqrt": chain([constant, root], [STABLE]),
    "cosine": cosine(0.1, UPDATES),
    "ramp": linear(0.25, UPDATES),
    "warm constant": warmup,
    "warm cooldown": chain([warmup, linear(0, COOLDOWN)], [STABLE]),
    "warm cosine": chain([warmup, cosine(0.1, REST)], [WARMUP]),
    "warm linear": chain([warmup, linear(0, REST)], [WARMUP]),
}

if __name__ == "__main__":
    print(json.dumps({name: rates(make) for name, make in SCHEDULERS.items()}))
