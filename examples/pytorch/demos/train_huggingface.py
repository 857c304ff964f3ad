"""Train a small Llama with Hugging Face's Trainer, and write noise.jsonl in the current folder. It downloads nothing.

python examples/pytorch/demos/train_huggingface.py
"""

import tempfile

import torch
from torch import Tensor
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

from noise_log.huggingface import NoiseCallback
from transformer import PADDING, VOCABULARY, sequences

STEPS, MICRO_BATCH, ACCUMULATION = 200, 16, 2


def llama() -> LlamaForCausalLM:
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    return LlamaForCausalLM(LlamaConfig(vocab_size=VOCABULARY, **sizes))


def dataset(count: int) -> list[dict[str, Tensor]]:
    """Hugging Face's models shift the labels themselves."""
    inputs, targets = sequences(count)
    labels = torch.cat([inputs[:, :1], targets[:, :-1]], dim=1)
    masks = labels != PADDING
    return [{"input_ids": x, "attention_mask": m, "labels": y} for x, m, y in zip(inputs, masks, labels, strict=True)]


def train(checkpoints: str) -> Trainer:
    arguments = TrainingArguments(
        checkpoints,
        max_steps=STEPS,
        per_device_train_batch_size=MICRO_BATCH,
        gradient_accumulation_steps=ACCUMULATION,
        learning_rate=0.01,
        warmup_steps=10,
        lr_scheduler_type="warmup_stable_decay",
        lr_scheduler_kwargs={"num_decay_steps": 50},
        eval_strategy="steps",
        eval_steps=5,
        per_device_eval_batch_size=256,
        save_strategy="no",
        report_to="none",
        use_cpu=True,
    )
    model, examples = llama(), STEPS * MICRO_BATCH * ACCUMULATION
    trainer = Trainer(model, arguments, train_dataset=dataset(examples), eval_dataset=dataset(256))
    trainer.add_callback(NoiseCallback(trainer, "noise.jsonl"))
    trainer.train()
    return trainer


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        train(folder)
