"""Rows are held against the derivative that defines them, taken by another route."""

import copy
import io
import runpy
from collections import UserDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

import save_gradients as script
from save_gradients import Loss, save_gradients

N, LENGTH, CLASSES = 24, 6, 3
CLASS_WEIGHTS = torch.tensor([1.0, 1.0, 10.0])
Report = Callable[..., Any]


@pytest.fixture(autouse=True)
def seed() -> None:
    torch.manual_seed(0)


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "gradients.npz"


class Then(nn.Module):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Any) -> Any:
        return self.function(x)


def classifier(*middle: nn.Module) -> nn.Sequential:
    return nn.Sequential(nn.Linear(20, 32), *middle, nn.ReLU(), nn.Linear(32, CLASSES))


def labelled(n: int = N) -> tuple[Tensor, Tensor]:
    inputs = torch.randn(n, 20)
    return inputs, inputs[:, :CLASSES].argmax(dim=1)


def tagger(*middle: nn.Module, sparse: bool = False) -> nn.Sequential:
    classes_second = Then(lambda logits: logits.transpose(1, 2))
    embedding = nn.Embedding(11, 8, sparse=sparse)
    return nn.Sequential(embedding, *middle, nn.Linear(8, CLASSES), classes_second)


def padded() -> tuple[Tensor, Tensor]:
    """Sequences of every length, 0 included."""
    tokens = torch.randint(11, (N, LENGTH))
    is_padding = torch.arange(LENGTH) >= torch.arange(N)[:, None] % (LENGTH + 1)
    return tokens, (tokens % CLASSES).masked_fill(is_padding, -100)


def load(path: Path) -> Tensor:
    with np.load(path) as layers:
        return torch.cat([torch.tensor(a).reshape(len(a), -1) for name, a in layers.items() if "/" not in name], dim=1)


def influence(model: nn.Module, terms: Tensor, totals: Tensor) -> Tensor:
    """For the loss Σcᵢtermsᵢ/Σcᵢtotalsᵢ at c = 1, the rows ∇loss + n·∂∇loss/∂cᵢ."""
    counts = torch.ones(len(terms), dtype=terms.dtype, requires_grad=True)
    loss = counts @ terms / (counts @ totals.to(terms))
    (slopes,) = torch.autograd.grad(loss, counts, create_graph=True)
    parameters = [p for p in model.parameters() if p.requires_grad]
    rows = [torch.autograd.grad(loss + len(terms) * slope, parameters, retain_graph=True) for slope in slopes]
    return torch.stack([torch.cat([g.to_dense().flatten() for g in row]) for row in rows])


def cross_entropy_rows(model: nn.Module, inputs: Tensor, targets: Tensor, n: int = 0, **options: Any) -> Tensor:
    """The rows of n micro-batches, or else of single examples."""
    terms = F.cross_entropy(model(inputs), targets, reduction="none", **options)
    totals = options.get("weight", torch.ones(CLASSES))[targets.clamp(min=0)] * (targets >= 0)
    n = n or len(inputs)
    return influence(model, terms.reshape(n, -1).sum(dim=1), totals.reshape(n, -1).sum(dim=1))


def assert_rows(path: Path, want: Tensor, tolerance: float = 1e-5) -> None:
    got = load(path)
    assert got.shape == want.shape
    assert (got.double() - want).norm() <= tolerance * want.double().norm()


def assert_refused(path: Path, remedy: str, *arguments: Any, **options: Any) -> None:
    with pytest.raises(ValueError, match=remedy):
        save_gradients(path, *arguments, **options)
    assert not path.exists()


