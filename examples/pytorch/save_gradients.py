"""Save a PyTorch model's per-example gradients, one array for each layer.

Run it for a demonstration, or call save_gradients:

    python save_gradients.py
    diagnose -batch 32 gradients.npz
"""

import math
import os
import zipfile
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn, optim
from torch.func import functional_call
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

Tensors = Any  # a tensor, or tuples and dicts that hold some
Loss = Callable[[Tensors, Tensors], Tensor]
Destination = str | os.PathLike[str] | IO[bytes]

MICRO_BATCHES = "pass row_size= to save whole micro-batches as rows"
NOT_FINITE = "the loss or gradient is not finite: look for NaN in the data, rows that are all padding, or an overflow"


def save_gradients(
    path: Destination,
    model: nn.Module,
    loss_fn: Loss,
    inputs: Tensors,
    targets: Tensors = None,
    weights: Tensor | ArrayLike | None = None,
    row_size: int = 1,
    optimizer: optim.Optimizer | None = None,
) -> None:
    """Save the gradient of loss_fn(model(inputs), targets) for each example, or each row_size of them.

    A tuple of inputs is passed as *inputs, and a dict as **inputs. The examples, such as sequences,
    are a random draw, on the first axis of every tensor. The model is left as it was. Given the
    optimizer (SGD, Adam or AdamW), diagnose reports on its update, weight decay included. It may
    be wrapped, as by Hugging Face's Trainer or Lightning.

    A loss that divides by a total, as with class weights or padding, has the gradient ḡ = Σwᵢgᵢ/Σwᵢ.
    The rows are then ḡ + (wᵢ/w̄)(gᵢ − ḡ), whose plain mean and variance describe it. The examples'
    weights are read off loss_fn. If they are given instead, it may return a loss for each example.

    The mean of single examples must match the batch's gradient, or no file is written. A summed loss
    gives the rows of its mean. A micro-batch's loss must be a mean; its examples may interact, unchecked.
    """
    run = _Run(model, loss_fn, inputs, targets, row_size)
    if weights is not None:
        run.weights = _checked_weights(weights, run.rows.numel())
    arrays = {} if optimizer is None else _optimizer_state(optimizer, run.parameters)
    buffers = {b: b.data for b in model.buffers()}
    try:
        for buffer in buffers:  # a checkpointed layer reruns on these, outside functional_call
            buffer.data = buffer.clone()
        rows, shares = _rows(run, may_be_summed=optimizer is None)
    finally:
        for buffer, original in buffers.items():
            buffer.data = original
    if row_size > 1:
        arrays["rows/size"] = row_size
    if (shares - 1).abs().max() > run.tolerance:
        arrays["rows/applied_weights"] = shares
    blocks = rows.split([p.numel() for p in run.parameters.values()], dim=1)
    layers = {name: b.view(len(b), *p.shape) for (name, p), b in zip(run.parameters.items(), blocks, strict=True)}
    _write(path, layers | arrays)


