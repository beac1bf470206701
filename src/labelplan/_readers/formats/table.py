"""Plain tables in any of their shapes, and labelplan's own items.csv beside labels.csv."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelplan._core.errors import InputError
from labelplan._core.names import is_model_name, model_annotator
from labelplan._files.folders import LAYOUT_FILES
from labelplan._readers import column_names
from labelplan._readers.cells import listed
from labelplan._readers.column_names import named
from labelplan._readers.formats.plain_table import TableParser
from labelplan._readers.guess.candidates import model_columns, settle_models
from labelplan._readers.guess.choices import token_tags
from labelplan._readers.guess.columns import Columns, are_token_tags
from labelplan._readers.guess.labels import LabelSearch
from labelplan._readers.guess.numbers import feature_columns
from labelplan._readers.guess.roles import (
    Roles,
    check_named_columns,
    chosen_roles,
    guess_item_roles,
    is_batch,
)
from labelplan._readers.guess.sets import one_row_an_answer, with_answers_found
from labelplan._readers.guess.shapes import (
    has_annotators_in_rows,
    survey_headings,
    transposed,
    unpacked,
    with_ticks_folded,
)
from labelplan._readers.guess.spans import holds_only_spans, settle_span_columns, with_spans_found
from labelplan._readers.guess.texts import all_texts
from labelplan._readers.join.answers import gives_gold
from labelplan._readers.join.identity import forget_default_account, prefer_shared_key
from labelplan._readers.load.document import Document, file_annotators, find_names, match_name
from labelplan._readers.load.text import known_names
from labelplan._readers.options import HoldsSpansError, ReadOptions
from labelplan._readers.parsed_file import UNNAMED, Format, Ids, Notes, ParsedFile, each

_COMPARED = 3  # other files that each one is compared with

_Table = tuple[Document, Roles, Notes]
_ITEM_ROLES = ("gold", "task", "target_start", "target_end", "picked")
_LABEL_ROLES = ("item", "annotator", "label")


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    tables = (_of_lists if options.has_lists else _searched)(documents, options)
    people = file_annotators(documents)
    alone = sum(not roles.step for _, roles, _ in tables) == 1
    parsed_files = []
    for (document, roles, notes), person in zip(tables, people, strict=True):
        if alone and not roles.step and not gives_gold(person, options.adjudicator):
            person = UNNAMED
        elif roles.label and not roles.annotator:
            notes.columns["annotator"] = "file name"
            if not (roles.models or roles.step or all(map(is_model_name, people))):
                person = _owner(person, notes)
        parser = TableParser(document, roles, notes, person, True, options.has_lists)
        parsed_files.append(parser.parse())
    return parsed_files


def _searched(documents: Sequence[Document], options: ReadOptions) -> list[_Table]:
    for document in (one for one in documents if holds_only_spans(one, options)):
        raise HoldsSpansError(document.name)
    shapes = [_reshaped(document, options) for document in documents]
    if pilots := [document for document, _, told in shapes if told is options]:
        check_named_columns(pilots, options)
    searches = [_search(*shape) for shape in shapes]
    forget_default_account(searches)
    if not options.item:
        prefer_shared_key(searches)
    for search in searches:
        search.run([one for one in searches[: _COMPARED + 1] if one is not search])
    return [(search.document, search.roles, search.notes) for search in searches]


def _of_lists(documents: Sequence[Document], options: ReadOptions) -> list[_Table]:
    if pilots := [document for document in documents if not is_batch(document)]:
        check_named_columns(pilots, options)
    for document in pilots:
        _check_header(document, transpose=False)
    find = with_spans_found if options.is_spans else with_answers_found
    return [find(document, options) for document in documents]


def _reshaped(
    document: Document, options: ReadOptions
) -> tuple[Document, dict[str, list[str]], ReadOptions]:
    """The table in a plain shape, its tick boxes, and the options that describe it now."""
    if is_batch(document):  # the flags describe the pilot that it is read with
        return document, {}, ReadOptions(missing=options.missing, group=options.group)
    document = unpacked(document, options)
    if not survey_headings(document):
        _check_header(document, options.transpose)
    tick_boxes: dict[str, list[str]] = {}
    if not (options.counts or named(document.columns, ("label",))):
        document, tick_boxes = with_ticks_folded(document)
    if not tick_boxes and has_annotators_in_rows(document, options):
        told = ReadOptions(item="item", label="label", missing=options.missing)
        return transposed(document, options), {}, told
    return document, tick_boxes, options


def _search(
    document: Document, tick_boxes: dict[str, list[str]], options: ReadOptions
) -> LabelSearch:
    notes = Notes(warnings=list(document.warnings))
    roles = guess_item_roles(document, options, notes.warnings)
    columns = Columns(document, options.missing or ())
    return LabelSearch(columns, roles, tick_boxes, options, notes)


def _owner(file_name: str, notes: Notes) -> str:
    if not is_model_name(file_name):
        return file_name
    notes.warnings.append(
        f"Read the labels in \"{file_name}\" as a model's. Rename the file if they are a person's."
    )
    return model_annotator(file_name)


def _read_pool(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    """Items to buy. No column is taken for people's labels by its content."""
    documents = [one if options.has_lists else unpacked(one, options) for one in documents]
    parsed_files = []
    check_named_columns(documents, ReadOptions(item=options.item, text=options.text))
    for document in documents:
        notes, columns = Notes(), Columns(document, options.missing or ())
        roles = guess_item_roles(document, options, notes.warnings, is_pool=True)
        if named(roles.item, column_names.ROW_INDEX) and roles.item != [*options.item]:
            roles.item = ()  # row numbers would collide with the pilot's
        if not roles.answers():
            roles.label = roles.first(document, ("label",))
        if options.is_spans:
            settle_span_columns(document, roles)
        else:
            roles.models = model_columns(columns, roles.spare(document))
            settle_models(columns, roles, columns.classes(), notes.warnings)
        roles.features = feature_columns(document, roles.spare(document), bool(roles.text))
        stem = document.path.stem
        by_model = roles.label and not (roles.annotator or roles.models) and is_model_name(stem)
        person = _owner(stem, notes) if by_model else UNNAMED
        parser = TableParser(document, roles, notes, person, True, options.has_lists)
        parsed_files.append(parser.parse())
    return parsed_files


