"""Exports to parsed files: the choices and the counting that every tool's reader shares."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from labelplan._core.content import GROUP_PREFIX, TEXT_PREFIX
from labelplan._core.errors import InputError
from labelplan._core.names import model_annotator
from labelplan._kinds.multi_label import answer_of, classes_in
from labelplan._readers import column_names, round_trip_fields
from labelplan._readers.cells import (
    NO_CLASS,
    Cells,
    as_text,
    each_distinct,
    is_empty_list,
    joined_ids,
    listed,
)
from labelplan._readers.column_names import name_key, named
from labelplan._readers.formats.entries import (
    ANY_QUESTION,
    Export,
    Response,
    choose_question,
    sent_texts,
    with_passes_joined,
)
from labelplan._readers.formats.plain_table import TableParser
from labelplan._readers.guess.candidates import model_columns, settle_gold, settle_models
from labelplan._readers.guess.choices import check_single_label, on_one_scale, structured
from labelplan._readers.guess.columns import Columns
from labelplan._readers.guess.numbers import feature_columns, to_amount
from labelplan._readers.guess.roles import Roles
from labelplan._readers.guess.spans import settle_span_columns
from labelplan._readers.join.identity import (
    assignees,
    field_texts,
    file_people,
    id_field,
    ids_agree,
    named_alike,
)
from labelplan._readers.load.document import Document, require_names
from labelplan._readers.marks import marks_in
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import (
    EMPTY,
    MODEL_OUTPUT,
    SEVERAL,
    UNNAMED,
    Ids,
    Notes,
    ParsedFile,
    ReadAnswer,
    table_of,
)

_OMIT_NONE = ("label-studio", "prodigy")
_START, _END = f"{round_trip_fields.TARGET} start", f"{round_trip_fields.TARGET} end"


def parse_exports(name: str, exports: Sequence[Export], options: ReadOptions) -> list[ParsedFile]:
    """A parsed file for each export. Those that are not returned batches are one project."""
    exports = [_without_stray_rows(export) for export in exports]
    if options.has_lists:
        omits_none = name.startswith(_OMIT_NONE)
        exports = [replace(one, options=options, omits_none=omits_none) for one in exports]
    project = named_alike([export for export in exports if not export.returned], options)
    if options.is_multi_label and options.label is None:
        project = with_passes_joined(project)
    roles = _project_roles(project, options) if project else Roles()
    project = [replace(export, shown_in=roles.text or roles.item) for export in project]
    agree = ids_agree(project)
    if project and not options.item and (project[0].prefers_field_id or not agree):
        roles.item = id_field(project)
    ids = Ids.OWN if roles.item or agree else Ids.LOCAL
    people = file_people(project, options.adjudicator)
    parsed = {
        one.document: replace(_parsed_file(name, one, roles, people.get(one)), ids=ids)
        for one in project
    }
    for one in (export for export in exports if export.returned):
        roles = Roles(label=choose_question([one], options.label), text=[*sent_texts(one.fields)])
        parsed[one.document] = replace(_parsed_file(name, one, roles, None), ids=Ids.RETURNED)
    return [parsed[export.document] for export in exports]


def _without_stray_rows(export: Export) -> Export:
    """A row with no id, in an export that has ids, was added by hand."""
    entries = [entry for entry in export.entries if entry.id or entry.sent(round_trip_fields.ITEM)]
    if len(entries) <= len(export.entries) / 2:
        return export
    export.notes.dropped["no item id"] += len(export.entries) - len(entries)
    return replace(export, entries=entries)


def _project_roles(exports: Sequence[Export], options: ReadOptions) -> Roles:
    first = exports[0]
    fields = first.own_fields
    roles = Roles(label=choose_question(exports, options.label))
    chosen = partial(require_names, names=fields, source=first.document.name)
    if options.item != (first.id_name,) or first.id_name in fields:
        roles.item = chosen(options.item, option="item")
    for role in ("gold", "task"):
        if wanted := getattr(options, role):
            setattr(roles, role, chosen([wanted], option=role)[0])
    roles.text = chosen(options.text, option="text")
    roles.task = roles.task or roles.first(first.fields, column_names.TASK)
    roles.text = roles.text or field_texts(first, roles, first.notes.warnings)
    roles.set_group(first.fields, options.group)
    spare = [name for name in roles.spare(first.fields) if name in fields]
    roles.features = feature_columns(first.fields, spare, has_text=True)
    return roles


def _parsed_file(name: str, export: Export, roles: Roles, person: str | None) -> ParsedFile:
    notes, ids = export.notes, _ids(export, roles)
    asked = {name for one in export.responses for name in one.answers}
    if export.options.is_spans and roles.label and asked and roles.label not in asked:
        export = replace(export, omits_none=False)  # its people were asked something else
    answers = [*_answers(export, ids, roles.label, person)]
    check_single_label(export.document.name, len(answers), notes)
    answers += _predictions(export, ids, roles.label)
    notes.asked += _unanswered(export, ids, roles.label)
    item = round_trip_fields.ITEM if export.returned else export.id_name
    notes.columns |= {"item": item, "annotator": "file name" if person else export.annotator_name}
    notes.columns |= roles.described()
    table, roles = _as_table(export, roles)
    if export.options.is_spans:
        settle_span_columns(table, roles)
    else:
        _settle_classes(table, roles, answers, notes)
    notes.columns |= {"gold": roles.gold} if roles.gold else {}
    return TableParser(table, roles, notes).parse(name, (ids, table_of(answers)))


def _settle_classes(
    table: Document, roles: Roles, answers: Sequence[ReadAnswer], notes: Notes
) -> None:
    """Fields are gold, or a model's labels, only if they hold people's classes."""
    columns = Columns(table)
    classes = Counter(on_one_scale(one.label for one in answers))
    if roles.label and not roles.gold:
        roles.gold = roles.first(table, column_names.GOLD)
        settle_gold(columns, roles, Counter(chain(*map(classes_in, classes))), notes.warnings)
    roles.models = model_columns(columns, roles.spare(table))
    settle_models(columns, roles, classes, notes.warnings)


def _as_table(export: Export, roles: Roles) -> tuple[Document, Roles]:
    """The fields and what a batch sent out, without what the tool has added beside that."""
    fields, sent = export.fields, round_trip_fields
    targets = [
        entry.sent(sent.TARGET).split(":") if entry.sent(sent.TARGET) else entry.target
        for entry in export.entries
    ]
    tasks = fields.cells(sent.TASK)
    new = {sent.TASK: np.where(tasks != "", tasks, fields.cells(roles.task))}
    if export.returned or "text" in roles.text:
        new |= dict(zip((_START, _END), np.array(targets, dtype=object).T, strict=True))
    groups = each_distinct(fields.cells(sent.GROUP), lambda cell: dict(structured(cell)))
    group = Document(fields.path, records=list(groups))
    new |= {GROUP_PREFIX + name: group.cells(name) for name in group.columns}
    texts = {TEXT_PREFIX + name: fields.cells(own) for name, own in sent_texts(fields).items()}
    table = fields.with_columns(new | texts)
    unused = set(table.columns) - set(() if export.returned else export.own_fields)
    return table, replace(
        roles,
        text=[*texts] if export.returned else roles.text,
        task=sent.TASK,
        group=roles.group or next(iter(table.marked("group")), None),
        target_start=_START,
        target_end=_END,
        step=sent.STEP,
        picked=sent.PICKED,
        features=roles.features or named(table.columns, [name_key(sent.NUMBERS)]),
        ignored=[*unused, *filter(None, [roles.task])],
    )


def _unanswered(export: Export, ids: Cells, question: str | None) -> Iterator[tuple[str, str, str]]:
    """The entries that a batch sent out and that have come back without an answer."""
    for item, entry in zip(ids, export.entries, strict=True):
        given = (one.answers.get(question or "") for one in entry.responses if not one.dropped)
        if (step := entry.sent(round_trip_fields.STEP)) and not any(
            as_text(value) or _says_none(value, export) for value in given
        ):
            yield item, entry.sent(round_trip_fields.ANNOTATOR), step


def _ids(export: Export, roles: Roles) -> Cells:
    """The id that a batch sent out, else the chosen field, else the tool's id or the position."""
    own, sent = export.ids, export.fields.cells(round_trip_fields.ITEM)
    ids = np.where(sent != "", sent, joined_ids([*map(export.fields.cells, roles.item)] or [own]))
    if len(lacking := np.flatnonzero(ids == "")):
        raise InputError(
            f"{export.document.name} has no {listed(roles.item)} for {listed(own[lacking])}. "
            "Name a field that every item has with --item."
        )
    return ids


