"""Save a PyTorch model's per-example gradients, one array for each layer.

Run it for a demonstration, or copy it and call save_gradients:

    python save_gradients.py
    diagnose -batch 32 gradients.npz
"""

import math
import os
import zipfile
from collections.abc import Callable, Sequence
from typing import IO, Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.func import functional_call
from torch.utils._pytree import tree_leaves, tree_map

Output = Any  # whatever the model returns: a tensor, or tuples and dicts of them
Loss = Callable[[Output, Tensor], Tensor]
Destination = str | os.PathLike[str] | IO[bytes]

MICRO_BATCHES = "save the gradients of whole micro-batches as rows, and give diagnose -row-size"


def save_gradients(
    path: Destination,
    model: nn.Module,
    loss_fn: Loss,
    inputs: Tensor,
    targets: Tensor,
    weights: Tensor | ArrayLike | None = None,
) -> None:
    """Save a row for each example of the loss loss_fn(model(inputs), targets).

    The examples lie along the first axis, and must be a random draw. A sequence
    is one example. The model, its buffers and its .grad are left as they were.

    A loss that divides by a batch total, as with class weights or padding, has
    the gradient ḡ = Σwᵢgᵢ/Σwᵢ, where gᵢ is that of example i alone. The rows are

        ḡ + (wᵢ/w̄)(gᵢ − ḡ)

    whose plain mean and variance describe that loss, so diagnose needs no flag.
    The weights wᵢ are read off loss_fn unless they are given. With weights,
    loss_fn may instead return a loss for each example (reduction="none"), and
    their weighted mean is the loss. A summed loss gives the rows of its mean.

    The rows' mean must match the batch's gradient, to 1% (3% in float16, 9% in
    bfloat16). If not, a ValueError names the remedy and no file is written.

    Three kinds of layer defeat the usual torch.func.vmap(grad(loss)):
      - GRU and RNN, and embeddings with sparse=True, have no working rule for
        vmap. They work here, as each example has a backward pass of its own.
        Sparse gradients are saved dense.
      - Batch normalisation by the batch's own statistics makes each gradient
        depend on all the examples. No such rows exist, and it is refused.
    """
    parameters = {name: p for name, p in model.named_parameters() if p.requires_grad}
    if not parameters:
        raise ValueError("no parameter of the model requires a gradient")
    if not 2 <= len(inputs) == len(targets):
        raise ValueError(
            f"there are {len(inputs)} inputs and {len(targets)} targets: "
            "put the same examples, at least 2, on the first axis of both"
        )
    _refuse_batch_statistics(model)
    given = None if weights is None else _checked_weights(weights, len(inputs))
    with torch.enable_grad():
        rows = _rows(_Network(model, parameters), loss_fn, inputs, targets, given)
    _write(path, rows, parameters)


class _Network:
    """Runs a model on copies of its state, which a forward pass may change."""

    def __init__(self, model: nn.Module, parameters: dict[str, nn.Parameter]) -> None:
        self.model = model
        self.parameters = list(parameters.values())
        self.copies = {name: p.clone() for name, p in parameters.items()}
        precisions = [torch.finfo(p.dtype).eps for p in self.parameters]
        self.dtype = torch.float64 if min(precisions) < 1e-7 else torch.float32
        # Rounding moves a share ε of the units across the kink of a ReLU, and
        # so a gradient by √ε of its length.
        self.tolerance = max(0.01, math.sqrt(max(precisions)))

    def __call__(self, inputs: Tensor) -> Output:
        buffers = {name: b.clone() for name, b in self.model.named_buffers()}
        return functional_call(self.model, self.copies | buffers, inputs.clone())

    def gradient(self, loss: Tensor, retain_graph: bool = False) -> Tensor:
        layers = torch.autograd.grad(loss, self.parameters, retain_graph=retain_graph, materialize_grads=True)
        return torch.cat([g.to_dense().flatten().cpu().to(self.dtype) for g in layers])


