"""What diagnose says of an optimiser's update is held against that optimiser's real steps.

pytest -s prints the figures.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn, optim
from torch.nn.utils import clip_grad_norm_, parameters_to_vector

from save_gradients import Loss, save_gradients
from transformer import Transformer, sequences, token_loss

BATCH = 16
Report = Callable[..., Any]


@pytest.fixture(autouse=True)
def seed() -> None:
    torch.manual_seed(0)


@dataclass
class Training:
    model: nn.Module
    optimizer: optim.Optimizer
    loss_fn: Loss
    draw: Callable[[int], tuple[Tensor, Tensor]]
    clip: float | None
    norms: list[float] = field(default_factory=list)

    def step(self) -> None:
        inputs, targets = self.draw(BATCH)
        self.optimizer.zero_grad()
        self.loss_fn(self.model(inputs), targets).backward()
        self.norms.append(float(clip_grad_norm_(self.model.parameters(), self.clip or torch.inf)))
        self.optimizer.step()

    def diagnose(self, report: Report, path: Path, rows: int, row_size: int = 1) -> Any:
        data = self.draw(rows * row_size)
        save_gradients(path, self.model, self.loss_fn, *data, row_size=row_size, optimizer=self.optimizer)
        return report("diagnose", "-batch", BATCH, *(["-clip", self.clip] if self.clip else []), path)

    def next_updates(self, count: int) -> Tensor:
        """Take the next step many times over, without momentum, and divide by the largest rate."""
        for group in self.optimizer.param_groups:
            group |= {"betas": (0.0, group["betas"][1])} if "betas" in group else {"momentum": 0}
        live = [*self.model.parameters(), *(t for state in self.optimizer.state.values() for t in state.values())]
        saved, updates = copy.deepcopy(live), []
        before = parameters_to_vector(self.model.parameters()).detach()
        self.norms.clear()
        for _ in range(count):
            self.step()
            updates.append(before - parameters_to_vector(self.model.parameters()).detach())
            for tensor, value in zip(live, saved, strict=True):
                tensor.data.copy_(value)
        rate: float = max(group["lr"] for group in self.optimizer.param_groups)
        return torch.stack(updates).double() / rate


def compare(said: Any, updates: Tensor, name: str) -> None:
    """V is within the 0.7 to 1.3 that Adam's rule is calibrated to, and the interval holds the real χ."""
    variance = float(updates.var(dim=0).sum())
    chi = variance / (float(updates.mean(dim=0).square().sum()) - variance / len(updates))
    interval = said["noise_to_signal"]
    print(f"\n{name}: V {said['example_variance']:.4g}, real {BATCH * variance:.4g}; χ {interval}, real {chi:.3g}")
    assert said["example_variance"] == pytest.approx(BATCH * variance, rel=0.3)
    assert interval["low"] < chi < (interval["high"] or torch.inf)


@pytest.mark.parametrize(("clip", "row_size"), [(None, 1), (0.6, 2)], ids=["plain", "clipped micro-batches"])
def test_a_transformer_under_adamw(tmp_path: Path, report: Report, clip: float | None, row_size: int) -> None:
    vocabulary, length, width = 256, 8, 16
    model = Transformer(vocabulary, length, width, depth=1)
    adamw = optim.AdamW(model.parameters(), lr=3e-3, weight_decay=0.1)
    run = Training(model, adamw, token_loss, lambda n: sequences(n, vocabulary, length), clip)
    for _ in range(100):
        run.step()
    said, updates = run.diagnose(report, tmp_path / "gradients.npz", 256, row_size), run.next_updates(200)
    assert said["optimizer"] == "Adam"
    assert said["layers"][0]["name"] == "embedding.weight"
    compare(said, updates, "all")
    compare(said["layers"][0], updates[:, : vocabulary * width], "embedding")
    if clip:
        share, real = said["clipping"]["share_clipped"], sum(norm > clip for norm in run.norms) / len(run.norms)
        print(f"share clipped {share}, real {real}")
        margin = 2 * (real * (1 - real) / len(run.norms)) ** 0.5
        assert 0.1 < real < 0.9
        assert share["low"] - margin < real < share["high"] + margin


def noisy_labels(n: int) -> tuple[Tensor, Tensor]:
    inputs = torch.randn(n, 20)
    return inputs, (inputs[:, :3] + torch.randn(n, 3)).argmax(dim=1)


def small_model() -> nn.Sequential:
    return nn.Sequential(nn.Linear(20, 16), nn.Tanh(), nn.Linear(16, 3))


def groups(model: nn.Sequential, **own: Any) -> list[dict[str, Any]]:
    return [{"params": model[0].parameters(), **own}, {"params": model[2].parameters()}]


@pytest.mark.parametrize(
    ("make", "clip"),
    [
        pytest.param(lambda m: optim.SGD(m.parameters(), 0.05, 0.9, weight_decay=0.1), None, id="SGD with decay"),
        pytest.param(lambda m: optim.Adam(m.parameters(), 0.01, weight_decay=0.03), 0.2, id="Adam with decay"),
        pytest.param(lambda m: optim.AdamW(m.parameters(), 0.01, (0.9, 0.8), amsgrad=True), None, id="amsgrad"),
        pytest.param(
            lambda m: optim.AdamW(groups(m, lr=0.003, betas=(0.9, 0.95), eps=0.01, weight_decay=3), 0.01),
            0.2,
            id="groups",
        ),
    ],
)
def test_other_settings(tmp_path: Path, report: Report, make: Any, clip: float | None) -> None:
    model = small_model()
    run = Training(model, make(model), F.cross_entropy, noisy_labels, clip)
    for _ in range(100):
        run.step()
    compare(run.diagnose(report, tmp_path / "gradients.npz", 128, row_size=8), run.next_updates(400), "all")


def test_ascent_at_the_end_of_a_schedule(tmp_path: Path, report: Report) -> None:
    """By hand: with gradients of 1 and weights of 3, the updates are 2·3 − 1 and a quarter of that."""
    model, path = nn.Linear(1, 1), tmp_path / "gradients.npz"
    nn.utils.vector_to_parameters(torch.full([2], 3.0), model.parameters())
    sgd = optim.SGD([model.weight], lr=4, weight_decay=2, maximize=True)
    sgd.add_param_group({"params": model.bias, "lr": 1})
    optim.lr_scheduler.LambdaLR(sgd, lambda _: 0)
    save_gradients(path, model, lambda x, _: x.mean(), torch.ones(4, 1), optimizer=sgd)
    assert [layer["signal"] for layer in report("diagnose", path)["layers"]] == [5**2, (5 / 4) ** 2]


@pytest.mark.parametrize(
    ("make", "reduction", "cause"),
    [
        (lambda m: optim.RMSprop(m.parameters()), "mean", "RMSprop is not"),
        (lambda m: optim.Adamax(m.parameters()), "mean", "Adamax is not"),
        (lambda m: type("Mine", (optim.AdamW,), {})(m.parameters()), "mean", "Mine is not"),
        (lambda m: optim.AdamW(m[0].parameters()), "mean", "does not train '2.weight'"),
        (lambda m: optim.AdamW(m.parameters()), "sum", "do not use a sum"),
    ],
)
def test_what_is_refused(tmp_path: Path, make: Any, reduction: str, cause: str) -> None:
    model, path, loss_fn = small_model(), tmp_path / "gradients.npz", nn.CrossEntropyLoss(reduction=reduction)
    with pytest.raises(ValueError, match=cause):
        save_gradients(path, model, loss_fn, *noisy_labels(8), optimizer=make(model))
    assert not path.exists()
