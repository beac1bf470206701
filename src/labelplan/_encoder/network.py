"""The encoder in PyTorch: its texts' vectors, and its training under a linear head."""

import copy
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup
from transformers.utils import logging

from labelplan._core.arrays import Floats, Ints
from labelplan._core.content import unpack
from labelplan._core.errors import InputError
from labelplan._core.progress import advance
from labelplan._encoder.recipe import Recipe, cannot_load, identity, model_folder, prefix_for

Tokens: TypeAlias = Sequence[dict[str, list[int]]]  # each text's ids, and which part each is from

BATCHES_SORTED_TOGETHER = 20  # more would pad less, but repeat the same batches in every epoch
RESERVED_POSITIONS = 2  # RoBERTa's first two hold no token
# PyTorch has an error class for this only on CUDA, so its allocators are known by their words.
_NO_MEMORY = re.compile("out of memory|not enough memory|can(no|')t allocate memory", re.IGNORECASE)


@dataclass(frozen=True)
class Encoder:
    """A text's vector is the mean of its tokens' vectors."""

    tokenizer: Any
    transformer: Any
    max_tokens: int
    batch_size: int
    prefix: str

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [len(own["input_ids"]) for own in self.tokenize(texts, cut=False)]

    def tokenize(self, texts: Sequence[str], cut: bool = True) -> Tokens:
        limit = {"truncation": True, "max_length": self.max_tokens} if cut else {}
        encoded = self.tokenizer(list(map(self._parts, texts)), verbose=False, **limit)
        return [dict(zip(encoded, own, strict=True)) for own in zip(*encoded.values(), strict=True)]

    def _parts(self, content: str) -> str | tuple[str, str]:
        """Several texts are a pair, of the first and the rest. The longer is cut short first."""
        first, *rest = unpack(content).values()
        between = f" {self.tokenizer.sep_token or ''} "
        return (self.prefix + first, between.join(rest)) if rest else self.prefix + first

    def vectors(self, tokens: Tokens) -> torch.Tensor:
        batch = self.tokenizer.pad(list(tokens), return_tensors="pt")
        batch = batch.to(self.transformer.device)
        mask = batch["attention_mask"].unsqueeze(-1)
        total = (self.transformer(**batch).last_hidden_state * mask).sum(dim=1)
        return total / mask.sum(dim=1).clamp(min=1)

    def embed(self, texts: Sequence[str]) -> Floats:
        """Each batch is a step of progress."""
        tokens = self.tokenize(texts)
        vectors = np.empty((len(tokens), self.transformer.config.hidden_size), np.float32)
        self.transformer.eval()
        with torch.inference_mode(), _within_memory():
            for rows in _batches_by_length(np.arange(len(tokens)), tokens, self.batch_size):
                vectors[rows] = self.vectors([tokens[row] for row in rows]).cpu().numpy()
                advance(1)
        return vectors


@dataclass(frozen=True)
class Network:
    encoder: Encoder
    head: torch.nn.Linear

    def log_chances(self, texts: Sequence[str]) -> Floats:
        """As [text, class]."""
        vectors = torch.from_numpy(self.encoder.embed(texts)).to(self.head.weight.device)
        with torch.inference_mode():
            return np.asarray(self.head(vectors).log_softmax(dim=1).cpu().numpy())


def load_encoder(recipe: Recipe) -> Encoder:
    tokenizer, transformer = _load(recipe.model, identity(recipe.model))
    limits = [recipe.max_tokens, tokenizer.model_max_length]
    if positions := getattr(transformer.config, "max_position_embeddings", 0):
        limits.append(positions - RESERVED_POSITIONS)
    return Encoder(tokenizer, transformer, min(limits), recipe.batch_size, prefix_for(recipe.model))


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def finetune(
    texts: Sequence[str], labels: Ints, weights: Floats, n_classes: int, recipe: Recipe, seed: int
) -> Network:
    """Train a new copy of the encoder, and a head for the classes. Each text has a weight."""
    pretrained = load_encoder(recipe)
    # Seeding must not disturb the caller's own use of PyTorch.
    with torch.random.fork_rng(range(torch.cuda.device_count())), _within_memory():
        torch.manual_seed(seed)
        encoder = replace(pretrained, transformer=copy.deepcopy(pretrained.transformer))
        head = torch.nn.Linear(encoder.transformer.config.hidden_size, n_classes)
        model = Network(encoder, head.to(encoder.transformer.device))
        tokens = encoder.tokenize(texts)
        batches = [
            ([tokens[row] for row in rows], labels[rows], weights[rows])
            for rows in _shuffled_batches(tokens, recipe, seed)
        ]
        _train(model, batches, recipe)
    return model