class _Run:
    """Runs a model on chosen examples, and on copies of its state, which a forward pass may change."""

    @torch.enable_grad()
    def __init__(self, model: nn.Module, loss_fn: Loss, inputs: Tensors, targets: Tensors, row_size: int) -> None:
        self.model, self.loss_fn, self.targets = model, loss_fn, targets
        self.inputs = dict(inputs) if isinstance(inputs, Mapping) else inputs
        self.weights: Tensor | None = None
        self.parameters = {name: p for name, p in model.named_parameters() if p.requires_grad}
        if not self.parameters:
            raise ValueError("no parameter of the model requires a gradient")
        lengths = [len(torch.atleast_1d(t)) for t in _tensors((self.inputs, targets))]
        if len(set(lengths)) != 1 or not 2 <= 2 * row_size <= lengths[0] or lengths[0] % row_size:
            raise ValueError(
                f"the tensors in inputs and targets have the lengths {lengths}: put the same "
                f"examples on the first axis of each, to fill at least 2 whole rows of {row_size}"
            )
        self.rows = torch.arange(lengths[0]).view(-1, row_size)  # the examples of each row
        self.copies = {name: p.clone() for name, p in self.parameters.items()}
        precisions = [torch.finfo(p.dtype).eps for p in self.parameters.values()]
        self.dtype = torch.float64 if min(precisions) < 1e-7 else torch.float32
        # Rounding moves a share ε of the units across the kink of a ReLU, and so a gradient by √ε of its length.
        self.tolerance = max(0.01, math.sqrt(max(precisions)))

    def output(self, examples: Tensor, replaced: dict[str, Tensor] | None = None) -> Tensors:
        state = self.copies | {name: b.clone() for name, b in self.model.named_buffers()} | (replaced or {})
        inputs = _take(self.inputs, examples)
        if isinstance(inputs, dict):
            return functional_call(self.model, state, (), inputs)
        return functional_call(self.model, state, tuple(inputs) if isinstance(inputs, list) else inputs)

    def loss(self, output: Tensors, examples: Tensor) -> Tensor:
        loss = self.loss_fn(output, _take(self.targets, examples))
        if loss.numel() == 1:
            return loss
        if self.weights is None or loss.shape != examples.shape:
            raise ValueError(f"loss_fn returned the shape {tuple(loss.shape)}: return one number, or pass weights=")
        return (loss * (self.weights[examples] / self.weights[examples].sum()).to(loss)).sum()

    def gradient(self, output: Tensors, examples: Tensor, retain_graph: bool = False) -> Tensor:
        loss, parameters = self.loss(output, examples), list(self.parameters.values())
        layers = torch.autograd.grad(loss, parameters, retain_graph=retain_graph, materialize_grads=True)
        return torch.cat([g.detach().to_dense().flatten().cpu().to(self.dtype) for g in layers])


