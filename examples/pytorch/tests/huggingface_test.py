"""The log of a real Trainer is held against norms computed directly, to float32's rounding."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pytest
import torch
from torch import Tensor, nn
from torch.utils.data import IterableDataset
from transformers import (
    BertConfig,
    BertForMaskedLM,
    GPT2Config,
    GPT2LMHeadModel,
    Trainer,
    TrainerCallback,
    TrainingArguments,
)

import train_huggingface
from helpers import measured_steps, read
from noise_log.huggingface import NoiseCallback
from save_gradients import save_gradients
from train_huggingface import dataset, llama
from transformer import LENGTH, PADDING, VOCABULARY, token_loss
from witness import Witness, directly, on_two_workers

RATE, STEPS = 0.01, 6
Report = Callable[..., Any]


def bert() -> Any:
    """It takes **kwargs, and ignores the count of tokens in them."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = BertConfig(
        vocab_size=VOCABULARY,
        max_position_embeddings=LENGTH,
        hidden_dropout_prob=0,
        attention_probs_dropout_prob=0,
        **sizes,
    )
    return BertForMaskedLM(config)


def gpt2() -> Any:
    """Trainer counts its first tokens too, which nothing predicts."""
    torch.manual_seed(0)
    sizes = {"vocab_size": VOCABULARY, "n_positions": LENGTH, "n_embd": 16, "n_layer": 1, "n_head": 2}
    return GPT2LMHeadModel(GPT2Config(**sizes, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0))


def without_counts() -> Any:
    model = llama()
    model.accepts_loss_kwargs = False
    return model


def loss_of(model: nn.Module, batch: dict[str, Tensor]) -> tuple[Tensor, int, float]:
    logits, labels = model(batch["input_ids"], attention_mask=batch["attention_mask"]).logits, batch["labels"]
    if not isinstance(model, BertForMaskedLM):
        logits, labels = logits[:, :-1], labels[:, 1:]
    return token_loss(logits, labels), len(labels), int((labels != PADDING).sum())


class OwnLoss(Trainer):  # type: ignore[misc]
    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        return model(**inputs).loss


def summed_loss(outputs: Any, labels: Tensor, num_items_in_batch: Tensor) -> Tensor:
    return token_loss(outputs.logits[:, :-1], labels[:, 1:], reduction="sum") / num_items_in_batch


@dataclass(frozen=True)
class Case:
    """On one device an epoch has steps of 12, 12 and 6 examples, and the last has micro-batches of 4 and 2."""

    name: str
    build: Callable[[], Any] = llama
    examples: int = 30
    by_tokens: bool = True
    every: int = 1
    scaled: bool = False
    trainer: Any = Trainer
    loss_function: Any = None
    arguments: dict[str, Any] = field(default_factory=dict)

    def prepare(self, folder: Path, logged: bool = True) -> tuple[Any, Witness]:
        settings = {
            "max_steps": STEPS,
            "learning_rate": RATE,
            "per_device_train_batch_size": 4,
            "gradient_accumulation_steps": 3,
            "max_grad_norm": 0.1,
            "save_strategy": "no",
        }
        quiet = {"report_to": "none", "disable_tqdm": True, "use_cpu": True}
        arguments = TrainingArguments(str(folder / self.name), **(settings | quiet | self.arguments))
        model, witness = self.build(), Witness()
        data = {"train_dataset": dataset(self.examples), "eval_dataset": dataset(8)}
        trainer = self.trainer(model, arguments, compute_loss_func=self.loss_function, **data)
        if self.scaled:  # Accelerate makes a scaler only for a GPU
            trainer.accelerator.scaler = torch.amp.GradScaler("cpu", init_scale=1000, growth_interval=1)
        step = trainer.training_step

        def training_step(wrapped: Any, inputs: Any, count: Any) -> Any:
            witness.see(trainer.state.global_step + 1, model, dict(inputs), count)
            return step(wrapped, inputs, count)

        trainer.training_step = training_step
        if logged:
            trainer.add_callback(NoiseCallback(trainer, self.log(folder), every=self.every))
        return trainer, witness

    def run(self, folder: Path) -> Witness:
        trainer, witness = self.prepare(folder)
        trainer.train()
        return witness

    def log(self, folder: Path) -> Path:
        return folder / f"{self.name}.jsonl"

    def want(self, *workers: Witness) -> list[Any]:
        across = self.arguments.get("average_tokens_across_devices", True)
        rates = [RATE * (1 - step / STEPS) for step in range(STEPS)]
        lines = directly(self.build(), workers, loss_of, rates, self.every, self.by_tokens, across)
        return [pytest.approx(line, rel=1e-5) for line in lines]


