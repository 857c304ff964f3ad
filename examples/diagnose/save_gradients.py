"""Save a PyTorch model's per-example gradients, one array for each layer.

    python save_gradients.py
    diagnose -batch 32 gradients.npz
"""

import numpy as np
import torch
from torch import nn
from torch.func import functional_call, grad, vmap


def save_gradients(path, model, loss_fn, inputs, targets):
    """The examples must be a random draw, and must not interact: put a model
    with batch normalisation in eval mode first."""

    def loss(weights, x, y):
        return loss_fn(functional_call(model, weights, x[None]), y[None])

    weights = {name: p.detach() for name, p in model.named_parameters() if p.requires_grad}
    # Each example gets its own dropout mask, as it does in training.
    rows = vmap(grad(loss), in_dims=(None, 0, 0), randomness="different")(weights, inputs, targets)
    np.savez(path, **{name: g.detach().float().cpu().numpy() for name, g in rows.items()})


if __name__ == "__main__":
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(20, 32), nn.ReLU(), nn.Linear(32, 3))
    inputs = torch.randn(256, 20)
    targets = inputs[:, :3].argmax(dim=1)
    save_gradients("gradients.npz", model, nn.CrossEntropyLoss(), inputs, targets)
