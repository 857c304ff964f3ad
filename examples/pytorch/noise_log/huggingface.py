"""The log of a run under Hugging Face's Trainer."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Trainer, TrainerCallback
from transformers.loss.loss_utils import ForCausalLMLoss
from transformers.trainer_pt_utils import find_batch_size

from ._log import CALLBACK_EVERY, NoiseLog

IGNORED = -100  # the label of padding and of prompts
Inputs = Mapping[str, Any]


class NoiseCallback(TrainerCallback):  # type: ignore[misc]
    """Logs the rate, batch and loss at each step, the norms at the multiples of every, and the held-out loss.

        trainer.add_callback(NoiseCallback(trainer, "noise.jsonl"))

    It takes the trainer because a callback's events show neither the batches nor the wrapped model.
    With several held-out sets, it logs the loss of the first.
    """

    def __init__(self, trainer: Trainer, path: str | os.PathLike[str], *, every: int = CALLBACK_EVERY) -> None:
        if not isinstance(trainer, Trainer):
            raise TypeError('pass the trainer first: trainer.add_callback(NoiseCallback(trainer, "noise.jsonl"))')
        self.trainer, self.path, self.every = trainer, path, every
        self.noise: NoiseLog | None = None
        self.step = _Step()
        self.division: _Division | None = None
        self.held_out: str | None = None
        self.training_step, trainer.training_step = trainer.training_step, self._watched_training_step

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.on_train_end()  # of a run that was interrupted
        if self.trainer.is_deepspeed_enabled:
            raise ValueError("DeepSpeed cannot be measured, as it takes the gradients away: use DDP or FSDP2")
        parallelism = getattr(self.trainer.accelerator, "parallelism_config", None)
        if parallelism and parallelism.non_data_parallel_size > 1:
            raise ValueError("tensor, context and sequence parallelism cannot be measured: the workers share examples")
        self.noise = NoiseLog(self.trainer.model_wrapped, self.path, every=self.every)

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        # A stream that runs out within a step leaves its gradients to the next, under another divisor.
        if self.noise and self.step.sizes:
            self.noise.skip_norms()
            self.step = _Step(self.step.sizes)

    def on_pre_optimizer_step(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not self.noise:
            return
        step, self.step = self.step, _Step()
        scaler = self.trainer.accelerator.scaler
        scale = scaler.get_scale() if scaler and self.noise.is_measuring else 1  # reading it waits for the device
        multiplier = self.division and self.division.multiplier
        excess = multiplier * len(step.losses) if multiplier else 1  # of the step's loss over a mean
        weights = step.tokens or None
        if weights and not args.average_tokens_across_devices:
            total = torch.stack(weights).sum().clamp(min=1)
            weights = [count / total for count in weights]
        self.noise.write(
            state.global_step + 1,
            step.sizes,
            scale * excess,
            weights=weights,
            lr=self.trainer.optimizer.param_groups[0]["lr"],
            loss=torch.stack(step.losses).sum(dtype=torch.float32) / excess,
        )

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: Mapping[str, float], **_: Any) -> None:
        if not self.noise:  # after training, the weights may be those of the best checkpoint
            return
        names = sorted((name for name in metrics if re.fullmatch(r"eval(_.+)?_loss", name)), key=len)
        self.held_out = self.held_out or next(iter(names), None)
        if self.held_out and self.held_out in metrics:
            self.noise.write_evaluation(state.global_step, metrics[self.held_out])

    def on_train_end(self, *_: Any, **__: Any) -> None:
        noise, self.noise, self.step, self.division = self.noise, None, _Step(), None
        if noise:
            noise.close()

    def _watched_training_step(self, model: nn.Module, inputs: Inputs, num_items_in_batch: Any = None) -> Any:
        if not self.noise:
            return self.training_step(model, inputs, num_items_in_batch)
        self.step.sizes.append(find_batch_size(inputs) or self.trainer.args.train_batch_size)
        if num_items_in_batch is not None:  # otherwise Trainer takes the mean of the micro-batches' losses
            self.division = self.division or _find_division(self.trainer, model, inputs, num_items_in_batch)
            if not self.division.multiplier and self.noise.is_measuring:
                self.step.tokens.append(_count_tokens(inputs, self.division.shifts_labels))
        loss = self.training_step(model, inputs, num_items_in_batch)
        self.step.losses.append(loss.detach())
        return loss


@dataclass
class _Step:
    """The micro-batches so far."""

    sizes: list[int] = field(default_factory=list)
    tokens: list[Tensor] = field(default_factory=list)
    losses: list[Tensor] = field(default_factory=list)


@dataclass(frozen=True)
class _Division:
    """What the loss makes of the count of the step's tokens."""

    multiplier: int | None = None  # on each micro-batch's mean loss, if it does not divide by the count
    shifts_labels: bool = False


@torch.no_grad()
def _find_division(trainer: Trainer, wrapped: nn.Module, inputs: Inputs, count: Any) -> _Division:
    """Try the loss with other counts.

    Trainer hands the count to any model that takes **kwargs, and then divides by nothing itself. Yet many
    such models, and many a compute_loss of one's own, ignore it: their step is a sum of mean losses.
    """
    model = wrapped if isinstance(wrapped, nn.DataParallel) else trainer.model

    def loss(items: Any) -> Tensor:
        with trainer.compute_loss_context_manager():
            found: Tensor = trainer.compute_loss(model, dict(inputs), num_items_in_batch=items)
        return found.mean()

    modes = {module: module.training for module in model.modules()}
    model.eval()  # no random draws, and no running statistics
    try:
        by_one, by_two = (loss(0 * count + n) for n in (1, 2))
        if by_two / by_one > 0.75:
            return _Division(multiplier=round(float(by_one / loss(None))))  # it may undo DDP's average
    finally:
        for module, is_training in modes.items():
            module.training = is_training
    is_causal = getattr(trainer.model, "loss_function", None) is ForCausalLMLoss
    return _Division(shifts_labels=is_causal and not trainer.model.config.is_encoder_decoder)


def _count_tokens(inputs: Inputs, shifts_labels: bool) -> Tensor:
    labels: Tensor = inputs.get("shift_labels", inputs["labels"])
    if shifts_labels and "shift_labels" not in inputs and labels.dim() > 1:
        labels = labels[..., 1:]  # nothing predicts the first token
    return (labels != IGNORED).sum()
