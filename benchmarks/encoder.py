"""A pretrained text encoder, frozen or fine-tuned. It needs PyTorch and transformers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

Ints = NDArray[np.int64]
Tokens = Sequence[list[int]]

BATCHES_SORTED_TOGETHER = 20  # more would pad less, but repeat the same batches in every epoch
INFERENCE_BATCH_SIZE = 32


@dataclass(frozen=True)
class Recipe:
    """AdamW, with rates that rise over the `warmup` share of the steps and then fall to zero."""

    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    max_tokens: int = 64
    epochs: int = 3
    batch_size: int = 16
    encoder_rate: float = 1e-4
    head_rate: float = 3e-3
    weight_decay: float = 0.01
    warmup: float = 0.1


class Encoder(torch.nn.Module):
    """A text's vector is the mean of its tokens' vectors."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.max_tokens = recipe.max_tokens
        # A repository's own code and pickled weights could both run anything on this machine.
        self.tokenizer = AutoTokenizer.from_pretrained(recipe.model, trust_remote_code=False)
        self.transformer = AutoModel.from_pretrained(
            recipe.model, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
        )
        self.width: int = self.transformer.config.hidden_size

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        encoded = self.tokenizer(list(texts), truncation=True, max_length=self.max_tokens)
        return list(encoded["input_ids"])

    def forward(self, tokens: Tokens) -> torch.Tensor:
        batch = self.tokenizer.pad({"input_ids": tokens}, return_tensors="pt")
        vectors: torch.Tensor = self.transformer(**batch).last_hidden_state
        mask: torch.Tensor = batch["attention_mask"].unsqueeze(-1)
        return (vectors * mask).sum(dim=1) / mask.sum(dim=1)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        tokens = self.tokenize(texts)
        vectors = np.empty((len(tokens), self.width), np.float32)
        self.eval()
        with torch.inference_mode():
            for rows in _batches_by_length(np.arange(len(tokens)), tokens, INFERENCE_BATCH_SIZE):
                vectors[rows] = self([tokens[row] for row in rows]).numpy()
        return vectors


@dataclass(frozen=True)
class Classifier:
    encoder: Encoder
    head: torch.nn.Linear

    def predict(self, texts: Sequence[str]) -> Ints:
        with torch.inference_mode():
            scores = self.head(torch.from_numpy(self.encoder.embed(texts)))
        return np.asarray(scores.argmax(dim=1).numpy())


def finetune(
    texts: Sequence[str], labels: Ints, *, classes: int, recipe: Recipe, seed: int
) -> Classifier:
    """Train a new copy of the encoder, and a linear head, on labels from 0 to `classes` - 1."""
    torch.manual_seed(seed)
    encoder = Encoder(recipe).train()
    head = torch.nn.Linear(encoder.width, classes)
    # Word embeddings are half of the weights, and a small training set meets few of the words.
    encoder.transformer.get_input_embeddings().requires_grad_(False)
    groups = [
        {"params": encoder.parameters(), "lr": recipe.encoder_rate},
        {"params": head.parameters(), "lr": recipe.head_rate},
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
    steps = recipe.epochs * ceil(len(texts) / recipe.batch_size)
    schedule = get_linear_schedule_with_warmup(optimizer, round(recipe.warmup * steps), steps)

    tokens, rng = encoder.tokenize(texts), np.random.default_rng(seed)
    for _ in range(recipe.epochs):
        for rows in _shuffled_batches(tokens, recipe.batch_size, rng):
            scores = head(encoder([tokens[row] for row in rows]))
            torch.nn.functional.cross_entropy(scores, torch.from_numpy(labels[rows])).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    return Classifier(encoder, head)


def _shuffled_batches(tokens: Tokens, size: int, rng: np.random.Generator) -> list[Ints]:
    """One epoch, in random order. Each batch has texts of like length, so little is padding."""
    windows = _chunks(rng.permutation(len(tokens)), size * BATCHES_SORTED_TOGETHER)
    batches = [rows for window in windows for rows in _batches_by_length(window, tokens, size)]
    return [batches[index] for index in rng.permutation(len(batches))]


def _batches_by_length(rows: Ints, tokens: Tokens, size: int) -> Iterator[Ints]:
    return _chunks(rows[np.argsort([len(tokens[row]) for row in rows], kind="stable")], size)


def _chunks(rows: Ints, size: int) -> Iterator[Ints]:
    return (rows[start : start + size] for start in range(0, len(rows), size))
