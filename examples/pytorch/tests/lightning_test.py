"""The log of a real Trainer is held against norms computed directly, to float32's rounding."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pytest
import pytorch_lightning
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy
from torch import Tensor, nn

import train_lightning
from helpers import measured_steps, read
from noise_log.lightning import NoiseCallback
from save_gradients import save_gradients
from train_lightning import RATE, LanguageModel, loader
from train_transformer import STEPS, multiplier
from transformer import sequences, token_loss
from witness import WORKERS, Witness, directly, on_two_workers

Report = Callable[..., Any]
QUIET = {"accelerator": "cpu", "logger": False, "enable_progress_bar": False, "enable_model_summary": False}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:(pytorch_)?lightning")


class Watched(LanguageModel):
    def __init__(self, skips: int | None = None) -> None:
        super().__init__()
        self.witness, self.skips = Witness(), skips

    def training_step(self, batch: list[Tensor]) -> Tensor | None:
        if self.trainer.fit_loop.epoch_loop.batch_idx == self.skips:
            return None
        self.witness.see(self.global_step + 1, self.network, batch)
        with torch.autocast("cpu", enabled=False):  # a loss scale alone, so that float32's tolerance holds
            return super().training_step(batch)


def loss_of(model: nn.Module, batch: list[Tensor]) -> tuple[Tensor, int, float]:
    return token_loss(model(batch[0]), batch[1]), len(batch[0]), 1


@dataclass(frozen=True)
class Case:
    """On one device an epoch has steps of 12, 12 and 6 examples, and the last has micro-batches of 4 and 2."""

    name: str
    examples: int = 30
    every: int = 1
    scaled: bool = False
    skips: int | None = None  # the batch of each epoch for which training_step returns None
    arguments: dict[str, Any] = field(default_factory=dict)

    def trainer(self, folder: Path, *callbacks: Any, workers: int = 1) -> Any:
        settings: dict[str, Any] = {"max_epochs": 2, "accumulate_grad_batches": 3, "gradient_clip_val": 0.1}
        settings |= {"enable_checkpointing": bool(callbacks), "plugins": [LightningEnvironment()]}
        if self.scaled:  # Lightning makes a scaler only for a GPU
            scaler = torch.amp.GradScaler("cpu", init_scale=1000, growth_interval=1)
            settings["plugins"].append(MixedPrecision("16-mixed", "cpu", scaler))
        if workers > 1:
            settings |= {"devices": workers, "strategy": DDPStrategy(process_group_backend="gloo")}
        noise = NoiseCallback(self.log(folder), every=self.every)
        return Trainer(callbacks=[noise, *callbacks], default_root_dir=folder, **(settings | QUIET | self.arguments))

    def run(self, folder: Path, *callbacks: Any, workers: int = 1, checkpoint: Path | None = None) -> Witness:
        model = Watched(self.skips)
        self.trainer(folder, *callbacks, workers=workers).fit(model, loader(self.examples, 4), ckpt_path=checkpoint)
        return model.witness

    def log(self, folder: Path) -> Path:
        return folder / f"{self.name}.jsonl"

    def want(self, *workers: Witness) -> list[Any]:
        network = LanguageModel().network
        lines = directly(network, workers, loss_of, [RATE * multiplier(step) for step in range(STEPS)], self.every)
        return [pytest.approx(line, rel=1e-5) for line in lines]


ONE_DEVICE = [
    Case("accumulated"),
    Case("a last step of one row", examples=27),
    Case("every second step", every=2),
    Case("loss scale", scaled=True),
    Case("a skipped batch", skips=1),
]
ON_WORKERS = [
    Case("accumulated", examples=60),
    Case("no accumulation", every=2, arguments={"accumulate_grad_batches": 1}),
    Case("loss scale", examples=60, scaled=True),
]


def run_on_workers(folder: Path) -> dict[str, Witness]:
    return {case.name: case.run(folder, workers=WORKERS) for case in ON_WORKERS}


@pytest.fixture(scope="module")
def workers(folder: Path) -> dict[str, list[Witness]]:
    return on_two_workers(run_on_workers, folder)


@pytest.mark.parametrize("case", ON_WORKERS, ids=lambda case: case.name)
def test_two_workers(case: Case, workers: dict[str, list[Witness]], folder: Path) -> None:
    assert read(case.log(folder)) == case.want(*workers[case.name])


@pytest.mark.parametrize("case", ONE_DEVICE, ids=lambda case: case.name)
def test_one_device(case: Case, tmp_path: Path) -> None:
    witness = case.run(tmp_path)
    assert len(witness) == 6
    assert read(case.log(tmp_path)) == case.want(witness)


def test_one_row_gives_all_but_the_norms_and_says_so_once(tmp_path: Path) -> None:
    case = Case("default", arguments={"accumulate_grad_batches": 1})
    with pytest.warns(UserWarning, match="accumulate_grad_batches=2") as caught:
        witness = case.run(tmp_path)
    assert sum("norms" in str(warning.message) for warning in caught) == 1
    assert read(case.log(tmp_path)) == case.want(witness)
    assert measured_steps(case.log(tmp_path)) == []


def test_a_resumed_run_goes_on_in_the_same_log(tmp_path: Path) -> None:
    case = Case("resumed", every=2)
    first = case.run(tmp_path, ModelCheckpoint(tmp_path, "{epoch}", save_top_k=-1))
    second = case.run(tmp_path, checkpoint=tmp_path / "epoch=0.ckpt")
    assert list(second) == [4, 5, 6]
    assert read(case.log(tmp_path)) == case.want(first) + case.want(second)


@pytest.mark.parametrize(("missing", "steps", "measured"), [(3, 3, [1, 3]), (5, 2, [1])])
def test_a_loader_that_yields_none_gives_that_step_no_norms(
    missing: int, steps: int, measured: list[int], tmp_path: Path
) -> None:
    case, model = Case("none", arguments={"max_epochs": 1}), Watched()
    case.trainer(tmp_path).fit(model, (None if i == missing else sequences(4) for i in range(9)))
    assert measured_steps(case.log(tmp_path)) == measured
    assert len(read(case.log(tmp_path))) == steps


def test_the_held_out_loss_is_that_of_validation_during_training(tmp_path: Path) -> None:
    case, model, held_out = Case("validated"), Watched(), loader(8, 8)
    trainer = case.trainer(tmp_path)
    trainer.fit(model, loader(30, 4), held_out)
    trainer.validate(model, loader(8, 8), verbose=False)
    lines = read(case.log(tmp_path))
    assert [line["step"] for line in lines if "eval_loss" in line] == [3, 6]
    want = loss_of(model.network, next(iter(held_out)))[0].item()
    assert lines[-1] == {"step": 6, "eval_loss": pytest.approx(want, rel=1e-5)}


class UnderItsOtherName(pytorch_lightning.LightningModule):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(()))

    def training_step(self, batch: list[Tensor]) -> dict[str, Tensor]:
        return {"loss": self.weight * batch[0].float().mean()}

    def validation_step(self, batch: list[Tensor]) -> None:
        self.log("nll", 2.0)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), 0.1)


def test_pytorch_lightning_and_a_loss_of_another_name(log: Path) -> None:
    def fit(**options: Any) -> list[Any]:
        log.unlink(missing_ok=True)
        settings = {"max_epochs": 2, "accumulate_grad_batches": 2, "enable_checkpointing": False} | QUIET
        trainer = pytorch_lightning.Trainer(callbacks=[NoiseCallback(log, every=1, **options)], **settings)
        trainer.fit(UnderItsOtherName(), loader(8, 4), loader(4, 4))
        assert measured_steps(log) == [1, 2]
        return [line["eval_loss"] for line in read(log) if "eval_loss" in line]

    with pytest.warns(UserWarning, match=r"held_out=, one of \['nll'\]") as caught:
        assert fit() == []
    assert sum("held_out" in str(warning.message) for warning in caught) == 1
    assert fit(held_out="nll") == [2, 2]


def test_what_is_refused(log: Path) -> None:
    with pytest.raises(ValueError, match="manual optimization"):
        NoiseCallback(log).on_train_start(mock.Mock(), mock.Mock(automatic_optimization=False))
    with pytest.raises(ValueError, match="takes the gradients away"):
        NoiseCallback(log).on_train_start(mock.Mock(**{"strategy.handles_gradient_accumulation": True}), mock.Mock())
    assert not log.exists()


def test_save_gradients_takes_the_wrapped_optimizer(tmp_path: Path, report: Report) -> None:
    model, data, files = Watched(), sequences(32), [tmp_path / "wrapped.npz", tmp_path / "bare.npz"]
    trainer = Case("saved").trainer(tmp_path)
    trainer.fit(model, loader(30, 4))
    for path, optimizer in zip(files, [model.optimizers(), trainer.optimizers[0]], strict=True):
        save_gradients(path, model.network, token_loss, *data, optimizer=optimizer)
    with np.load(files[0]) as wrapped, np.load(files[1]) as bare:
        np.testing.assert_equal(dict(wrapped), dict(bare))
    assert report("diagnose", "-batch", 12, files[0])["optimizer"] == "Adam"


def test_the_manuals_run_reaches_track_and_plan(tmp_path: Path, report: Report) -> None:
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        train_lightning.train()
    log = tmp_path / "noise.jsonl"
    assert measured_steps(log) == list(range(10, STEPS + 1, 10))
    tracked = report("track", log)
    assert (tracked["training_step"], tracked["batch"]) == (STEPS, 32)
    assert report("plan", "-steps", 2 * STEPS, log)["final_loss"]["estimate"] < read(log)[-1]["eval_loss"]
