"""Reading a pilot or a pool from its sources."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from labelplan._core.amendments import amended, check_classes, check_excluded
from labelplan._core.content import GROUP_PREFIX, OWN_PREFIX, TEXT, columns_with, unpack
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot, classes_in_use, is_model
from labelplan._kinds import Ordinal, Spans
from labelplan._readers.cells import listed
from labelplan._readers.formats import parse_files
from labelplan._readers.guess.choices import are_lists, multi_label, off_the_scale
from labelplan._readers.guess.labels import NAME_THE_LABELS
from labelplan._readers.join.items import content_ids, renamed
from labelplan._readers.join.pilot import join
from labelplan._readers.load.document import Document, MissingNameError, match_name, require_names
from labelplan._readers.load.paths import PilotInput, load
from labelplan._readers.options import (
    HoldsSpansError,
    Keywords,
    ReadOptions,
    UnclearError,
    as_flags,
)
from labelplan._readers.parsed_file import Ids, ParsedFile, text_columns

_GUESS = ReadOptions()
_MOST_TRIES = 10
_MOST_SUGGESTIONS = 4


def read(source: PilotInput, options: ReadOptions = _GUESS, beside: Pilot | None = None) -> Pilot:
    """The pilot in a file, a folder, a DataFrame or several of those, joined on item id.

    `beside` was read with the same options. Its texts give their names and order to these, and the
    columns of --item, --text and --group need then be only there.
    """
    if isinstance(source, Pilot):  # a project's, which is read already
        return source
    documents = _with_rows(load(source, options.encoding))
    attempt = partial(_or_as_spans, partial(_pilot, documents, beside=beside), beside)
    try:
        return attempt(options)
    except UnclearError as error:
        if not (working := _working(attempt, options, error.untried)):
            raise InputError(str(error)) from None
        flags = ", or else ".join(map(as_flags, working))
        raise InputError(f"{error.cause} To read it, add {flags}.", working) from None


def _or_as_spans(
    attempt: Callable[[ReadOptions], Pilot], beside: Pilot | None, options: ReadOptions
) -> Pilot:
    """With no kind given, spans are read where they are all that there is, or beside others."""
    if options.kind is not None:
        return attempt(options)
    if beside is None or not isinstance(beside.kind, Spans):
        with suppress(HoldsSpansError):
            return attempt(options)
    return attempt(replace(options, kind=Spans.name))


def _pilot(
    documents: Sequence[Document], options: ReadOptions, beside: Pilot | None = None
) -> Pilot:
    try:
        parsed_files = parse_files(documents, options, _text_names(beside))
    except MissingNameError as error:
        raise _misnamed(error, documents, options) from None
    pilot = join(parsed_files, documents, options, beside)
    _check_group(beside or pilot, documents, options)
    if pilot.labels.empty and (pilot.items["gold"] == "").all():
        untried = [keywords for one in parsed_files for keywords in one.notes.untried]
        raise _no_labels(pilot, documents, untried)
    if options.kind is None and are_lists(pilot.labels["label"].unique().tolist()):
        raise multi_label(documents[-1].name)
    if options.rename:
        check_classes("--rename", options.rename, classes_in_use(pilot))
    if options.exclude:
        check_excluded(options.exclude, set(pilot.labels["annotator"]))
    pilot = amended(pilot, options.rename, options.exclude)
    if pilot.labels.empty and (pilot.items["gold"] == "").all():
        raise InputError("--exclude leaves no labels. Keep at least one annotator.")
    if options.kind == Ordinal.name and not options.order:
        _check_scale(pilot, options)
    return pilot


def _check_scale(pilot: Pilot, options: ReadOptions) -> None:
    labels = pilot.labels[~is_model(pilot.labels)]
    tasks = labels["item"].map(pilot.items.set_index("item")["task"])
    for slips, none in map(off_the_scale, labels["label"].groupby(tasks).unique()):
        if slips or none:
            more: dict[str, object] = {"rename": {**options.rename, **slips}} if slips else {}
            raise UnclearError(
                f"{pilot.reading.sources[0]}: {listed([*slips, *none])} has no place on the scale "
                "of the other ratings. If it should have, list the whole scale with --order.",
                [more | ({"missing": [*(options.missing or ()), *none]} if none else {})],
            )


def _misnamed(
    error: MissingNameError, documents: Sequence[Document], options: ReadOptions
) -> InputError:
    """For a wrong --label, whatever would be suggested without it."""
    try:
        if error.option == "label":
            _pilot(documents, replace(options, label=None))
    except UnclearError as unclear:
        return UnclearError(str(error), [one for one in unclear.untried if "label" in one])
    except InputError:
        pass
    return error


def _working(
    attempt: Callable[[ReadOptions], Pilot], options: ReadOptions, untried: Sequence[Keywords]
) -> list[Keywords]:
    """Those of the options that read the documents. One that raises a new question is extended."""
    waiting = list(untried)
    working: list[Keywords] = []
    for _ in range(_MOST_TRIES):
        if not waiting or len(working) == _MOST_SUGGESTIONS:
            break
        keywords = waiting.pop(0)
        try:
            attempt(replace(options, **keywords))
            working.append(keywords)
        except UnclearError as error:
            further = [more for more in error.untried if keywords.keys().isdisjoint(more)]
            waiting[:0] = [{**keywords, **more} for more in further[:2]]
        except InputError:
            continue
    return working


def read_pool(
    source: PilotInput, options: ReadOptions = _GUESS, beside: Pilot | None = None
) -> Pilot:
    """Items that could be bought. Without ids of their own they are named after their content.

    `beside` is the pilot, as in `read`. A column of its that the pool lacks is guessed instead.
    """
    if isinstance(source, Pilot):
        return source
    documents = _with_rows(load(source, options.encoding, lines=True))
    return _or_as_spans(partial(_pool, documents, beside), beside, options)


def _pool(documents: Sequence[Document], beside: Pilot | None, options: ReadOptions) -> Pilot:
    options, texts = replace(options, adjudicator=None), _text_names(beside)
    parts = parse_files(documents, options, texts, is_pool=True)
    for part in (part for part in parts if texts and "text" in part.notes.columns):
        if lacking := [name for name, own in text_columns(part.items).items() if (own == "").all()]:
            raise InputError(
                f"{part.source} lacks {listed(lacking)} of the pilot's texts. Give both the same "
                "columns, or name with --text only those that both have."
            )
    pool = join([*map(_with_lasting_ids, parts)], documents, options, beside)
    _check_group(beside or pool, documents, options)
    return amended(pool, options.rename, options.exclude)


def read_both(
    pilot: PilotInput | None, items: PilotInput, options: ReadOptions
) -> tuple[Pilot | None, Pilot]:
    """A pilot, if there is one, and a pool, either of which may have the columns that are named.

    The pool names the texts, unless the pilot has several.
    """
    if pilot is None:
        return None, read_pool(items, options)
    alone = None
    with suppress(MissingNameError):
        alone = read(pilot, options)
    if alone and isinstance(alone.kind, Spans):
        options = replace(options, kind=Spans.name)
    if len(_text_names(alone) or ()) < 2:
        with suppress(MissingNameError):
            pool = read_pool(items, options)
            return read(pilot, options, pool), pool
    alone = alone or read(pilot, options)
    return alone, read_pool(items, options, alone)


def _text_names(pilot: Pilot | None) -> list[str] | None:
    if pilot is None:
        return None
    first = next((text for text in pilot.items["text"] if text.strip()), "")
    names = [*unpack(first)] if first else []
    return [pilot.reading.columns.get("text", TEXT)] if len(names) == 1 else names


def _check_group(pilot: Pilot, documents: Sequence[Document], options: ReadOptions) -> None:
    if options.group and not columns_with(GROUP_PREFIX, pilot.items):
        columns = [*columns_with(OWN_PREFIX, pilot.items), *documents[0].columns]
        columns = [name for name in columns if not match_name(options.group, [name])]
        require_names([options.group], columns, ", ".join(pilot.reading.sources[:3]), "group")


def _with_rows(documents: Sequence[Document]) -> list[Document]:
    """An empty file among others is someone who has not started."""
    filled = {one for one in documents if one.content or one.records or len(one.frame)}
    if not filled:
        raise InputError(
            f"{documents[0].name} has no rows. Give a header and then a row for each item or label."
        )
    # A header alone is how the two-file layout says that there is gold and no label.
    kept = [one for one in documents if one in filled or (one.name == "labels.csv" and one.columns)]
    if empty := [one.name for one in documents if one not in filled and one not in kept]:
        note = f"Left out, having no rows: {listed(empty)}."
        kept[0] = replace(kept[0], warnings=(*kept[0].warnings, note))
    return kept


def _with_lasting_ids(part: ParsedFile) -> ParsedFile:
    if part.ids is not Ids.LOCAL:
        return part
    if part.numbers is None and (part.items["text"] == "").all():
        raise InputError(
            f"{part.source} has no ids, texts or numeric features. "
            'Give the pool a header with an "item" or a "text" column.'
        )
    part.notes.columns["item"] = "made from the content"
    return replace(renamed(part, content_ids(part)), ids=Ids.OWN)


def _no_labels(pilot: Pilot, documents: Sequence[Document], untried: list[Keywords]) -> InputError:
    sources = ", ".join(pilot.reading.sources[:3])
    if (dropped := pilot.reading.dropped) and not untried:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in dropped.items())
        cause = f"{sources} has no labels left to read ({reasons})."
        advice = "Fill in the labels, or name their column or question with --label."
    else:
        columns = documents[-1].columns
        cause = f"{sources} has no labels under a usual name."
        cause += f" Its columns are: {listed(columns)}." if columns else ""
        advice = NAME_THE_LABELS
    formulas = [note for note in pilot.reading.warnings if "formulas" in note]
    return UnclearError(" ".join([cause, *formulas]), untried, advice)
