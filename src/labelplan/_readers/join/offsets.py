"""Every format's marks as spans of the text that their item keeps. Nothing else checks offsets."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from labelplan._core.content import unpack
from labelplan._core.errors import InputError
from labelplan._core.names import MODEL_PREFIX
from labelplan._kinds.spans import cuts_a_word
from labelplan._kinds.tags import Span
from labelplan._readers import marks
from labelplan._readers.cells import listed
from labelplan._readers.guess.choices import means_none, structured
from labelplan._readers.load.document import MissingNameError
from labelplan._readers.marks import Mark
from labelplan._readers.options import UnclearError
from labelplan._readers.parsed_file import MODEL_OUTPUT, Notes, ParsedFile

_MISQUOTED = "spans that quote other words than their offsets hold are read by their offsets"
_CUT = "many spans start or end inside a word, as if the texts were changed after marking"
_STRAY_SHARE = 0.1  # of a file's spans; more faults than this are no slips of the mouse


def placed(
    answers: pd.DataFrame, parts: Sequence[ParsedFile], texts: Mapping[str, str], notes: Notes
) -> list[list[Span] | None]:
    """Each answer's spans, or None for a model's that do not fit. `answers` are in order of part.

    `texts` are those that the items keep. An item that is not among them keeps its first.
    """
    own = [_texts(part) for part in parts]
    kept = {item: text for one in (*reversed(own), texts) for item, text in one.items() if text}
    shown, found = dict(kept), []
    rows = dict(iter(answers.groupby("part")))
    for number, part in enumerate(parts):
        shown |= own[number]  # a file of labels alone refers to the texts listed before it
        if number in rows:
            found += _Placer(part.source, shown, kept, notes).place_all(rows[number])
    return found


def placed_alone(cell: str, shown: str, kept: str, item: str, person: str) -> list[Span]:
    """One answer that was given on the text `shown`, as it lies in the item's own."""
    placer = _Placer("", {item: shown or kept}, {item: kept}, Notes())
    spans = placer._place(item, person, cell, _marks_of(cell), marks.UTF_16)
    for problem in placer._amiss[_MISQUOTED]:  # alone, a slip cannot be told from another text
        raise MisfitError(f"{problem} Mark it again.")
    return spans


def _marks_of(cell: str) -> list[Mark] | None:
    found = marks.marks_in(structured(cell.strip()))
    return [] if found is None and means_none(cell) else found


def _texts(part: ParsedFile) -> dict[str, str]:
    texts: dict[str, str] = {}
    for item, text in zip(part.items["item"], part.items["text"], strict=True):
        if len(names := unpack(text)) > 1:
            raise UnclearError(
                f"{part.source} has several texts ({listed(names)}), and spans lie in one.",
                [{"text": name} for name in names],
                "Name that one with --text.",
            )
        if text and texts.setdefault(item, text).rstrip() != text.rstrip():
            raise InputError(
                f'{part.source} gives the item "{item}" different texts, so its offsets could be '
                "in either. Make the texts the same, spaces included, or give each its own id."
            )
    return texts


def _in_a_spaced_word(text: str, offset: int) -> bool:
    """From Thai onwards, scripts do not put spaces round names."""
    return cuts_a_word(text, offset) and max(text[offset - 1 : offset + 1]) < "\u0e00"


class _Placer:
    """Places one file's marks, and gathers what was amiss with them."""

    def __init__(
        self, source: str, shown: Mapping[str, str], kept: Mapping[str, str], notes: Notes
    ) -> None:
        self._source, self._shown, self._kept, self._notes = source, shown, kept, notes
        self._amiss: defaultdict[str, list[str]] = defaultdict(list)  # what -> where, each time

    def place_all(self, answers: pd.DataFrame) -> list[list[Span] | None]:
        given = {cell: _marks_of(cell) for cell in answers["label"].unique()}
        rows = [*zip(answers["item"], answers["annotator"], answers["label"], strict=True)]
        every = [(mark, item) for item, _, cell in rows for mark in given[cell] or ()]
        unit = marks.unit_by_words(
            [
                (mark, self._shown.get(item, ""))
                for mark, item in every
                if mark.unit == marks.UTF_16 and not mark.quote
            ]
        )
        if unit != marks.UTF_16:
            self._warn(f"offsets are read as {unit}, since they then mark whole words.")
        found: list[list[Span] | None] = []
        for item, person, cell in rows:
            try:
                found.append(self._place(item, person, cell, given[cell], unit))
            except MisfitError as error:
                if not person.startswith(MODEL_PREFIX):
                    raise InputError(f"{self._source}: {error}") from None
                found.append(None)
                self._notes.dropped[MODEL_OUTPUT] += 1
                self._amiss["a model's answers that do not fit were dropped"].append(str(error))
        self._report(len(every), sum(bool(mark.quote) for mark, _ in every))
        return found

    def _place(
        self, item: str, person: str, cell: str, given: list[Mark] | None, guessed: str
    ) -> list[Span]:
        whose = f'the answer of "{person}"' if person else "the gold"
        where, text = f'{whose} for the item "{item}"', self._shown.get(item, "")
        if given is None:
            raise MisfitError(
                f'{where} is "{cell[:60]}", which is not a list of spans. Write it as in '
                '[[0, 4, "PERSON"]], or as [] for nothing to mark, or name it with --missing.'
            )
        if not given:
            return []
        if not text:
            raise MissingNameError(
                "text",
                f'{self._source} has spans for the item "{item}", which has no text. List the file '
                "of texts too, or name their column with --text.",
            )
        usual = guessed if given[0].unit == marks.UTF_16 else given[0].unit
        unit, spans = marks.unit_by_quotes(given, text, usual), []
        for mark in given:
            if (span := marks.located(mark, text, unit)) is None:
                raise MisfitError(
                    f"{where} has a span from {mark.start} to {mark.end}, which does not lie in "
                    f"its text of {len(text):,} characters, or splits an emoji. Give the text "
                    "exactly as it was marked, or correct the offsets."
                )
            if span.start == span.end:
                self._amiss["spans that hold only spaces were left out"].append(f"{where}.")
                continue
            spans.append(span)
            if not mark.quote and any(_in_a_spaced_word(text, at) for at in span[:2]):
                self._amiss[_CUT].append(f'{where} marks "{text[span.start : span.end][:60]}".')
            if marks.misquoted([mark], text, unit):
                held = text[span.start : span.end]
                self._amiss[_MISQUOTED].append(
                    f'{where} quotes "{mark.quote[:60]}" where the text has "{held[:60]}".'
                )
        if not marks.differ_only_in_spaces(text, self._kept[item]):
            raise MisfitError(
                f"{where} is on another text than an earlier file gives it, so the offsets cannot "
                "be compared. Make the texts the same, or give each its own id."
            )
        return marks.moved(spans, text, self._kept[item])

    def _report(self, spans: int, quotes: int) -> None:
        if len(self._amiss[_CUT]) <= _STRAY_SHARE * spans:
            del self._amiss[_CUT]
        if len(wrong := self._amiss[_MISQUOTED]) > _STRAY_SHARE * quotes:
            raise InputError(
                f"{self._source}: {len(wrong):,} of {quotes:,} spans quote other words than their "
                f"offsets hold. For example, {wrong[0]} Give the texts exactly as they were "
                "marked, or name the marked one with --text."
            )
        for what, places in self._amiss.items():
            if places:
                self._warn(f"{what} ({len(places):,}). For example, {places[0]}")

    def _warn(self, warning: str) -> None:
        self._notes.warnings.append(f"{self._source}: {warning}")


class MisfitError(InputError):
    """One answer cannot be placed."""
