"""Holds the settings that plan prints against the rates of Hugging Face's own scheduler."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
import torch
from transformers.optimization import get_scheduler

Report = Callable[..., Any]
RUNS = Path(__file__).parents[2] / "curves" / "data" / "bytes_3m"


def scheduler_rates(arguments: dict[str, Any]) -> list[float]:
    """The rate of each update, as a Trainer makes it from these TrainingArguments."""
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=arguments["learning_rate"])
    scheduler = get_scheduler(
        arguments["lr_scheduler_type"],
        optimizer,
        num_warmup_steps=arguments["warmup_steps"],
        num_training_steps=arguments["max_steps"],
        scheduler_specific_kwargs=arguments["lr_scheduler_kwargs"],
    )
    rates = []
    for _ in range(arguments["max_steps"]):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    return rates


def require_same_rates(report: Report, table: Path, *flags: object) -> None:
    settings = report("plan", "-csv", table, *flags)["settings"]
    with table.open() as rows:
        planned = [float(row["lr"]) for row in csv.DictReader(rows)][:-1]
    assert scheduler_rates(settings["hugging_face"]) == pytest.approx(planned, rel=1e-6, abs=1e-12)


@pytest.mark.parametrize("name", ["best", "constant", "linear10", "sqrt20", "linear", "cosine", "cosine-tenth"])
def test_a_new_run(report: Report, tmp_path: Path, name: str) -> None:
    require_same_rates(report, tmp_path / "plan.csv", "-steps", 2003, "-choose", name)


def test_a_run_that_goes_on(report: Report, tmp_path: Path) -> None:
    now = tmp_path / "now.csv"
    now.write_text((RUNS / "half_lr0.002_b64.csv").read_text().partition("\n1056,")[0] + "\n")
    flags = "-continue", now, "-steps", 2003, RUNS / "half_lr0.002_b64.csv"
    require_same_rates(report, tmp_path / "plan.csv", *flags)