def _train(model: Network, batches: Sequence[tuple[Tokens, Ints, Floats]], recipe: Recipe) -> None:
    transformer, device = model.encoder.transformer.train(), model.head.weight.device
    # Word embeddings are half of the weights, and a small training set meets few of the words.
    transformer.get_input_embeddings().requires_grad_(False)
    groups = [
        {"params": transformer.parameters(), "lr": recipe.encoder_rate},
        {"params": model.head.parameters(), "lr": recipe.head_rate},
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
    warmup_steps = round(recipe.warmup * len(batches))
    schedule = get_linear_schedule_with_warmup(optimizer, warmup_steps, len(batches))
    for tokens, labels, weights in batches:
        scores = model.head(model.encoder.vectors(tokens))
        wanted = torch.tensor(labels, dtype=torch.int64, device=device)
        # The plain mean, as PyTorch's weighted one would undo the weights in each small batch.
        losses = torch.nn.functional.cross_entropy(scores, wanted, reduction="none")
        (losses * torch.tensor(weights, dtype=torch.float32, device=device)).mean().backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        advance(1)


@lru_cache(maxsize=2)  # the default, whose tokens tell the language, and the one that is used
def _load(model: str, _identity: str) -> tuple[Any, Any]:
    folder, safely = model_folder(model), {"trust_remote_code": False, "local_files_only": True}
    try:
        with _quietly(), _within_memory():
            tokenizer = AutoTokenizer.from_pretrained(folder, **safely)
            transformer, loading = AutoModel.from_pretrained(
                folder,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
                **safely,
            )
    except InputError:
        raise
    except Exception as error:  # transformers, tokenizers and safetensors share no base class
        raise cannot_load(model, error) from error
    if transformer.config.is_encoder_decoder or tokenizer.pad_token is None:
        raise cannot_load(model, "it is not an encoder")
    # transformers fills these at random. The pooler does no harm, as its output is never used.
    if lacking := sorted(key for key in loading["missing_keys"] if not key.startswith("pooler.")):
        raise cannot_load(model, f"it lacks {len(lacking):,} of its weights, such as {lacking[0]}")
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise cannot_load(model, "its tokenizer's files are missing")
    with _within_memory():
        return tokenizer, transformer.to(best_device())


@contextmanager
def _quietly() -> Iterator[None]:
    """Loading draws a bar, and lists the weights of any head that it leaves out."""
    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()


@contextmanager
def _within_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _NO_MEMORY.search(str(error)):
            raise
        raise InputError(
            "The encoder ran out of memory. Name a smaller one, or lower batch_size or max_tokens "
            "with --learner-params."
        ) from error


def _shuffled_batches(tokens: Tokens, recipe: Recipe, seed: int) -> list[Ints]:
    """Every epoch, in random order. Each batch has texts of like length, so little is padding."""
    rng, size, order = np.random.default_rng(seed), recipe.batch_size, []
    for _ in range(recipe.epochs):
        windows = _chunks(rng.permutation(len(tokens)), size * BATCHES_SORTED_TOGETHER)
        epoch = [rows for window in windows for rows in _batches_by_length(window, tokens, size)]
        order += [epoch[index] for index in rng.permutation(len(epoch))]
    return order


def _batches_by_length(rows: Ints, tokens: Tokens, size: int) -> Iterator[Ints]:
    lengths = [len(tokens[row]["input_ids"]) for row in rows]
    return _chunks(rows[np.argsort(lengths, kind="stable")], size)


def _chunks(rows: Ints, size: int) -> Iterator[Ints]:
    return (rows[start : start + size] for start in range(0, len(rows), size))