def _rows(network: _Network, loss_fn: Loss, inputs: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    n = len(inputs)

    def batch_gradient(output: Output) -> Tensor:
        loss = _batch_loss(loss_fn(output, targets), weights)
        gradient = network.gradient(loss)
        if not (loss.isfinite() and gradient.isfinite().all()):
            raise ValueError(
                "the batch's loss or gradient is not finite: look for NaN in the data, a "
                "batch that is all padding, or an overflow, which model.float() may cure"
            )
        return gradient

    together = network(inputs)
    batch = batch_gradient(together)
    is_random = not torch.equal(batch, batch_gradient(network(inputs)))

    rows = torch.empty(n, len(batch), dtype=batch.dtype)
    outputs = []
    for i in range(n):
        outputs.append(network(inputs[i : i + 1]))
        loss = loss_fn(outputs[i], targets[i : i + 1])
        rows[i] = network.gradient(loss, retain_graph=is_random)

    if _is_batch_first(outputs[0], together, n):
        if weights is None:
            weights = _implied_weights(loss_fn, outputs, targets)
        if is_random:  # as with dropout: the batch must have the masks that the rows had
            _refuse_interaction(network, inputs)
            batch = batch_gradient(_join(outputs))

    shares = torch.ones(n, dtype=torch.float64) if weights is None else weights / weights.mean()
    mean = torch.zeros(len(batch), dtype=torch.float64)
    for row, share in zip(rows, shares, strict=True):
        # An example that is all padding has the gradient 0/0.
        mean += row.mul_(share) if share else row.zero_()
    mean /= n
    _check_mean(rows, mean, batch, network.tolerance, may_be_summed=weights is None)
    return rows.addr_((1 - shares).to(rows.dtype), mean.to(rows.dtype))


def _batch_loss(loss: Tensor, weights: Tensor | None) -> Tensor:
    if loss.numel() == 1:
        return loss
    if weights is None or loss.shape != weights.shape:
        raise ValueError(
            f"loss_fn returned the shape {tuple(loss.shape)}: return the number that "
            "you train on, or one loss for each example and pass weights="
        )
    return (loss * (weights / weights.sum()).to(loss)).sum()


def _implied_weights(loss_fn: Loss, outputs: Sequence[Output], targets: Tensor) -> Tensor | None:
    """Return the weights of a loss that is a weighted mean, or None for a sum.

    Beside example i, the loss's pull on the output of a reference example r
    falls by the factor wᵣ/(wᵣ + wᵢ). That gives wᵢ even where gᵢ is 0 or NaN.
    """

    def pulls(examples: Sequence[int]) -> Tensor:
        probes = [tree_map(_probe, outputs[i]) for i in examples]
        loss_fn(_join(probes), targets[list(examples)]).backward(
            inputs=[t for t in tree_leaves(probes) if t.requires_grad]
        )
        return torch.tensor(
            [_length(*(t.grad for t in tree_leaves(p) if t.grad is not None)) for p in probes],
            dtype=torch.float64,
        )

    in_batch = pulls(range(len(outputs)))
    pulled = in_batch.nonzero().flatten()
    if len(pulled) == 0:
        return None
    r = int(pulled[in_batch[pulled].argsort()[len(pulled) // 2]])  # a typical one rounds least
    weights = pulls([r]) / torch.stack([pulls([r, i])[0] for i in range(len(outputs))]) - 1
    return weights if weights[r] > 0.5 else None  # it is 1 for a mean, and 0 for a sum


def _check_mean(rows: Tensor, mean: Tensor, batch: Tensor, tolerance: float, may_be_summed: bool) -> None:
    n = len(rows)
    # The second term is the mean's sampling error: a scale that cannot cancel.
    scale = math.hypot(_length(mean), _length(*rows) / n)
    gap = _length(mean - batch)
    if may_be_summed:
        gap = min(gap, _length(mean - batch / n))
    if not gap <= tolerance * scale:
        raise ValueError(
            f"the rows' mean (length {_length(mean):.3g}) is not the batch's gradient "
            f"(length {_length(batch):.3g}, difference {_length(mean - batch):.3g}).\n"
            "- If the loss divides by a batch total, pass each example's part of it as "
            'weights=. To apply weights that loss_fn lacks, use reduction="none".\n'
            "- If the model has dropout, return tensors with the examples on their first "
            "axis, or call model.eval().\n"
            "- In half precision, try model.float().\n"
            "- If examples interact, as in a contrastive loss or an RNN without "
            f"batch_first=True, {MICRO_BATCHES}."
        )


def _checked_weights(weights: Tensor | ArrayLike, n: int) -> Tensor:
    w = torch.as_tensor(weights, dtype=torch.float64, device="cpu").detach()
    if w.shape != (n,):
        raise ValueError(f"weights has the shape {tuple(w.shape)}: give one for each of {n} inputs")
    if not (w.isfinite().all() and w.min() >= 0 and w.max() > 0):
        raise ValueError("weights must be finite, at least 0, and not all 0")
    return w / w.max()


def _refuse_batch_statistics(model: nn.Module) -> None:
    for name, layer in model.named_modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm) and (layer.training or layer.running_mean is None):
            raise ValueError(
                f"layer {name!r} is batch normalisation by the batch's own statistics, so an "
                "example has no gradient of its own. To measure training as it is, "
                f"{MICRO_BATCHES}. If the layer keeps running statistics, model.eval() "
                "measures the model with those, whose noise can be far from that of training."
            )


def _refuse_interaction(network: _Network, inputs: Tensor) -> None:
    """With the same random draws, replacing the even examples must not move the odd."""

    def odd_outputs(batch: Tensor) -> Tensor:
        with torch.random.fork_rng():
            leaves = tree_leaves(network(batch))
        return torch.cat([t.detach().reshape(len(batch), -1)[1::2] for t in leaves], dim=1)

    replaced = inputs.detach().clone()
    replaced[::2] = inputs[1]
    before, after = odd_outputs(inputs), odd_outputs(replaced)
    if not _length(after - before) <= network.tolerance**2 * _length(before):  # outputs have no jump at a kink
        raise ValueError(f"an example's output depends on the rest of its batch: {MICRO_BATCHES}")


def _is_batch_first(alone: Output, together: Output, n: int) -> bool:
    ones, manys = tree_leaves(alone), tree_leaves(together)
    if not all(isinstance(t, Tensor) for t in ones):
        return False
    shapes = [torch.atleast_1d(t).shape for t in ones]  # squeeze() leaves one example no axis
    return [(n * first, *rest) for first, *rest in shapes] == [t.shape for t in manys]


def _join(outputs: Sequence[Output]) -> Output:
    return tree_map(lambda *parts: torch.cat(torch.atleast_1d(list(parts))), *outputs)


def _probe(t: Tensor) -> Tensor:
    return t.detach().requires_grad_(t.is_floating_point())


def _length(*parts: Tensor) -> float:
    return math.hypot(*(float(t.cpu().double().norm()) for t in parts))


def _write(path: Destination, rows: Tensor, parameters: dict[str, nn.Parameter]) -> None:
    """Write what numpy.savez would, which cannot take a layer named "file"."""
    if isinstance(path, str | os.PathLike):
        path = os.fspath(path).removesuffix(".npz") + ".npz"
    layers = rows.split([p.numel() for p in parameters.values()], dim=1)
    with zipfile.ZipFile(path, "w") as archive:
        for (name, p), layer in zip(parameters.items(), layers, strict=True):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, layer.reshape(len(rows), *p.shape).numpy())


if __name__ == "__main__":
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(20, 32), nn.ReLU(), nn.Linear(32, 3))
    inputs = torch.randn(256, 20)
    targets = inputs[:, :3].argmax(dim=1)
    save_gradients("gradients.npz", model, nn.CrossEntropyLoss(), inputs, targets)