ONE_DEVICE = [
    Case("tokens"),
    Case("a last step of one row", examples=27),
    Case("every second step", every=2),
    Case("loss scale", scaled=True, arguments={"max_grad_norm": 0}),
    Case("GPT-2", gpt2),
    Case("checkpointed", arguments={"gradient_checkpointing": True}),
    Case("a loss function", loss_function=summed_loss),
    Case("means", without_counts, by_tokens=False),
    Case("a model that ignores the count", bert, by_tokens=False),
    Case("a trainer that ignores the count", trainer=OwnLoss, by_tokens=False),
]
ON_WORKERS = [
    Case("tokens", examples=56),
    Case("no accumulation", every=2, arguments={"gradient_accumulation_steps": 1}),
    Case("loss scale", examples=56, scaled=True, arguments={"max_grad_norm": 0}),
    Case("means", without_counts, 56, by_tokens=False),
    Case("own tokens", examples=56, arguments={"average_tokens_across_devices": False}),
    Case("a model that ignores the count", bert, 56, by_tokens=False),
    Case("a trainer that ignores the count", examples=56, trainer=OwnLoss, by_tokens=False),
]


def run_on_workers(folder: Path) -> dict[str, Witness]:
    witnesses = {case.name: case.run(folder) for case in ON_WORKERS}
    trainer, _ = Case("twice").prepare(folder)
    trainer.train()
    trainer.train()
    return witnesses


@pytest.fixture(scope="module")
def workers(folder: Path) -> dict[str, list[Witness]]:
    return on_two_workers(run_on_workers, folder)


@pytest.mark.parametrize("case", ON_WORKERS, ids=lambda case: case.name)
def test_two_workers(case: Case, workers: dict[str, list[Witness]], folder: Path) -> None:
    assert read(case.log(folder)) == case.want(*workers[case.name])


@pytest.mark.usefixtures("workers")
def test_workers_can_train_twice(folder: Path) -> None:
    assert measured_steps(Case("twice").log(folder)) == [*range(1, STEPS + 1)] * 2


@pytest.mark.parametrize("case", ONE_DEVICE, ids=lambda case: case.name)
def test_one_device(case: Case, tmp_path: Path) -> None:
    witness = case.run(tmp_path)
    assert [len(step.batches) for step in witness.values()] == [3, 3, 1 if case.examples == 27 else 2] * 2
    assert read(case.log(tmp_path)) == case.want(witness)


def test_training_is_unchanged_to_the_bit(tmp_path: Path) -> None:
    def with_dropout() -> Any:
        model = llama()
        model.model.layers[0].self_attn.attention_dropout = 0.3
        return model

    trained = []
    for logged in (False, True):
        trainer, _ = Case("dropout", with_dropout).prepare(tmp_path, logged)
        trainer.train()
        trained.append(trainer.model.state_dict())
    torch.testing.assert_close(*trained, rtol=0, atol=0)


def test_one_row_gives_all_but_the_norms_and_says_so_once(tmp_path: Path) -> None:
    case = Case("default", arguments={"gradient_accumulation_steps": 1})
    with pytest.warns(UserWarning, match="gradient_accumulation_steps=2") as caught:
        witness = case.run(tmp_path)
    assert sum("norms" in str(warning.message) for warning in caught) == 1
    assert read(case.log(tmp_path)) == case.want(witness)
    assert measured_steps(case.log(tmp_path)) == []


def test_a_resumed_run_goes_on_in_the_same_log(tmp_path: Path) -> None:
    case = Case("resumed", every=2, arguments={"save_strategy": "steps", "save_steps": 2})
    first = case.run(tmp_path)
    trainer, second = case.prepare(tmp_path)
    with mock.patch("transformers.trainer.check_torch_load_is_safe"):  # our own checkpoint, on any PyTorch
        trainer.train(str(tmp_path / case.name / "checkpoint-2"))
    assert list(second) == [3, 4, 5, 6]
    assert read(case.log(tmp_path)) == case.want(first) + case.want(second)


