"""The feature sets by name, what each needs of a pilot, and the choice among them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.content import texts_by_name
from labelplan._core.errors import InputError, check_installed, is_installed
from labelplan._core.pilot import Pilot
from labelplan._encoder.coverage import Reader, suited
from labelplan._encoder.recipe import MULTILINGUAL_MODEL
from labelplan._features import embeddings, wsd
from labelplan._features.counts import build_chars, build_window, build_words
from labelplan._features.embeddings import build_frozen, frozen_reader
from labelplan._features.matrices import Builder, side_by_side
from labelplan._features.ngrams import Learnt, lacks_spaces
from labelplan._features.numbers import build_nothing, build_numbers, build_vectors
from labelplan._features.several import build_several
from labelplan._features.tokens import build_tokens


@dataclass(frozen=True)
class Need:
    met_by: Callable[[Pilot], bool]
    what: str


@dataclass(frozen=True)
class FeatureSet:
    build: Callable[..., Matrix]  # a Builder, which also takes a `model` if there is a reader
    need: Need
    reader: Callable[..., Reader] | None = None  # ([model]), for the features of an encoder
    extra: str | None = None


def _has_text(pilot: Pilot) -> bool:
    return any(text.strip() for text in pilot.items["text"])


def _has_targets(pilot: Pilot) -> bool:
    return _has_text(pilot) and bool((pilot.items["target_start"] >= 0).any())


def _has_numbers(pilot: Pilot) -> bool:
    return pilot.numbers is not None and pilot.numbers.size > 0


TEXT = Need(_has_text, "each item's text. Name its column with --text")
TARGETS = Need(
    _has_targets,
    "text with a marked word. Give its character offsets in the columns target_start and "
    "target_end",
)
NUMBERS = Need(_has_numbers, "numeric columns. Add them to the items as f0, f1 and so on")
SPANS = Need(lambda pilot: pilot.kind.is_open, "labels that are spans. Give --kind spans")
TOKENS = "tokens"

_SAMPLE = 200
_IMAGE = r"(\S*|[^.]*)\.(jpe?g|png|gif|bmp|webp|tiff?)(\?\S*)?"
_FOR_IMAGES = (
    "labelplan does not open images. Embed each with a pretrained encoder, such as CLIP, add its "
    "vector to the items as the columns f0, f1 and so on, and give --features vectors."
)

BOTH = "tfidf+embeddings"
EMBEDDINGS_GAIN = "about 3 points on seven public corpora"  # from benchmarks/sources_end_to_end.py
MOST_EMBEDDED = 50_000  # texts, unasked

FEATURE_SETS = {
    "tfidf": FeatureSet(build_words, TEXT),
    "chars": FeatureSet(build_chars, TEXT),
    "window": FeatureSet(build_window, TARGETS),
    "wsd": FeatureSet(wsd.build, TARGETS, extra="wsd"),
    "embeddings": FeatureSet(embeddings.build, TEXT, embeddings.reader, extra="embeddings"),
    "frozen": FeatureSet(build_frozen, TEXT, frozen_reader, extra="finetune"),
    "numbers": FeatureSet(build_numbers, NUMBERS),
    "vectors": FeatureSet(build_vectors, NUMBERS),
    TOKENS: FeatureSet(build_tokens, SPANS),
    "none": FeatureSet(build_nothing, Need(lambda pilot: True, "nothing")),
}


def choose_features(name: str, pilot: Pilot) -> str:
    """Check that the pilot has what the named features need, or resolve `auto`."""
    if name == "auto":
        return _automatic(pilot)
    for part in parts_of(name):
        found = _look_up(part)
        if not found.need.met_by(pilot):
            raise InputError(f"--features {part} needs {found.need.what}, or use --features auto.")
        if found.extra:
            check_installed(found.extra, f"--features {part.partition(':')[0]}")
    return "+".join(parts_of(name))


def best_features(pilot: Pilot, pool: int = 0) -> tuple[str, str]:
    """The default on this machine, and a sentence that says why. `pool` counts further items."""
    plain, texts = _automatic(pilot), pilot.items["text"]
    if plain != "tfidf":
        return plain, f"The learner sees {plain} features, which suit these items."
    if len(texts) + pool > MOST_EMBEDDED:
        why = f"embedding over {MOST_EMBEDDED:,} texts is slow. --features {BOTH} does it anyway"
    elif not is_installed("embeddings"):
        why = f'the extra "embeddings" is not installed. With it, models gain {EMBEDDINGS_GAIN}'
    else:
        try:
            reader = feature_reader(BOTH)
            assert reader
            # Through the cache, so that a pilot that has been embedded needs no model.
            model = suited(reader, texts[:_SAMPLE].tolist()).name
            embeddings.build(pilot, np.arange(len(texts))[: embeddings.BATCH_SIZE], {}, model)
            return BOTH, f"The learner sees {BOTH} features, as that extra is installed."
        except InputError:
            why = "the embedding model could not be loaded"
    return plain, f"The learner sees {plain} features, as {why}."


def parts_of(name: str) -> list[str]:
    """The sets in A+B. A model's name may hold a + too, but not before a set's name."""
    parts = re.split(rf"\s*\+\s*(?=(?:{'|'.join(FEATURE_SETS)})\s*(?:[:+]|$))", name)
    return list(dict.fromkeys(parts))


@dataclass(frozen=True, eq=False)
class Features:
    """From items to a float32 matrix, CSR or dense, with at least one column.

    The first items that it is given set the columns, without their labels. Each named set has
    rows of about unit length, or zero where an item is empty.
    """

    builders: Sequence[Builder]
    learnt: Learnt = field(default_factory=dict)

    def of(self, pilot: Pilot, rows: Ints) -> Matrix:
        first, *others = (
            build(pilot, rows, self.learnt.setdefault(n, {}))
            for n, build in enumerate(self.builders)
        )
        return side_by_side([first, *others]) if others else first


def builders_of(name: str, pilot: Pilot) -> list[Builder]:
    builders, names = [], [*texts_by_name(pilot.items["text"])]
    for part in parts_of(choose_features(name, pilot)):
        found = _look_up(part)
        build = found.build
        if reader := feature_reader(part):
            build = partial(build, model=suited(reader, pilot.items["text"].tolist()).name)
        is_several = len(names) > 1 and found.need in (TEXT, TARGETS)
        builders.append(partial(build_several, build, names) if is_several else build)
    return builders


def build_features(name: str, pilot: Pilot, rows: Sequence[Ints]) -> list[Matrix]:
    """A matrix for each task's rows of `pilot.items`, with columns of its own."""
    builders = builders_of(name, pilot)
    return [Features(builders).of(pilot, own) for own in rows]


