"""A small language model and endless data for it, which the Python examples and tests share."""

import torch
from torch import Tensor, nn

VOCABULARY, LENGTH = 64, 16
PADDING = -100  # the target that cross_entropy ignores


class Transformer(nn.Module):
    """Maps tokens of shape (sequences, length) to logits of shape (sequences, length, vocabulary)."""

    def __init__(self, vocabulary: int = VOCABULARY, length: int = LENGTH, width: int = 32, depth: int = 2) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, width)
        self.position = nn.Embedding(length, width)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0, batch_first=True, norm_first=True)
            for _ in range(depth)
        )
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, vocabulary, bias=False)

    def forward(self, input_ids: Tensor) -> Tensor:
        length, device = input_ids.shape[1], input_ids.device
        x = self.embedding(input_ids) + self.position(torch.arange(length, device=device))
        future = nn.Transformer.generate_square_subsequent_mask(length, device, x.dtype)
        for block in self.blocks:
            x = block(x, future, is_causal=True)
        logits: Tensor = self.head(self.norm(x))
        return logits


def sequences(count: int, vocabulary: int = VOCABULARY, length: int = LENGTH) -> tuple[Tensor, Tensor]:
    """Draw inputs and their next tokens from torch's generator. Targets past a random length are PADDING.

    Half of the tokens follow from the one before, and the rest are drawn by Zipf's law, so no model fits them all.
    """
    zipf = 1 / torch.arange(1, vocabulary + 1)
    tokens = torch.multinomial(zipf, count * (length + 1), replacement=True).view(count, length + 1)
    follows = torch.rand(count, length) < 0.5
    for i in range(length):
        tokens[:, i + 1] = torch.where(follows[:, i], (5 * tokens[:, i] + 1) % vocabulary, tokens[:, i + 1])
    past_end = torch.arange(length) > torch.randint(length, (count, 1))
    return tokens[:, :-1], tokens[:, 1:].masked_fill(past_end, PADDING)


def token_loss(logits: Tensor, targets: Tensor, reduction: str = "mean") -> Tensor:
    """The cross-entropy of the targets that are not padding."""
    return nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction=reduction)
