"""Train a small language model with Lightning, and write noise.jsonl in the current folder.

python examples/pytorch/demos/train_lightning.py
"""

from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer
from torch import Tensor
from torch.utils.data import DataLoader, TensorDataset

from noise_log.lightning import NoiseCallback
from train_transformer import STEPS, multiplier
from transformer import Transformer, sequences, token_loss

MICRO_BATCH, ACCUMULATION, RATE = 16, 2, 0.01


class LanguageModel(LightningModule):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.network = Transformer(width=16, depth=1)

    def training_step(self, batch: list[Tensor]) -> Tensor | None:
        inputs, targets = batch
        return token_loss(self.network(inputs), targets)

    def validation_step(self, batch: list[Tensor]) -> None:
        inputs, targets = batch
        self.log("val_loss", token_loss(self.network(inputs), targets), sync_dist=True)

    def configure_optimizers(self) -> dict[str, Any]:
        optimizer = torch.optim.AdamW(self.parameters(), lr=RATE, betas=(0.9, 0.95))
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, multiplier)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def loader(examples: int, batch: int) -> DataLoader[Any]:
    return DataLoader(TensorDataset(*sequences(examples)), batch)


def train() -> None:
    trainer = Trainer(
        callbacks=[NoiseCallback("noise.jsonl")],
        accumulate_grad_batches=ACCUMULATION,
        max_epochs=1,
        val_check_interval=5 * ACCUMULATION,
        accelerator="cpu",
        logger=False,
        enable_checkpointing=False,
    )
    trainer.fit(LanguageModel(), loader(STEPS * MICRO_BATCH * ACCUMULATION, MICRO_BATCH), loader(256, 256))


if __name__ == "__main__":
    train()