@torch.enable_grad()
def _rows(run: _Run, may_be_summed: bool) -> tuple[Tensor, Tensor]:
    n, row_size = run.rows.shape
    single = row_size == 1
    if single:
        _refuse_batch_statistics(run.model)
    batch = (run.rows if single else run.rows[:2]).flatten()  # micro-batches may not all fit in memory
    _refuse_hidden_parameters(run, batch)
    together = run.output(batch)
    gradient = run.gradient(together, batch)
    is_random = single and not torch.equal(gradient, run.gradient(run.output(batch), batch))

    rows, outputs = torch.empty(n, len(gradient), dtype=run.dtype), []
    for i, examples in enumerate(run.rows):
        output = run.output(examples)
        rows[i] = run.gradient(output, examples, retain_graph=is_random)
        if is_random or run.weights is None:
            outputs.append(output)

    weights = None if run.weights is None else run.weights[run.rows].sum(dim=1)
    if _is_batch_first(output, together, len(batch) // row_size):
        if weights is None:
            weights = _implied_weights(run, outputs)
        if is_random:  # as with dropout: the batch must have the masks that the rows had
            _refuse_interaction(run, batch)
            gradient = run.gradient(_join(outputs), batch)
    if weights is None and not single:
        raise ValueError("no weights can be read off loss_fn: make it a mean, and give weights= (token counts or ones)")

    shares = torch.ones(n, dtype=torch.float64) if weights is None else weights / weights.mean()
    mean = torch.zeros(len(gradient), dtype=torch.float64)
    for row, share in zip(rows, shares, strict=True):
        mean += row.mul_(share) if share else row.zero_()  # a row that is all padding has the gradient 0/0
    mean /= n
    if single:
        _check_mean(rows, mean, gradient, run.tolerance, may_be_summed and weights is None)
    elif not mean.isfinite().all():
        raise ValueError(NOT_FINITE)
    return rows.addr_((1 - shares).to(rows.dtype), mean.to(rows.dtype)), shares


def _implied_weights(run: _Run, outputs: Sequence[Tensors]) -> Tensor | None:
    """Return the rows' weights, or None unless the loss is a weighted mean.

    Beside row i, the loss's pull on the output of a reference row r falls by
    the factor wᵣ/(wᵣ + wᵢ). That gives wᵢ even where gᵢ is 0 or NaN.
    """

    def pulls(*rows: int) -> Tensor:
        probes = [tree_map_only(Tensor, _probe, outputs[i]) for i in rows]
        loss = run.loss(_join(probes), run.rows[list(rows)].flatten())
        loss.backward(inputs=[t for t in _tensors(probes) if t.requires_grad])
        lengths = [_length(*(t.grad for t in _tensors(p) if t.grad is not None)) for p in probes]
        return torch.tensor(lengths, dtype=torch.float64).nan_to_num()

    rows = range(len(outputs))
    in_batch, alone = pulls(*rows), torch.cat([pulls(i) for i in rows])
    r = int(in_batch.where(in_batch > 0, math.nan).nanmedian(dim=0).indices)  # a typical one rounds least
    weights = alone[r] / torch.stack([pulls(r, i)[0] for i in rows]) - 1
    is_mean = _length(in_batch - alone * weights / weights.sum()) <= run.tolerance * _length(in_batch)
    return weights.clamp(min=0) if is_mean else None


def _check_mean(rows: Tensor, mean: Tensor, batch: Tensor, tolerance: float, may_be_summed: bool) -> None:
    scale = math.hypot(_length(mean), _length(*rows) / len(rows))  # with its sampling error, which cannot cancel
    gap = _length(mean - batch)
    if may_be_summed:
        gap = min(gap, _length(mean - batch / len(rows)))
    if not gap <= tolerance * scale:
        raise ValueError(
            f"the rows' mean (length {_length(mean):.3g}) is not the batch's gradient (off by {gap:.3g}).\n"
            "- If the loss divides by a total, such as of tokens, pass each example's part of it as weights=.\n"
            '- To apply weights that loss_fn lacks, use reduction="none". With optimizer=, do not use a sum.\n'
            "- If the model returns a loss, leave the labels out of its inputs, and let loss_fn work from its logits.\n"
            "- With dropout, return only tensors that have the examples first, or call model.eval().\n"
            "- In half precision, try model.float().\n"
            f"- If examples interact, as in a contrastive loss, {MICRO_BATCHES}."
        )


def _optimizer_state(optimizer: optim.Optimizer, parameters: dict[str, nn.Parameter]) -> dict[str, Any]:
    # These only add the loss scale and accumulation. Another wrapper, such as Lookahead, may change the update.
    while any(c.__name__ in ("AcceleratedOptimizer", "LightningOptimizer") for c in type(optimizer).__mro__):
        optimizer = optimizer.optimizer  # type: ignore[attr-defined]
    if type(optimizer) not in (optim.SGD, optim.Adam, optim.AdamW):
        raise ValueError(f"{type(optimizer).__name__} is not SGD, Adam or AdamW: omit it to measure the plain gradient")
    groups = {p: group for group in optimizer.param_groups for p in group["params"]}
    rate = "lr" if any(group["lr"] for group in groups.values()) else "initial_lr"  # a schedule may end at 0
    arrays = {}
    for name, p in parameters.items():
        if p not in groups:
            raise ValueError(f"the optimizer does not train {name!r}: freeze it, or omit the optimizer")
        group, state = groups[p], optimizer.state.get(p, {})
        parts = {"rate": group.get(rate, 0)}
        if group["weight_decay"]:
            kind = "decay" if isinstance(optimizer, optim.AdamW) or group.get("decoupled_weight_decay") else "l2"
            parts[kind] = group["weight_decay"] * (-p if group["maximize"] else p)
        if "betas" in group:
            parts |= {"beta2": group["betas"][1], "epsilon": group["eps"], "steps": state.get("step", 0)}
            prefix = "max_" if group["amsgrad"] else ""
            parts[f"{prefix}second_moments"] = state.get(f"{prefix}exp_avg_sq", 0 * p)
        for kind, values in parts.items():
            arrays[f"optimizer/{kind}/{name}"] = torch.as_tensor(values, dtype=torch.float64, device="cpu").detach()
    return arrays


def _checked_weights(weights: Tensor | ArrayLike, n: int) -> Tensor:
    w = torch.as_tensor(weights, dtype=torch.float64, device="cpu").detach()
    if not (w.shape == (n,) and w.isfinite().all() and w.min() >= 0 and w.max() > 0):
        raise ValueError(f"weights must be finite, at least 0 and not all 0, with one for each of {n} examples")
    return w / w.max()


def _refuse_batch_statistics(model: nn.Module) -> None:
    for name, layer in model.named_modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm) and (layer.training or layer.running_mean is None):
            raise ValueError(f"layer {name!r} is batch normalisation, which ties examples together: {MICRO_BATCHES}")