def _check_header(document: Document, transpose: bool) -> None:
    """A first row whose cells recur in their own columns is data."""
    if not document.all_text or known_names(document.columns) >= 2:
        return
    names = [name for name in document.columns if name]
    # pandas numbers unnamed columns from 0, and those numbers may well be classes too.
    numbered = names == [str(number) for number in range(len(names))]
    if transpose or known_names(names) or not document.columns[0]:  # items called 1, 2, 3...
        digits = [name for name in names if name.isdecimal()]
        numbered |= len(digits) > 2 and bool((np.diff([*map(float, digits)]) == 1).all())
    if not numbered and any(name in document.cells(name) for name in names):
        tags = Columns(document).classes(document.columns[-1])
        if are_token_tags(tags) and max(map(len, tags)) > 1:
            raise token_tags(document.name)
        example = "annotator,item1,item2" if transpose else "item,annotator,label"
        raise InputError(
            f"{document.name} seems to have no header: its first row is "
            f"{listed(document.columns)}. Add a row of column names, such as {example}."
        )


FORMAT = Format(
    "table", each(lambda document: not document.content and len(document.frame) > 0), _read
)
POOL = Format("table", FORMAT.select, _read_pool)


def _select(documents: Sequence[Document]) -> list[Document]:
    """Pairs of items.csv and labels.csv from one folder, with the layout's columns."""
    by_path = {one.path: one for one in documents if one.name in LAYOUT_FILES}
    pairs = [
        (items, by_path.get(path.with_name("labels.csv")))
        for path, items in by_path.items()
        if path.name == "items.csv" and match_name("item", items.columns)
    ]
    return [
        document
        for items, labels in pairs
        if labels and all(match_name(role, labels.columns) for role in _LABEL_ROLES)
        for document in (items, labels)
    ]


def _read_layout(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    check_named_columns(documents, options)
    parts = []
    for items, labels in zip(documents[::2], documents[1::2], strict=True):
        roles = _roles(items, _ITEM_ROLES, options)
        roles.text = roles.text or all_texts(items, roles.spare(items), [], unlabelled=True)
        roles.features = feature_columns(items, roles.spare(items), bool(roles.text))
        listing = TableParser(items, roles, Notes()).parse(TWO_FILE.name)
        if listing.ids is Ids.LOCAL:
            raise InputError(
                "items.csv leaves ids empty, or gives one id to different items. "
                "Give each item an id of its own."
            )
        roles, notes = _roles(labels, _LABEL_ROLES[1:], replace(options, text=())), Notes()
        roles.step, roles.ignored = match_name("step", labels.columns), ["text"]
        if options.is_multi_label:
            labels = one_row_an_answer(labels, roles, notes)
        answers = TableParser(labels, roles, notes).parse(TWO_FILE.name)
        ids = answers.items["item"]
        if len(unlisted := ids[~ids.isin(listing.items["item"])].unique()):
            answers.notes.warnings.append(
                f"labels.csv has {len(unlisted):,} items that items.csv lacks: {listed(unlisted)}."
            )
        parts += [listing, answers]
    return parts


def _roles(document: Document, names: Sequence[str], options: ReadOptions) -> Roles:
    chosen = chosen_roles(document, options)
    roles = Roles(text=chosen.text, own=chosen.own, ignored=chosen.ignored)
    plain = roles.spare(document)
    roles.item = chosen.item or find_names(["item"], plain)[0]
    for role in names:
        setattr(roles, role, getattr(chosen, role) or match_name(role, plain))
    roles.set_group(document, options.group)
    return roles


TWO_FILE = Format("two-file", _select, _read_layout)