def test_an_interrupted_run_leaves_nothing_behind(tmp_path: Path) -> None:
    case, interrupt = Case("interrupted"), TrainerCallback()
    trainer, witness = case.prepare(tmp_path)
    interrupt.on_substep_end = mock.Mock(side_effect=KeyboardInterrupt)
    trainer.add_callback(interrupt)
    with pytest.raises(KeyboardInterrupt):
        trainer.train()
    trainer.remove_callback(interrupt)
    witness.clear()
    trainer.train()
    assert read(case.log(tmp_path)) == case.want(witness)


def test_a_stream_that_runs_out_within_a_step_gives_that_step_no_norms(tmp_path: Path) -> None:
    class Stream(IterableDataset[Any]):
        def __iter__(self) -> Iterator[Any]:
            return iter(dataset(28))

    case = Case("stream")
    trainer, witness = case.prepare(tmp_path)
    trainer.train_dataset = Stream()
    trainer.train()
    lines = read(case.log(tmp_path))
    assert [line["batch_size"] for line in lines] == [12, 12, 16, 12, 16, 12]
    assert measured_steps(case.log(tmp_path)) == [1, 2, 4, 6]
    assert lines[1::2] == case.want(witness)[1::2]


@pytest.mark.parametrize("name", ["eval_loss", "eval_wiki_loss"])
def test_held_out_losses_are_those_of_training(name: str, tmp_path: Path) -> None:
    case = Case("evaluated", arguments={"eval_strategy": "steps", "eval_steps": 2})
    trainer, witness = case.prepare(tmp_path)
    if name != "eval_loss":
        trainer.eval_dataset = {"wiki": dataset(8), "c4": dataset(8)}
    trainer.train()
    want = [{"step": entry["step"], "eval_loss": entry[name]} for entry in trainer.state.log_history if name in entry]
    trainer.evaluate()
    lines = read(case.log(tmp_path))
    assert lines[2::3] == want
    assert [line for line in lines if "loss" in line] == case.want(witness)


def test_what_is_refused(tmp_path: Path) -> None:
    with pytest.raises(TypeError, match="pass the trainer first"):
        NoiseCallback("noise.jsonl", "noise.jsonl")
    case = Case("refused")
    trainer, _ = case.prepare(tmp_path, logged=False)
    callback = NoiseCallback(trainer, case.log(tmp_path))
    with mock.patch.object(trainer, "is_deepspeed_enabled", True), pytest.raises(ValueError, match="DeepSpeed"):
        callback.on_train_begin()
    trainer.accelerator = mock.Mock(**{"parallelism_config.non_data_parallel_size": 2})
    with pytest.raises(ValueError, match="context"):
        callback.on_train_begin()
    assert not case.log(tmp_path).exists()


def test_the_manuals_run_reaches_track_plan_and_diagnose(tmp_path: Path, report: Report) -> None:
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        trainer = train_huggingface.train("checkpoints")
    log, steps = tmp_path / "noise.jsonl", train_huggingface.STEPS
    assert measured_steps(log) == list(range(10, steps + 1, 10))
    tracked = report("track", log)
    assert (tracked["training_step"], tracked["batch"]) == (steps, 32)
    assert report("plan", "-steps", 2 * steps, log)["final_loss"]["estimate"] < read(log)[-1]["eval_loss"]

    inputs = torch.utils.data.default_collate(dataset(32))
    labels = inputs.pop("labels")
    files = [tmp_path / "wrapped.npz", tmp_path / "bare.npz"]
    for path, optimizer in zip(files, [trainer.optimizer, trainer.optimizer.optimizer], strict=True):
        save_gradients(
            path,
            trainer.model,
            lambda out, y: token_loss(out.logits[:, :-1], y[:, 1:]),
            inputs,
            labels,
            optimizer=optimizer,
        )
    with np.load(files[0]) as wrapped, np.load(files[1]) as bare:
        np.testing.assert_equal(dict(wrapped), dict(bare))
    assert report("diagnose", "-batch", 32, files[0])["optimizer"] == "Adam"
