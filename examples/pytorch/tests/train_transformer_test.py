"""Follows docs/pytorch.md, and holds each answer against the trained model or against another of the programs."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
import torch

from train_transformer import CLIP, MICRO_BATCHES, STEPS, train
from transformer import Transformer, sequences, token_loss

BATCH = sum(MICRO_BATCHES)
Report = Callable[..., Any]


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("run")


@pytest.fixture(scope="module", autouse=True)
def model(folder: Path) -> Transformer:
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return train()


@pytest.fixture(scope="module")
def fresh(model: Transformer) -> torch.Tensor:
    """The gradients of 100 new batches at the last weights."""
    gradients = []
    for _ in range(100):
        inputs, targets = sequences(BATCH)
        loss = token_loss(model(inputs), targets)
        gradients.append(torch.cat([g.flatten() for g in torch.autograd.grad(loss, list(model.parameters()))]))
    return torch.stack(gradients)


def test_track_and_diagnose_find_the_variance_of_real_batches(
    folder: Path, fresh: torch.Tensor, report: Report
) -> None:
    tracked = report("track", folder / "noise.jsonl")
    diagnosed = report("diagnose", "-batch", BATCH, "-ignore-optimizer", folder / "gradients.npz")
    assert (tracked["training_step"], tracked["batch"], tracked["regime"]) == (STEPS, BATCH, "noise-dominated")
    # A sequence's squared norm varies by about its mean, so 256 of them give a standard error of 6%.
    for got in (tracked, diagnosed):
        assert got["example_variance"] / BATCH == pytest.approx(float(fresh.var(dim=0).sum()), rel=0.2)


def test_diagnose_splits_adams_noise_by_layer_and_audits_clipping(
    folder: Path, model: Transformer, fresh: torch.Tensor, report: Report
) -> None:
    got = report("diagnose", "-batch", BATCH, "-clip", CLIP, folder / "gradients.npz")
    assert got["optimizer"] == "Adam"
    assert [layer["name"] for layer in got["layers"]] == [name for name, _ in model.named_parameters()]
    share, clipped = got["clipping"]["share_clipped"], float((fresh.norm(dim=1) > CLIP).float().mean())
    assert 0 < clipped < 1
    assert share["low"] - 0.1 < clipped < share["high"] + 0.1  # two standard errors of a share of 100


def test_plan_foresees_the_last_loss_from_the_same_log(folder: Path, report: Report) -> None:
    log, cut, schedule = folder / "noise.jsonl", folder / "cut.jsonl", folder / "schedule.csv"
    text = log.read_text().splitlines(keepends=True)
    cut.write_text("".join(text[:-10]))
    lines = [json.loads(line) for line in text]
    schedule.write_text("step,lr\n" + "".join(f"{line['step']},{line['lr']}\n" for line in lines))
    foreseen = report("plan", "-predict", schedule, cut)["final_loss"]
    assert foreseen["low"] < lines[-1]["loss"] < foreseen["high"] < lines[STEPS // 4 - 1]["loss"]
    assert report("plan", "-steps", 2 * STEPS, log)["final_loss"]["estimate"] < lines[-1]["loss"]