def _answers(
    export: Export, ids: Cells, question: str | None, person: str | None
) -> Iterator[ReadAnswer]:
    assigned = assignees(export)
    nobody = export.document.path.stem if export.returned else UNNAMED
    for item, entry in zip(ids, export.entries, strict=True):
        step, meant_for = map(entry.sent, (round_trip_fields.STEP, round_trip_fields.ANNOTATOR))
        for one in entry.responses:
            if (label := _label(one, question, export)) is not None:
                credited = meant_for if meant_for in assigned and not one.gold else ""
                who = credited or person or one.annotator or nobody
                gold = one.gold or step == "adjudicate"
                answer = ReadAnswer(item, who, label, gold, one.time, one.seconds, one.reward, step)
                yield answer._replace(meant_for=meant_for, account=one.annotator)


def _predictions(export: Export, ids: Cells, question: str | None) -> Iterator[ReadAnswer]:
    """Models' answers to people's question, or else to their only one. They cause no refusal."""
    asked = {name for entry in export.entries for one in entry.predictions for name in one.answers}
    question = question or (asked.pop() if len(asked) == 1 else ANY_QUESTION)
    for item, entry in zip(ids, export.entries, strict=True):
        if export.options.is_spans and entry.sent(round_trip_fields.STEP) == "adjudicate":
            continue  # these are the people's marks that were sent to start from
        for one in entry.predictions:
            value = one.answers.get(question, one.answers.get(ANY_QUESTION))
            choices = []
            with suppress(InputError):
                choices = export.classes_in(value)
            if export.options.is_multi_label and (choices or is_empty_list(value)):
                choices = [answer_of(choices)]
            elif export.options.is_spans and (choices or (one.annotator and not one.answers)):
                choices = [as_text(value) or NO_CLASS]  # a named model's empty result marks nothing
            if len(choices) != 1:
                export.notes.dropped[MODEL_OUTPUT] += 1
                continue
            model, score = model_annotator(one.annotator.strip() or "model"), to_amount(one.score)
            confidence = score if 0 < score <= 1 else np.nan  # 0 is Label Studio's default
            yield ReadAnswer(item, model, choices[0], time=one.time, confidence=confidence)


def _label(response: Response, question: str | None, export: Export) -> str | None:
    """The response's class, set of classes or marks, or None with the reason counted."""
    if response.dropped:
        export.notes.dropped[response.dropped] += 1
        return None
    value = response.answers.get(question or "")
    pictures = round_trip_fields.FROM_PICTURES if export.returned else {}
    choices = [one.translate(pictures) for one in export.classes_in(value)]
    if export.options.is_spans and choices:
        return as_text(
            [
                mark._replace(type=name)
                for mark, name in zip(marks_in(value) or (), choices, strict=True)
            ]
        )
    if export.options.is_multi_label and choices:
        # Mechanical Turk joins the ticks of a form with bars.
        is_joined = isinstance(value, str) and "|" in value
        return choices[0] if is_joined else answer_of(choices)
    if _says_none(value, export):
        return NO_CLASS
    if len(choices) == 1:
        return choices[0]
    if choices or not response.gold:
        export.notes.dropped[SEVERAL if choices else EMPTY] += 1
    return None


def _says_none(value: Any, export: Export) -> bool:
    """Whether a submitted response, whose `value` names no class, says that none applies."""
    return export.omits_none or (export.options.has_lists and is_empty_list(value))