def _refuse_hidden_parameters(run: _Run, batch: Tensor) -> None:
    """Setting the parameters that get no gradient to NaN must not reach the loss."""
    loss = run.loss(run.output(batch), batch)
    found = torch.autograd.grad(loss.requires_grad_(), list(run.copies.values()), allow_unused=True)
    if not math.isfinite(_length(loss.detach(), *_tensors(found))):
        raise ValueError(NOT_FINITE)
    hidden = {name: math.nan * p for (name, p), g in zip(run.copies.items(), found, strict=True) if g is None}
    if hidden and run.loss(run.output(batch, hidden), batch).isnan():
        raise ValueError(
            f"parameters such as {list(hidden)[:3]} move the loss but get no gradient: give checkpoint() "
            "use_reentrant=False, or if they run under no_grad(), freeze them"
        )


def _refuse_interaction(run: _Run, batch: Tensor) -> None:
    """With the same random draws, replacing the even examples must not move the odd."""

    def odd_outputs(examples: Tensor) -> Tensor:
        with torch.random.fork_rng():
            return torch.cat([t.detach().reshape(len(batch), -1)[1::2] for t in _tensors(run.output(examples))], dim=1)

    before, after = odd_outputs(batch), odd_outputs(batch.where(batch % 2 == 1, 1))
    if not _length(after - before) <= run.tolerance**2 * _length(before):  # outputs have no jump at a kink
        raise ValueError(f"an example's output depends on the rest of its batch: {MICRO_BATCHES}")


def _is_batch_first(alone: Tensors, together: Tensors, rows: int) -> bool:
    shapes = [torch.atleast_1d(t).shape for t in _tensors(alone)]  # squeeze() leaves one example no axis
    return bool(shapes) and [(rows * first, *rest) for first, *rest in shapes] == [t.shape for t in _tensors(together)]


def _join(outputs: Sequence[Tensors]) -> Tensors:
    return tree_map(lambda *ts: torch.cat(torch.atleast_1d(list(ts))) if isinstance(ts[0], Tensor) else ts[0], *outputs)


def _take(data: Tensors, examples: Tensor) -> Tensors:
    return tree_map_only(Tensor, lambda t: t[examples], data)


def _tensors(data: Tensors) -> list[Tensor]:
    return [t for t in tree_leaves(data) if isinstance(t, Tensor)]


def _probe(t: Tensor) -> Tensor:
    return t.detach().requires_grad_(t.is_floating_point())


def _length(*parts: Tensor) -> float:
    return math.hypot(*(float(t.cpu().double().norm()) for t in parts))


def _write(path: Destination, arrays: dict[str, Any]) -> None:
    """Write what numpy.savez would, which cannot take a layer named "file"."""
    if isinstance(path, str | os.PathLike):
        path = os.fspath(path).removesuffix(".npz") + ".npz"
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values)


if __name__ == "__main__":
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(20, 32), nn.ReLU(), nn.Linear(32, 3))
    inputs = torch.randn(256, 20)
    targets = inputs[:, :3].argmax(dim=1)
    save_gradients("gradients.npz", model, nn.CrossEntropyLoss(), inputs, targets)