def test_the_demonstration(path: Path, report: Report, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(path.parent)
    runpy.run_path(script.__file__, run_name="__main__")
    chi = report("diagnose", "-batch", 32, path)["noise_to_signal"]
    assert chi["estimate"] == pytest.approx(3.6, abs=0.05)


def test_class_weights_give_the_chi_of_real_batches(path: Path, report: Report) -> None:
    model, loss_fn = classifier(), nn.CrossEntropyLoss(weight=CLASS_WEIGHTS)
    inputs, targets = labelled(256)
    save_gradients(path, model, loss_fn, inputs, targets)
    chi = report("diagnose", "-batch", 32, path)["noise_to_signal"]

    def gradient(batch: Tensor) -> Tensor:
        loss = loss_fn(model(inputs[batch]), targets[batch])
        return torch.cat([g.flatten() for g in torch.autograd.grad(loss, [*model.parameters()])])

    batches = torch.stack([gradient(batch) for batch in torch.randint(256, (2000, 32))])
    real = float(batches.var(dim=0).sum() / batches.mean(dim=0).square().sum())
    assert chi["low"] < real < chi["high"]
    # The rows are exact to first order in 1/batch. Uncentred, they would read 25% high.
    assert chi["estimate"] == pytest.approx(real, rel=0.1)


def test_clipping_is_audited_with_the_weights_of_real_batches(path: Path, report: Report) -> None:
    """In a batch this small, the saved rows without their weights would read twice the share."""
    model, (inputs, targets) = nn.Linear(20, CLASSES), labelled(256)
    save_gradients(path, model, F.cross_entropy, inputs, targets)
    batches = torch.randint(256, (4000, 8))
    weights = CLASS_WEIGHTS[targets][batches, None]
    norms = ((weights * load(path)[batches]).sum(dim=1) / weights.sum(dim=1)).norm(dim=1)
    save_gradients(path, model, nn.CrossEntropyLoss(CLASS_WEIGHTS), inputs, targets)
    audit = report("diagnose", "-batch", 8, "-population", 256, "-clip", float(norms.quantile(0.9)), path)["clipping"]
    assert audit["share_clipped"]["estimate"] == pytest.approx(0.1, abs=0.02)  # 4 standard errors


@pytest.mark.parametrize("sequences", [False, True], ids=["examples", "padded"])
@pytest.mark.parametrize(
    "options",
    [
        pytest.param({}, id="plain"),
        pytest.param({"weight": CLASS_WEIGHTS}, id="class weights"),
        pytest.param({"weight": torch.tensor([0.0, 1, 2])}, id="a weight of 0"),
        pytest.param({"weight": torch.tensor([1, 1, 1.001])}, id="nearly equal weights"),
        pytest.param({"weight": CLASS_WEIGHTS, "label_smoothing": 0.1}, id="smoothing"),
    ],
)
def test_cross_entropy(path: Path, options: dict[str, Any], sequences: bool) -> None:
    model, data = (tagger(), padded()) if sequences else (classifier(), labelled())
    save_gradients(path, model, nn.CrossEntropyLoss(**options), *data)
    assert_rows(path, cross_entropy_rows(model, *data, **options))


def test_a_loss_inside_a_function_on_flattened_tokens(path: Path) -> None:
    model, data = tagger(), padded()
    flat = nn.Sequential(model, Then(lambda x: x.transpose(1, 2).flatten(0, 1).log_softmax(1)))
    save_gradients(path, flat, lambda x, y: F.nll_loss(x, y.flatten(), CLASS_WEIGHTS), *data)
    assert_rows(path, cross_entropy_rows(model, *data, weight=CLASS_WEIGHTS))


def test_soft_targets_are_divided_by_the_count(path: Path) -> None:
    model, inputs, targets = classifier(), torch.randn(N, 20), torch.randn(N, CLASSES).softmax(1)
    save_gradients(path, model, nn.CrossEntropyLoss(weight=CLASS_WEIGHTS), inputs, targets)
    terms = -(targets * model(inputs).log_softmax(1)) @ CLASS_WEIGHTS
    assert_rows(path, influence(model, terms, torch.ones(N)))


def test_an_example_without_a_gradient_keeps_its_weight(path: Path) -> None:
    model, inputs, weights = nn.Linear(20, 1), torch.randn(N, 20), torch.rand(N, 1)
    save_gradients(path, model, lambda x, w: (w * x.relu()).sum() / w.sum(), inputs, weights)
    terms = (weights * model(inputs).relu()).flatten()
    assert (terms == 0).any()
    assert_rows(path, influence(model, terms, weights.flatten()))


def test_a_penalty_in_the_loss_is_in_the_rows(path: Path) -> None:
    model, (inputs, targets) = classifier(), labelled()

    def loss_fn(x: Tensor, y: Tensor) -> Tensor:
        penalty = sum(p.square().sum() for p in model.parameters()) / 2
        return F.cross_entropy(x, y, CLASS_WEIGHTS) + penalty

    save_gradients(path, model, loss_fn, inputs, targets)
    rows = cross_entropy_rows(model, inputs, targets, weight=CLASS_WEIGHTS)
    assert_rows(path, rows + nn.utils.parameters_to_vector(model.parameters()))


def test_a_summed_loss_gives_the_rows_of_its_mean(path: Path) -> None:
    model, (inputs, targets) = tagger(), padded()
    save_gradients(path, model, nn.CrossEntropyLoss(reduction="sum"), inputs, targets)
    terms = F.cross_entropy(model(inputs), targets, reduction="none").sum(dim=1)
    assert_rows(path, influence(model, terms, torch.ones(N)))


def test_given_weights_describe_a_loss_or_apply_to_one(path: Path) -> None:
    model, (inputs, targets) = classifier(), labelled()
    weights = CLASS_WEIGHTS[targets]
    want = cross_entropy_rows(model, inputs, targets, weight=CLASS_WEIGHTS)
    save_gradients(path, model, nn.CrossEntropyLoss(CLASS_WEIGHTS), inputs, targets, 7 * weights)
    assert_rows(path, want)
    each = nn.CrossEntropyLoss(reduction="none")
    save_gradients(path, model, each, inputs, targets, weights=weights.tolist())
    assert_rows(path, want)


def test_outputs_that_are_not_batch_first_need_their_weights(path: Path) -> None:
    model, (inputs, targets) = tagger(), padded()
    time_first = nn.Sequential(model, Then(lambda x: (x.transpose(0, 2), None)))

    def loss_fn(x: tuple[Tensor, None], y: Tensor) -> Tensor:
        return F.cross_entropy(x[0].transpose(0, 2), y)

    assert_refused(path, "weights=", time_first, loss_fn, inputs, targets)
    save_gradients(path, time_first, loss_fn, inputs, targets, (targets >= 0).sum(dim=1))
    assert_rows(path, cross_entropy_rows(model, inputs, targets))


class Keywords(nn.Module):
    """Takes and returns what a Hugging Face model does."""

    def __init__(self, dropout: float = 0) -> None:
        super().__init__()
        self.tagger = tagger(nn.Dropout(dropout))

    def forward(self, input_ids: Tensor, mask: Tensor, labels: Tensor | None = None, use_cache: bool = True) -> Any:
        logits = self.tagger(input_ids * mask)
        loss = None if labels is None else F.cross_entropy(logits, labels)
        return {"loss": loss, "logits": logits, "cache": object() if use_cache else None}


def from_logits(output: dict[str, Tensor], targets: Tensor) -> Tensor:
    return F.cross_entropy(output["logits"], targets)


def test_inputs_as_dicts_and_tuples(path: Path) -> None:
    model, (tokens, targets), mask = Keywords(), padded(), torch.randint(2, (N, LENGTH))
    want = cross_entropy_rows(model.tagger, tokens * mask, targets)
    named = {"mask": mask, "input_ids": tokens}
    for inputs in named, UserDict(named), named | {"use_cache": False}, (tokens, mask), [tokens, mask, None]:
        save_gradients(path, model, from_logits, inputs, targets)
        assert_rows(path, want)
    save_gradients(path, model, lambda x, y: from_logits(x, y["labels"]), named, {"labels": targets})
    assert_rows(path, want)


def test_dict_inputs_with_dropout(path: Path) -> None:
    tokens, targets = padded()
    save_gradients(path, Keywords(0.3), from_logits, {"input_ids": tokens, "mask": targets >= 0}, targets)
    rows = load(path)
    assert torch.allclose(rows[0], rows.mean(dim=0), atol=1e-6)  # it is all padding


@pytest.mark.parametrize("row_size", [1, 4])
def test_a_loss_inside_the_model_needs_its_weights(path: Path, row_size: int) -> None:
    model, (tokens, labels) = Keywords(), padded()
    inputs = {"input_ids": tokens, "mask": torch.ones_like(tokens), "labels": labels}
    arguments = model, lambda output, _: output["loss"], inputs
    assert_refused(path, "weights=", *arguments, row_size=row_size)
    save_gradients(path, *arguments, weights=(labels >= 0).sum(dim=1), row_size=row_size)
    assert_rows(path, cross_entropy_rows(model.tagger, tokens, labels, N // row_size))


def test_micro_batches_keep_their_token_weights(path: Path, report: Report) -> None:
    model, (inputs, targets) = tagger(), padded()
    targets[8:12] = -100
    want = cross_entropy_rows(model, inputs, targets, N // 4)
    save_gradients(path, model, nn.CrossEntropyLoss(), inputs, targets, row_size=4)
    assert_rows(path, want)
    variance = report("diagnose", path)["example_variance"]
    assert variance == pytest.approx(4 * float(want.var(dim=0).sum()), rel=1e-5)


def test_micro_batches_with_a_loss_for_each_example(path: Path) -> None:
    model, (inputs, targets) = classifier(), labelled()
    each = nn.CrossEntropyLoss(reduction="none")
    save_gradients(path, model, each, inputs, targets, CLASS_WEIGHTS[targets], row_size=3)
    assert_rows(path, cross_entropy_rows(model, inputs, targets, N // 3, weight=CLASS_WEIGHTS))


def test_the_examples_of_a_micro_batch_may_interact(path: Path) -> None:
    model, (inputs, targets) = classifier(nn.BatchNorm1d(32)), labelled()

    def contrastive(x: Tensor, _: Tensor) -> Tensor:
        return F.cross_entropy(x @ x.T, torch.arange(len(x)))

    def one_by_one(loss_fn: Loss) -> Tensor:
        losses = [loss_fn(model(x), y) for x, y in zip(inputs.split(6), targets.split(6), strict=True)]
        return influence(model, torch.stack(losses), torch.ones(N // 6))

    assert_refused(path, "weights=", model, contrastive, inputs, targets, row_size=6)
    save_gradients(path, model, contrastive, inputs, targets, torch.ones(N), row_size=6)
    assert_rows(path, one_by_one(contrastive))
    save_gradients(path, model, F.cross_entropy, inputs, targets, row_size=6)
    assert_rows(path, one_by_one(F.cross_entropy))


def adapted(run: Callable[[nn.Module, Tensor], Tensor], adapter: nn.Module) -> nn.Sequential:
    """A frozen layer, an adapter that is called through run, and a head."""
    model = classifier(Then(lambda x: x + run(adapter, x)))
    model[0].requires_grad_(False)
    model[1].add_module("adapter", adapter)
    return model


@pytest.mark.parametrize("row_size", [1, 4])
@pytest.mark.parametrize("head", [True, False], ids=["trained head", "frozen head"])
@pytest.mark.parametrize(
    "run",
    [
        pytest.param(lambda f, x: checkpoint(f, x, use_reentrant=True), id="reentrant"),
        pytest.param(lambda f, x: checkpoint(f, x.requires_grad_(), use_reentrant=True), id="input needs a gradient"),
        pytest.param(lambda f, x: torch.no_grad()(f)(x), id="no_grad"),
    ],
)
@pytest.mark.filterwarnings("ignore:None of the inputs")
def test_layers_that_autograd_cannot_see(path: Path, run: Any, head: bool, row_size: int) -> None:
    model = adapted(run, nn.Sequential(nn.Linear(32, 2), nn.Linear(2, 32)))
    model[-1].requires_grad_(head)

    def loss_fn(x: Tensor, y: Tensor) -> Tensor:  # whose penalty gives every parameter some gradient
        return F.cross_entropy(x, y) + sum(p.square().sum() for p in model.parameters())

    for loss in F.cross_entropy, loss_fn:
        assert_refused(path, "1.adapter.0.weight.*use_reentrant=False", model, loss, *labelled(), row_size=row_size)


def test_checkpoints_that_are_not_reentrant(path: Path) -> None:
    adapter = nn.Sequential(nn.Linear(32, 2), nn.Linear(2, 32))
    model, data = adapted(lambda f, x: checkpoint(f, x, use_reentrant=False), adapter), labelled()
    save_gradients(path, model, F.cross_entropy, *data)
    assert_rows(path, cross_entropy_rows(model, *data))

    adapter.insert(1, nn.BatchNorm1d(2))
    state = copy.deepcopy(model.state_dict())
    save_gradients(path, model, F.cross_entropy, *data, row_size=4)
    torch.testing.assert_close(model.state_dict(), state, rtol=0, atol=0)


@pytest.mark.parametrize("kind", [nn.GRU, nn.RNN, nn.LSTM])
@pytest.mark.parametrize("sparse", [False, True], ids=["dense", "sparse"])
def test_recurrent_layers_and_embeddings(path: Path, kind: Any, sparse: bool) -> None:
    model = tagger(kind(8, 8, batch_first=True), Then(lambda x: x[0]), sparse=sparse)
    data = padded()
    save_gradients(path, model, nn.CrossEntropyLoss(), *data)
    assert_rows(path, cross_entropy_rows(model, *data))


def test_each_example_has_its_own_dropout_mask(path: Path) -> None:
    model = nn.Sequential(nn.Dropout(0.5), nn.Linear(64, 1, bias=False), Then(lambda x: {"y": x}))
    weights = torch.rand(N, 1)

    def loss_fn(x: dict[str, Tensor], w: Tensor) -> Tensor:
        return (w * x["y"]).sum() / w.sum()

    save_gradients(path, model, loss_fn, torch.ones(N, 64), weights)
    mean = load(path).mean(dim=0)
    masks = (mean + (load(path) - mean) * weights.mean() / weights) / 2
    assert torch.allclose(masks, masks.round(), atol=0.01)
    assert masks.round().unique().tolist() == [0, 1]
    assert len(masks.round().unique(dim=0)) == N


def test_a_squeezed_output_with_dropout(path: Path) -> None:
    model = nn.Sequential(nn.Dropout(0.5), nn.Linear(20, 1, bias=False), Then(torch.squeeze))
    save_gradients(path, model, lambda x, _: x.mean(), torch.ones(N, 20), torch.zeros(N))
    assert load(path).unique().tolist() == [0, 2]


def test_a_transformer_in_training_mode(path: Path) -> None:
    model = tagger(nn.TransformerEncoderLayer(8, 2, 16, dropout=0.3, batch_first=True))
    inputs, targets = padded()
    assert_refused(path, "weights=", model, nn.CrossEntropyLoss(), inputs, targets, torch.ones(N))
    save_gradients(path, model, nn.CrossEntropyLoss(), inputs, targets)
    rows = load(path)
    assert torch.allclose(rows[0], rows.mean(dim=0), atol=1e-6)  # it is all padding


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16], ids=str)
def test_other_precisions(path: Path, dtype: torch.dtype) -> None:
    model = nn.Sequential(nn.Linear(20, 32), nn.Tanh(), nn.Linear(32, CLASSES)).to(dtype)
    inputs, targets = labelled(256)
    data = inputs.to(dtype), targets
    loss_fn = nn.CrossEntropyLoss(CLASS_WEIGHTS.to(dtype))
    assert_refused(path, "weights=", model, loss_fn, *data, torch.ones(256))
    save_gradients(path, model, loss_fn, *data)
    weight = CLASS_WEIGHTS.double()
    want = cross_entropy_rows(model.double(), data[0].double(), targets, weight=weight)
    assert_rows(path, want, tolerance=8 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("scale", [1e-20, 1.0, 1e20])
def test_a_mean_that_cancels(path: Path, scale: float) -> None:
    model, inputs = nn.Linear(20, 1, bias=False), torch.randn(N, 20)
    inputs = scale * (inputs - inputs.mean(dim=0))
    save_gradients(path, model, lambda x, _: x.mean(), inputs, torch.zeros(N))
    assert_rows(path, inputs)


@pytest.mark.parametrize(
    ("dtype", "below", "above"),
    [(torch.float32, 0.009, 0.011), (torch.float16, 0.028, 0.035), (torch.bfloat16, 0.07, 0.11)],
    ids=str,
)
def test_the_tolerance(path: Path, dtype: torch.dtype, below: float, above: float) -> None:
    def off_by(error: float) -> Loss:
        return lambda x, _: x.mean() * (1 + error * (len(x) > 2))

    model, ones = nn.Linear(1, 1, dtype=dtype), torch.ones(64, 1, dtype=dtype)
    assert_refused(path, "not the batch's gradient", model, off_by(above), ones, ones)
    save_gradients(path, model, off_by(below), ones, ones)
    assert_rows(path, torch.ones(64, 2))


def test_tied_unused_frozen_and_awkwardly_named_parameters(path: Path, report: Report) -> None:
    first, second = nn.Linear(20, 20), nn.Linear(20, 20)
    second.weight = first.weight
    second.bias.requires_grad_(False)
    model, data = nn.Sequential(first, nn.Tanh(), second, classifier()), labelled()
    want = cross_entropy_rows(model, *data)
    model.register_parameter("file", nn.Parameter(torch.ones(())))
    model.register_parameter("allow_pickle", nn.Parameter(torch.ones(2)))
    save_gradients(path, model, nn.CrossEntropyLoss(), *data)
    assert_rows(path, torch.cat([torch.zeros(N, 3), want], dim=1))
    names = [layer["name"] for layer in report("diagnose", path)["layers"]]
    assert names[:5] == ["file", "allow_pickle", "0.weight", "0.bias", "3.0.weight"]


def test_the_model_is_left_as_it_was(path: Path) -> None:
    spectral = nn.utils.parametrizations.spectral_norm(nn.Linear(8, 8))
    model = tagger(spectral, nn.Dropout(0.2), nn.BatchNorm1d(LENGTH).eval())
    model[0] = nn.Embedding(11, 8, max_norm=1)
    model.register_buffer("expanded", torch.ones(1).expand(3))
    model.register_buffer("sparse", torch.eye(2).to_sparse())
    for p in list(model.parameters())[1:]:
        p.grad = torch.ones_like(p)
    state, modes = copy.deepcopy(model.state_dict()), [m.training for m in model.modules()]
    with torch.no_grad():
        save_gradients(path, model, nn.CrossEntropyLoss(), *padded())
    torch.testing.assert_close(model.state_dict(), state, rtol=0, atol=0)
    assert [m.training for m in model.modules()] == modes
    first, *rest = (p.grad for p in model.parameters())
    assert first is None
    assert all(g is not None and (g == 1).all() for g in rest)


def test_destinations_are_those_of_savez(path: Path) -> None:
    arguments = classifier(), nn.CrossEntropyLoss(), *labelled()
    save_gradients(str(path.with_suffix("")), *arguments)
    stream = io.BytesIO()
    save_gradients(stream, *arguments)
    stream.seek(0)
    with np.load(stream) as streamed, np.load(path) as saved:
        assert saved["0.weight"].shape == (N, 32, 20)
        np.testing.assert_array_equal(streamed["0.weight"], saved["0.weight"], strict=True)


@pytest.mark.parametrize(
    ("layers", "remedy"),
    [
        pytest.param([nn.BatchNorm1d(32)], "'1' is batch normalisation", id="training"),
        pytest.param(
            [nn.BatchNorm1d(32, track_running_stats=False).eval()],
            "'1' is batch normalisation",
            id="no running statistics",
        ),
        pytest.param([Then(lambda x: x - x.mean(dim=0))], "micro-batches", id="centring"),
        pytest.param(
            [Then(lambda x: x - x.mean(dim=0)), nn.Dropout()],
            "rest of its batch",
            id="centring and dropout",
        ),
        pytest.param(
            [Then(lambda x: x - 0.003 * x.roll(1, dims=0)), nn.Dropout()],
            "rest of its batch",
            id="a slight leak, and dropout",
        ),
        pytest.param(
            [Then(lambda x: x.cumsum(dim=0)), nn.Dropout()],
            "rest of its batch",
            id="a recurrence across examples, and dropout",
        ),
    ],
)
def test_examples_that_interact(path: Path, layers: list[nn.Module], remedy: str) -> None:
    assert_refused(path, remedy, classifier(*layers), nn.CrossEntropyLoss(), *labelled())


@pytest.mark.parametrize("dropout", [0, 0.5])
@pytest.mark.parametrize(
    "loss_fn",
    [
        pytest.param(lambda x, _: F.cross_entropy(x @ x.T, torch.arange(len(x))), id="contrastive"),
        pytest.param(lambda x, _: x.square().mean().sqrt(), id="root mean square"),
        pytest.param(lambda x, _: x.var(dim=0).sum(), id="variance"),
        pytest.param(lambda x, y: F.cross_entropy(x, y, CLASS_WEIGHTS) + x.square().mean(), id="two totals"),
    ],
)
@pytest.mark.filterwarnings("ignore:var")
def test_losses_that_are_no_weighted_mean(path: Path, loss_fn: Loss, dropout: float) -> None:
    assert_refused(path, "micro-batches", classifier(nn.Dropout(dropout)), loss_fn, *labelled())


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"weights": torch.ones(N, 1)}, "one for each of 24"),
        ({"weights": torch.zeros(N)}, "not all 0"),
        ({"weights": torch.arange(N) - 1}, "at least 0"),
        ({"weights": torch.full([N], torch.inf)}, "finite"),
        ({"weights": torch.arange(N)}, 'reduction="none"'),
        ({"loss_fn": nn.CrossEntropyLoss(reduction="none")}, "pass weights="),
        ({"inputs": torch.ones(5, 20)}, r"lengths \[5, 24\]"),
        ({"inputs": {"x": torch.ones(N, 20), "mask": torch.ones(1, 20)}}, r"lengths \[24, 1, 24\]"),
        ({"inputs": [[0.0] * 20] * N, "targets": None}, r"lengths \[\]"),
        ({"row_size": 5}, "whole rows of 5"),
        ({"row_size": N}, "at least 2 whole rows"),
        ({"row_size": 0}, "rows of 0"),
        ({"row_size": 4, "loss_fn": nn.CrossEntropyLoss(reduction="sum")}, "make it a mean"),
        (
            {"row_size": 4, "inputs": torch.ones(N, 20).index_fill(0, torch.tensor(23), torch.nan), "weights": [1] * N},
            "not finite",
        ),
        ({"inputs": torch.ones(1, 20), "targets": torch.tensor([0])}, "at least 2"),
        ({"inputs": torch.full([N, 20], torch.nan)}, "not finite"),
        ({"targets": torch.full([N], -100)}, "all padding"),
        ({"model": classifier().requires_grad_(False)}, "no parameter"),
    ],
)
def test_bad_arguments(path: Path, change: dict[str, Any], remedy: str) -> None:
    inputs, targets = labelled()
    good = {"model": classifier(), "loss_fn": F.cross_entropy, "inputs": inputs, "targets": targets}
    assert_refused(path, remedy, **(good | change))
