"""The vectors of an encoder that can also be fine-tuned, before any training."""

import math
from collections.abc import Iterator
from functools import partial

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._core.progress import stage
from labelplan._encoder.coverage import Reader
from labelplan._encoder.reading import reader_of
from labelplan._encoder.recipe import DEFAULT_MODEL, Recipe, identity
from labelplan._features.embeddings import text_vectors
from labelplan._features.ngrams import Learnt

IF_TOO_LONG = "If the rest matters, use --features tfidf."


def build(pilot: Pilot, rows: Ints, learnt: Learnt, model: str = DEFAULT_MODEL) -> Matrix:
    recipe = Recipe(model)
    with stage("Embedding", math.ceil(len(rows) / recipe.batch_size)):
        return text_vectors(pilot, rows, f"frozen {identity(model)}", partial(_embed, recipe))


def reader(model: str = DEFAULT_MODEL) -> Reader:
    return reader_of(Recipe(model), "--features", "frozen", IF_TOO_LONG)


def _embed(recipe: Recipe, texts: list[str]) -> Iterator[bytes]:
    from labelplan._encoder.network import load_encoder

    for vector in load_encoder(recipe).embed(texts):
        yield vector.astype("<f4").tobytes()
