"""The log of a run under Lightning's Trainer."""

import os
import re
import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from ._log import CALLBACK_EVERY, NoiseLog
from ._reading import Number

# Lightning comes under two names, and each Trainer takes only the Callback of its own.
_NAMES = [name for name in ("lightning.pytorch", "pytorch_lightning") if find_spec(name.partition(".")[0])]
_PACKAGES = [import_module(name) for name in _NAMES or ["lightning.pytorch"]]

HELD_OUT = re.compile(r"((val|valid|validation|eval)[_/.-]?loss|loss[_/.-](val|valid|validation))(/dataloader_idx_0)?")


class NoiseCallback(*(package.Callback for package in _PACKAGES)):  # type: ignore[misc]
    """Logs the rate, batch and loss at each step, the norms at the multiples of every, and the held-out loss.

        trainer = Trainer(callbacks=[NoiseCallback("noise.jsonl")])

    training_step must return a mean loss. held_out is the name under which validation_step logs
    its loss, if that is nothing like val_loss.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, every: int = CALLBACK_EVERY, held_out: str | None = None
    ) -> None:
        self.path, self.every, self.held_out = path, every, held_out
        self.noise: NoiseLog | None = None
        self.sizes: list[int] = []
        self.losses: list[Tensor] = []
        self.update: tuple[Number, float] | None = None  # its rate and loss scale, once the optimiser has stepped
        self.has_warned = False

    def on_train_start(self, trainer: Any, module: Any) -> None:
        if not module.automatic_optimization:
            raise ValueError("manual optimization hides the steps from a callback: use NoiseLog in training_step")
        if trainer.strategy.handles_gradient_accumulation:
            raise ValueError(f"{type(trainer.strategy).__name__} cannot be measured, as it takes the gradients away")
        self.noise = NoiseLog(trainer.strategy.model, self.path, every=self.every)

    def on_before_zero_grad(self, trainer: Any, module: Any, optimizer: Any) -> None:
        self.sizes, self.losses = [], []

    def on_before_optimizer_step(self, trainer: Any, module: Any, optimizer: Any) -> None:
        scaler, rate = getattr(trainer.precision_plugin, "scaler", None), optimizer.param_groups[0]["lr"]
        scale = scaler.get_scale() if scaler and self.noise and self.noise.is_measuring else 1  # it waits for a GPU
        # Both change before the batch ends, and a rate that is a tensor does so in place.
        self.update = rate.clone() if isinstance(rate, Tensor) else rate, scale

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        if self.noise and batch is None:  # Lightning then misses an update, or the zeroing of the gradients
            self.noise.skip_norms()
        if outputs:  # none, if training_step skipped the batch
            self.sizes.append(_PACKAGES[0].utilities.data.extract_batch_size(batch))
            self.losses.append(outputs["loss"])
        update, self.update = self.update, None
        if not (self.noise and update and self.sizes):
            return
        (rate, scale), sizes, losses = update, self.sizes, self.losses
        self.sizes, self.losses = [], []
        share = len(sizes) / trainer.accumulate_grad_batches  # a short step is divided as a whole one is
        loss = torch.stack(losses).sum(dtype=torch.float32) / share
        self.noise.write(trainer.global_step, sizes, scale * share, lr=rate, loss=loss)

    def on_validation_end(self, trainer: Any, module: Any) -> None:
        if not self.noise:  # the check before training, or validate() after it
            return
        metrics = trainer.callback_metrics
        name = self.held_out or next(filter(HELD_OUT.fullmatch, metrics), None)
        if name in metrics:
            self.noise.write_evaluation(trainer.global_step, metrics[name])
        elif trainer.is_global_zero and not self.has_warned:
            self.has_warned = True
            warnings.warn(f"the log has no held-out loss: pass held_out=, one of {list(metrics)}", stacklevel=1)

    def on_train_end(self, trainer: Any, module: Any) -> None:
        noise, self.noise, self.sizes, self.losses, self.update = self.noise, None, [], [], None
        if noise:
            noise.close()

    def on_exception(self, trainer: Any, module: Any, exception: BaseException) -> None:
        self.on_train_end(trainer, module)
