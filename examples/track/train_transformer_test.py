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
def fresh(model: Transformer) -> tuple[torch.Tensor, float]:
    """The gradients of 100 new batches at the last weights, and their mean loss."""
    gradients, losses = [], []
    for _ in range(100):
        inputs, targets = sequences(BATCH)
        loss = token_loss(model(inputs), targets)
        gradients.append(torch.cat([g.flatten() for g in torch.autograd.grad(loss, list(model.parameters()))]))
        losses.append(loss.item())
    return torch.stack(gradients), sum(losses) / len(losses)


def test_track_and_diagnose_find_the_variance_of_real_batches(
    folder: Path, fresh: tuple[torch.Tensor, float], report: Report
) -> None:
    tracked = report("track", folder / "noise.jsonl")
    diagnosed = report("diagnose", "-batch", BATCH, "-ignore-optimizer", folder / "gradients.npz")
    assert (tracked["training_step"], tracked["batch"], tracked["regime"]) == (STEPS, BATCH, "noise-dominated")
    # A sequence's squared norm varies by about its mean, so 256 of them give a standard error of 6%.
    for got in (tracked, diagnosed):
        assert got["example_variance"] / BATCH == pytest.approx(float(fresh[0].var(dim=0).sum()), rel=0.2)


def test_diagnose_splits_adams_noise_by_layer_and_audits_clipping(
    folder: Path, model: Transformer, fresh: tuple[torch.Tensor, float], report: Report
) -> None:
    got = report("diagnose", "-batch", BATCH, "-clip", CLIP, folder / "gradients.npz")
    assert got["optimizer"] == "Adam"
    assert [layer["name"] for layer in got["layers"]] == [name for name, _ in model.named_parameters()]
    share, clipped = got["clipping"]["share_clipped"], float((fresh[0].norm(dim=1) > CLIP).float().mean())
    assert 0 < clipped < 1
    assert share["low"] - 0.1 < clipped < share["high"] + 0.1  # two standard errors of a share of 100


def test_plan_reads_the_same_log(folder: Path, fresh: tuple[torch.Tensor, float], report: Report) -> None:
    log, schedule = folder / "noise.jsonl", folder / "schedule.csv"
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    schedule.write_text("step,lr\n" + "".join(f"{line['step']},{line['lr']}\n" for line in lines))
    same = report("plan", "-predict", schedule, log)["final_loss"]
    assert same["low"] < fresh[1] < same["high"]
    assert report("plan", "-steps", 2 * STEPS, log)["final_loss"]["estimate"] < same["estimate"]
