"""Vectors from a pretrained encoder: through fastembed, or frozen from one that can be tuned."""

import math
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from labelplan._core.arrays import Floats, Ints, Matrix
from labelplan._core.cache import cache_folder, cached
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.progress import stage
from labelplan._encoder import recipe
from labelplan._encoder.coverage import Reader, Tokenizer, reader_of
from labelplan._encoder.recipe import MULTILINGUAL_MODEL, prefix_for
from labelplan._features.matrices import texts_of, unit_rows
from labelplan._features.ngrams import Learnt

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MODEL_FILE = "onnx/model.onnx"
BATCH_SIZE = 32
IF_TOO_LONG = "If the rest matters, use --features tfidf, or a model that reads more."


def build(pilot: Pilot, rows: Ints, learnt: Learnt, model: str = DEFAULT_MODEL) -> Matrix:
    """`model` is one of fastembed's, or else a Hugging Face repository or a folder.

    Those two must hold `onnx/model.onnx` and a tokenizer, and their token vectors are averaged.
    """
    return _text_vectors(pilot, rows, _producer(model), partial(_embed, model))


def _text_vectors(
    pilot: Pilot, rows: Ints, producer: str, embed: Callable[[list[str]], Iterable[Floats]]
) -> Matrix:
    """`embed` gives the vectors of the texts that are not cached under `producer`."""
    texts = texts_of(pilot, rows)
    values = cached(
        producer, texts, lambda new: (own.astype("<f4").tobytes() for own in embed(new))
    )
    vectors = np.stack([np.frombuffer(value, dtype="<f4") for value in values])
    vectors[[not text.strip() for text in texts]] = 0
    return unit_rows(vectors)


def reader(model: str = DEFAULT_MODEL) -> Reader:
    advice = f'For other languages, try --features "embeddings:{MULTILINGUAL_MODEL}".'
    return Reader(model, _producer(model), partial(_tokenizer, model), IF_TOO_LONG, advice)


def _tokenizer(model: str) -> Tokenizer:
    cutting = load_encoder(model).model.tokenizer
    whole = cutting.from_str(cutting.to_str())
    whole.no_truncation()
    whole.no_padding()
    return Tokenizer(
        lambda texts: [len(own) for own in whole.encode_batch(_prefixed(model, texts))],
        cutting.truncation["max_length"],
    )


def _prefixed(model: str, texts: list[str]) -> list[str]:
    """fastembed lists the models that need a prefix, but adds none."""
    prefix = prefix_for(model)
    return [prefix + text for text in texts]


def _producer(model: str) -> str:
    return f"embeddings 1 {prefix_for(model)}{_identity(model)}"


def _identity(model: str) -> str:
    """A folder's model can be retrained in place, so its name alone does not identify it."""
    file = Path(model, MODEL_FILE)
    return f"{file.resolve()} {file.stat().st_mtime_ns}" if file.is_file() else model


def _embed(model: str, texts: list[str]) -> Iterable[Floats]:
    return load_encoder(model).embed(_prefixed(model, texts), batch_size=BATCH_SIZE)


def load_encoder(model: str) -> Any:
    return _load(model, _identity(model))


@cache
def _load(model: str, identity: str) -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    known = {entry["model"].lower() for entry in TextEmbedding.list_supported_models()}
    if identity.lower() not in known:
        # fastembed only reports `dim`; the model's output sets the real width.
        TextEmbedding.add_custom_model(
            identity, PoolingType.MEAN, False, ModelSource(hf=model), dim=0, model_file=MODEL_FILE
        )
    folder = model if Path(model).is_dir() else None
    try:
        return TextEmbedding(identity, str(cache_folder() / "models"), specific_model_path=folder)
    except Exception as error:  # the hub client, tokenizers and onnxruntime share no base class
        raise InputError(
            f'The embedding model "{model}" could not be loaded ({error}). Check the connection, '
            f"or name one of fastembed's models, or a Hugging Face repository or folder that holds "
            f"{MODEL_FILE}. --features tfidf needs no download."
        ) from error


def build_frozen(
    pilot: Pilot, rows: Ints, learnt: Learnt, model: str = recipe.DEFAULT_MODEL
) -> Matrix:
    own = recipe.Recipe(model)

    def embed(texts: list[str]) -> Floats:
        from labelplan._encoder import network

        return network.load_encoder(own).embed(texts)

    with stage("Embedding", math.ceil(len(rows) / own.batch_size)):
        return _text_vectors(pilot, rows, f"frozen {recipe.identity(model)}", embed)


def frozen_reader(model: str = recipe.DEFAULT_MODEL) -> Reader:
    advice = "If the rest matters, use --features tfidf."
    return reader_of(recipe.Recipe(model), "--features", "frozen", advice)
