"""What the tests of the log share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest import mock

import pytest
import torch
from torch import nn

if TYPE_CHECKING or torch.__version__ >= "2.6":
    from torch.distributed.fsdp import CPUOffloadPolicy, FSDPModule, MixedPrecisionPolicy, fully_shard
else:
    from torch.distributed._composable.fsdp import CPUOffloadPolicy, FSDPModule, MixedPrecisionPolicy, fully_shard

__all__ = ["CPUOffloadPolicy", "FSDPModule", "MixedPrecisionPolicy", "fully_shard"]

HAS_FSDP = torch.__version__ >= "2.11"  # that can be measured
NORMS = {"workers", "row_size", "mean_squared_norm", "squared_norm_of_mean"}


def read(log: Path) -> list[Any]:
    return [json.loads(line, parse_constant=pytest.fail) for line in log.read_text().splitlines()]


def without_norms(line: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in line.items() if key not in NORMS}


def measured_steps(log: Path) -> list[int]:
    return [line["step"] for line in read(log) if line.keys() >= NORMS]


def linear(columns: int = 4) -> nn.Linear:
    """The gradient of its output is its input."""
    return nn.Linear(columns, 1, bias=False)


@contextmanager
def lagging_device() -> Iterator[mock.Mock]:
    """Pass the CPU off as a CUDA device that never catches up by itself, and yield the event that stands for all."""
    event = mock.Mock(**{"query.return_value": False})
    with (
        mock.patch("noise_log._log.can_read_later", return_value=True),
        mock.patch("noise_log._reading.can_read_later", return_value=True),
        mock.patch.object(torch.cuda, "current_stream", return_value=mock.Mock(record_event=lambda: event)),
    ):
        yield event
