"""The feature sets by name, what each needs of a pilot, and the choice among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.content import texts_by_name
from labelplan._core.errors import InputError, check_installed
from labelplan._core.pilot import Pilot
from labelplan._encoder.coverage import Reader, suited
from labelplan._encoder.recipe import MULTILINGUAL_MODEL
from labelplan._features import embeddings, frozen, numbers, wsd
from labelplan._features.counts import build_chars, build_window, build_words
from labelplan._features.ngrams import lacks_spaces
from labelplan._features.numbers import build_nothing, build_vectors
from labelplan._features.several import build_several


@dataclass(frozen=True)
class Need:
    met_by: Callable[[Pilot], bool]
    what: str


@dataclass(frozen=True)
class FeatureSet:
    build: Callable[..., list[Matrix]]  # (pilot, each task's rows[, model]) -> a matrix a task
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

_SAMPLE = 200
_IMAGE = r"(\S*|[^.]*)\.(jpe?g|png|gif|bmp|webp|tiff?)(\?\S*)?"
_FOR_IMAGES = (
    "labelplan does not open images. Embed each with a pretrained encoder, such as CLIP, add its "
    "vector to the items as the columns f0, f1 and so on, and give --features vectors."
)

FEATURE_SETS = {
    "tfidf": FeatureSet(build_words, TEXT),
    "chars": FeatureSet(build_chars, TEXT),
    "window": FeatureSet(build_window, TARGETS),
    "wsd": FeatureSet(wsd.build, TARGETS, extra="wsd"),
    "embeddings": FeatureSet(embeddings.build, TEXT, embeddings.reader, extra="embeddings"),
    "frozen": FeatureSet(frozen.build, TEXT, frozen.reader, extra="finetune"),
    "numbers": FeatureSet(numbers.build_numbers, NUMBERS),
    "vectors": FeatureSet(build_vectors, NUMBERS),
    "none": FeatureSet(build_nothing, Need(lambda pilot: True, "nothing")),
}


def choose_features(name: str, pilot: Pilot) -> str:
    """Check that the pilot has what the named features need, or resolve `auto`."""
    if name == "auto":
        return _automatic(pilot)
    found = _look_up(name)
    if not found.need.met_by(pilot):
        raise InputError(f"--features {name} needs {found.need.what}, or use --features auto.")
    if found.extra:
        check_installed(found.extra, f"--features {name.partition(':')[0]}")
    return name


def build_features(name: str, pilot: Pilot, rows: Sequence[Ints]) -> list[Matrix]:
    """A float32 matrix, CSR or dense, for each task's rows of `pilot.items`.

    Each is fitted on its own rows without labels, has at least one column, and has rows of about
    unit length, or zero where an item is empty.
    """
    name = choose_features(name, pilot)
    reader = feature_reader(name)
    model = [suited(reader, pilot.items["text"].tolist()).name] if reader else []
    found, texts = _look_up(name), texts_by_name(pilot.items["text"])
    if len(texts) > 1 and found.need in (TEXT, TARGETS):
        return build_several(lambda *stacked: found.build(*stacked, *model), texts, pilot, rows)
    return found.build(pilot, rows, *model)


def feature_reader(name: str) -> Reader | None:
    """The encoder behind the features, if they have one."""
    base, *model = name.split(":", 1)
    found = FEATURE_SETS.get(base)
    if not (found and found.reader):
        return None
    multilingual = None if model else found.reader(MULTILINGUAL_MODEL)
    return replace(found.reader(*model), multilingual=multilingual)


def _look_up(name: str) -> FeatureSet:
    base, colon, model = name.partition(":")
    found = FEATURE_SETS.get(base)
    if found is None or (colon and not (model and found.reader)):
        names = (key + "[:MODEL]" * bool(each.reader) for key, each in FEATURE_SETS.items())
        raise InputError(f'There are no features "{name}". Choose from: auto, {", ".join(names)}.')
    return found


def _automatic(pilot: Pilot) -> str:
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
