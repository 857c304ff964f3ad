"""Train a small language model under AdamW, and write noise.jsonl and gradients.npz in the current folder.

docs/pytorch.md takes the two files to χ, the layers, clipping and a plan.

    python examples/pytorch/demos/train_transformer.py
"""

import torch
from torch import Tensor, nn

from noise_log import NoiseLog
from save_gradients import save_gradients
from transformer import PADDING, Transformer, sequences, token_loss

STEPS, WARM_UP, COOLDOWN = 200, 10, 50
MICRO_BATCHES, CLIP = [8, 8, 8, 8], 0.35


def train() -> Transformer:
    torch.manual_seed(0)
    model = Transformer(width=16, depth=1)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01, betas=(0.9, 0.95))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, multiplier)
    held_out = sequences(256)

    noise = NoiseLog(model, "noise.jsonl")
    for step in range(1, STEPS + 1):
        batches = [sequences(size) for size in MICRO_BATCHES]
        tokens = [(targets != PADDING).sum() for _, targets in batches]
        optimizer.zero_grad()
        for inputs, targets in batches:
            (token_loss(model(inputs), targets, reduction="sum") / sum(tokens)).backward()
        loss = evaluate(model, *held_out) if step % 5 == 0 else None
        noise.write(step, MICRO_BATCHES, weights=tokens, lr=schedule.get_last_lr()[0], loss=loss)
        nn.utils.clip_grad_norm_(model.parameters(), CLIP)
        optimizer.step()
        schedule.step()

    inputs, targets = sequences(256)
    save_gradients("gradients.npz", model, token_loss, inputs, targets, optimizer=optimizer)
    return model


@torch.no_grad()
def evaluate(model: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
    return token_loss(model(inputs), targets)


def multiplier(updates: int) -> float:
    return min((updates + 1) / WARM_UP, 1, (STEPS + 1 - updates) / COOLDOWN)


if __name__ == "__main__":
    train()
