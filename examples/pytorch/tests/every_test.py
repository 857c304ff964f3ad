"""Which steps take the norms, and what the others are spared."""

import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest
import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from helpers import lagging_device, linear, measured_steps, read
from noise_log import NoiseLog


def take_step(model: nn.Module, noise: NoiseLog, step: int, rows: int = 2, **arguments: Any) -> None:
    """Row i has the gradient i × step in each of 4 columns."""
    model.zero_grad()
    for i in range(rows):
        (model(torch.full([4], float(i * step))) / rows).backward()
    noise.write(step, [3] * rows, **arguments)


class Operations(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.names: list[str] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.names.append(str(func))
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    ("steps", "want"),
    [
        (range(1, 17), [5, 10, 15]),
        (range(16), [0, 5, 10, 15]),
        (range(104, 112), [105, 110]),
        (range(0, 1200, 100), [0, 500, 1000]),
        ([1, 2, 3, 4, 5, 6, 7, 3, 4, 5, 6], [5, 5]),
    ],
    ids=["from 1", "from 0", "resumed", "in strides", "rolled back"],
)
def test_every_fifth_step_has_its_own_norms(steps: Iterable[int], want: list[int], log: Path) -> None:
    model = linear()
    noise = NoiseLog(model, log, every=5)
    for step in steps:
        take_step(model, noise, step, lr=0.5, loss=torch.tensor(2.0 * step))
    lines = read(log)
    assert [(x["step"], x["lr"], x["batch_size"], x["loss"]) for x in lines] == [(s, 0.5, 6, 2 * s) for s in steps]
    norms = [(x["step"], x["mean_squared_norm"], x["squared_norm_of_mean"]) for x in lines if "workers" in x]
    assert norms == [(s, 2 * s**2, s**2) for s in want]


def test_a_step_without_norms_passes_its_turn_on(log: Path) -> None:
    model = linear()
    noise = NoiseLog(model, log, every=5)
    for step in range(1, 22):
        if step == 15:
            noise.skip_norms()
        take_step(model, noise, step, rows=1 if step in (1, 5, 10) else 2)
    assert measured_steps(log) == [6, 11, 16, 20]


def test_one_row_is_logged_without_norms_and_warned_of_once(log: Path) -> None:
    model = linear()
    noise = NoiseLog(model, log)
    with pytest.warns(UserWarning, match="accumulate two") as caught:  # noqa: PT031
        for step in range(1, 6):
            take_step(model, noise, step, rows=1, lr=0.5, loss=1)
    assert len(caught) == 1
    assert not noise.is_measuring
    assert read(log) == [{"step": step, "lr": 0.5, "batch_size": 3, "loss": 1} for step in range(1, 6)]
    for step in (6, 7):
        take_step(model, noise, step)
    assert measured_steps(log) == [7]


def test_other_steps_add_nothing_to_the_backward_pass(log: Path) -> None:
    def operations(model: nn.Module) -> list[str]:
        model.zero_grad()
        with Operations() as seen:
            model(torch.ones(4)).backward()
        return list(seen.names)

    model, plain = linear(), operations(linear())
    noise = NoiseLog(model, log, every=3)
    take_step(model, noise, 1)
    assert operations(model) == plain
    take_step(model, noise, 2)
    assert len(operations(model)) > len(plain)
    noise.close()
    assert operations(model) == plain
    with pytest.raises(ValueError, match="closed"):
        take_step(model, noise, 3)


def test_other_steps_do_not_wait_for_the_device(log: Path) -> None:
    model, rate = linear(), torch.zeros(())
    with lagging_device() as event:
        noise = NoiseLog(model, log, every=5)

        def step(number: int) -> list[int]:
            event.synchronize.reset_mock()
            weights: list[Tensor] = [torch.tensor(1)] * 2
            with Operations() as seen:  # a scheduler changes a tensor's rate in place
                take_step(model, noise, number, weights=weights, lr=rate.fill_(number), loss=torch.tensor(1.0))
            assert ("aten._local_scalar_dense.default" in seen.names) == (number in (1, 5))
            return [line["lr"] for line in read(log)]

        assert step(1) == step(2) == step(3) == [1]
        event.synchronize.assert_not_called()
        assert step(4) == [1]
        assert step(5) == step(6) == [1, 2, 3, 4, 5]
        event.query.return_value = True
        assert step(7) == [1, 2, 3, 4, 5, 6, 7]
        event.query.return_value = False
        step(8)
        noise.write_evaluation(8, torch.tensor(0.5))
        assert len(read(log)) == 7
        noise.close()
    assert read(log)[7:] == [{"step": 8, "lr": 8, "batch_size": 6, "loss": 1}, {"step": 8, "eval_loss": 0.5}]


def test_a_log_that_is_never_closed_loses_no_line(log: Path) -> None:
    model = linear()
    with lagging_device():
        noise = NoiseLog(model, log, every=5)
        for step in (1, 2, 3):
            take_step(model, noise, step, loss=torch.tensor(1.0))
        assert len(read(log)) == 1
        del noise
    assert len(read(log)) == 3


def test_one_device_raises_an_error_at_once(log: Path) -> None:
    model = linear()
    with lagging_device():
        noise = NoiseLog(model, log, every=5)
        take_step(model, noise, 1)
        with pytest.raises(ValueError, match="empty"):
            noise.write(2, [])


@pytest.mark.parametrize("every", [0, -1, 2.5, "5", None])
def test_every_must_be_a_count(every: Any, log: Path) -> None:
    with pytest.raises(ValueError, match="every="):
        NoiseLog(linear(), log, every=every)
    assert not log.exists()


def test_the_package_imports_no_framework() -> None:
    package = Path(sys.modules["noise_log"].__path__[0])
    command = [sys.executable, "-c", "import sys, noise_log, save_gradients; print(*sys.modules)"]
    imported = subprocess.check_output(command, cwd=package.parent, text=True, timeout=120).split()
    assert "noise_log" in imported
    assert not {"accelerate", "lightning", "pytorch_lightning", "transformers"} & set(imported)