def feature_reader(name: str) -> Reader | None:
    """The encoder behind the features, if they have one."""
    for base, *model in (part.split(":", 1) for part in parts_of(name)):
        if (found := FEATURE_SETS.get(base)) and found.reader:
            multilingual = None if model else found.reader(MULTILINGUAL_MODEL)
            return replace(found.reader(*model), multilingual=multilingual)
    return None


def _look_up(name: str) -> FeatureSet:
    base, colon, model = name.partition(":")
    found = FEATURE_SETS.get(base)
    if found is None or (colon and not (model and found.reader)):
        names = (key + "[:MODEL]" * bool(each.reader) for key, each in FEATURE_SETS.items())
        raise InputError(
            f'There are no features "{name}". Choose from: auto, {", ".join(names)}. Join '
            "several with +."
        )
    return found


def _automatic(pilot: Pilot) -> str:
    if SPANS.met_by(pilot):
        return TOKENS
    if _has_text(pilot):
        texts = pilot.items["text"]
        if texts[texts != ""][:_SAMPLE].str.fullmatch(_IMAGE, case=False).mean() > 0.5:
            if _has_numbers(pilot):
                return "numbers"
            raise InputError(f"The items' texts are the names of image files. {_FOR_IMAGES}")
        if lacks_spaces(texts.tolist()):
            return "chars"
        marked = (pilot.items["target_start"] >= 0).sum()
        return "window" if 2 * marked > (texts != "").sum() else "tfidf"
    if _has_numbers(pilot):
        return "numbers"
    raise InputError(
        "The pilot has no text and no numeric columns, so no model can be trained on it. Name the "
        "text column with --text, or add numeric columns f0, f1 and so on. `labelplan agreement` "
        "and `labelplan merge` need only the labels. " + _FOR_IMAGES
    )
