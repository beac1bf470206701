"""The parts that several reports share."""

import re
from collections.abc import Sequence

from labelplan._agreement.findings import MissedClass, SourceAgreement
from labelplan._core.basis import Basis
from labelplan._core.pilot import Reading
from labelplan._core.wording import (
    UNDEFINED,
    count,
    joined,
    money,
    name_class,
    name_some,
    percent,
    plain_number,
)
from labelplan._features import parts_of
from labelplan._metrics import Accuracy
from labelplan._replay.findings import Provenance, Setup
from labelplan._report.page import Block, Caution, Section, Table


def reading_line(reading: Reading) -> str:
    sources = name_some(reading.sources, 3)
    named = [role for role, column in reading.columns.items() if role == column]
    guessed = [f"{role}: {column}" for role, column in reading.columns.items() if role != column]
    columns = "; ".join(([f"columns {', '.join(named)}"] if named else []) + guessed)
    dropped = ", ".join(f"{n:,} ({reason})" for reason, n in reading.dropped.items())
    line = f"Read {sources} as {reading.format}" + (f" ({columns})" if columns else "")
    line += f". Kept {count(reading.kept, 'label')}; dropped {dropped or 'none'}."
    if reading.median_reward is not None:
        reward, flag = money(reading.median_reward), plain_number(reading.median_reward)
        line += f" The median reward before fees is {reward} a label: --label-price {flag} uses it."
    if reading.median_seconds is not None:
        line += (
            f" A label took a median of {reading.median_seconds:.3g} s: --hourly-rate prices that."
        )
    return line


def cautions(reading: Reading, basis: Basis) -> list[Caution]:
    """A doubt about the reading leads those of its severity, as all the rest depends on it."""
    basis = Basis(warnings=reading.warnings) + basis
    return [Caution(line, line in basis.warnings, own) for line, own in basis.ranked().items()]


def basis_section(basis: Basis) -> Section:
    """What is among the page's `cautions` is not said again."""
    assumed = [line for line in dict.fromkeys(basis.assumed) if line not in basis.ranked()]
    parts = {"Measured": basis.measured, "Modelled": basis.modelled, "Assumed": assumed}
    blocks: list[Block] = []
    for name, lines in parts.items():
        blocks += [f"{name}:", list(lines)] if lines else []
    return Section("What this rests on", blocks)


def score_name(setup: Setup) -> str:
    if setup.scored_against != "annotators":
        return _wording(setup)
    if setup.metric == Accuracy.name:
        return "agreement with the annotators"
    return f"{_wording(setup)} against the annotators"


def score_axis(setup: Setup) -> str:
    """A class's name is left to the page, as a figure's font may lack its letters."""
    agreement = setup.scored_against == "annotators" and setup.metric == Accuracy.name
    name = "agreement" if agreement else re.sub(r'(?s)".*"', "the class", _wording(setup))
    return f"{name[:1].upper()}{name[1:]} (%)".replace("$", r"\$")


def _wording(setup: Setup) -> str:
    """Results of the first release have no wording, and only two metrics."""
    return setup.metric_wording or setup.metric.replace("macro-f1", "macro-F1")


def marked(name: str, provenance: Provenance) -> str:
    marks = ["modelled"] * provenance.modelled + ["circular"] * provenance.circular
    return f"{name} ({', '.join(marks)})" if marks else name


SIMPLE_MODEL = "a simple model"
_LEARNERS = {"svm": "a linear SVM"}
_ON_WORDS = {
    "tfidf": "word counts",
    "chars": "character counts",
    "window": "the words around the target",
    "wsd": "word-sense features",
    "raw": "the raw text",
}
_OTHER_FEATURES = {
    "numbers": "your numeric columns",
    "vectors": "your vectors",
    "tokens": "each word and its neighbours",
}


def model_name(setup: Setup) -> str:
    """In words for anyone."""
    if setup.anchored:
        return "your own model"
    return SIMPLE_MODEL if setup.learner == "svm" else learner_name(setup.learner, setup.features)


def learner_name(learner: str, features: str) -> str:
    if learner.startswith("finetune:"):
        return f"a fine-tuned {_short(learner.partition(':')[2])}"
    return f"{_LEARNERS.get(learner, learner)} on {' with '.join(map(_seen, parts_of(features)))}"


def _seen(features: str) -> str:
    kind, _, encoder = features.partition(":")
    if kind in ("embeddings", "frozen"):
        return f"{_short(encoder) or 'pretrained'} embeddings"
    return (_ON_WORDS | _OTHER_FEATURES).get(kind, features)


def _short(encoder: str) -> str:
    return encoder.rstrip("/").rpartition("/")[2]


def is_on_words(setup: Setup) -> bool:
    return setup.features in _ON_WORDS


def sources_table(sources: Sequence[SourceAgreement]) -> list[Block]:
    rows = [
        [
            own.source,
            percent(own.accuracy, 0),
            UNDEFINED if own.low is None else f"{percent(own.low, 0)} to {percent(own.high, 0)}",
            percent(own.baseline, 0),
            f"{own.items_judged:,}",
            "not given" if own.price is None else money(own.price),
        ]
        for own in sources
    ]
    by_peers = [own.source for own in sources if own.against != "gold"]
    note = "A label is right where it equals gold."
    if by_peers:
        who = "Every source" if len(by_peers) == len(sources) else joined(by_peers)
        note = (
            f"{who} is scored against other people's labels, for want of a fair sample of gold. "
            "Their errors count against it, so its true accuracy is probably higher."
        )
    note += ' "Constant" is what the best answer that ignores the item would get.'
    header = ["Source", "Right", "90% range", "Constant", "Items judged", "Price"]
    habits = [f"{own.source} {joined(found)}." for own in sources if (found := _habits(own))]
    return [Table(header, rows, note=note), habits] if rows else []


def missed_class(missed: MissedClass) -> str:
    name = name_class(missed.task, missed.label)
    if missed.items < 2:  # a few judges' stray labels
        return f"finds {name} {percent(missed.found / missed.items, 0)} of the time"
    return f"finds {missed.found:,.0f} of the {missed.items:,.0f} items of {name}"


def _habits(source: SourceAgreement) -> list[str]:
    overused = [
        f'"{c.label}" ({percent(c.share, 0)} of its labels, where {percent(c.expected, 0)} are due)'
        for c in source.overused
    ]
    found = [missed_class(source.missed)] if source.missed else []
    return [*found, f"over-uses {joined(overused)}"] if overused else found
