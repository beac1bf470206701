"""Exports to parsed files: the choices and the counting that every tool's reader shares."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from labelplan._core.content import GROUP_PREFIX, TEXT_PREFIX
from labelplan._core.errors import InputError
from labelplan._core.names import model_annotator
from labelplan._kinds.multi_label import answer_of
from labelplan._readers import column_names, round_trip_fields
from labelplan._readers.cells import Cells, as_text, cells_of, each_distinct, joined_ids, listed
from labelplan._readers.column_names import named
from labelplan._readers.formats.entries import (
    ANY_QUESTION,
    MODEL_OUTPUT,
    Entry,
    Export,
    Response,
    choose_question,
    sent_texts,
    with_passes_joined,
)
from labelplan._readers.guess.candidates import model_columns, settle_models
from labelplan._readers.guess.choices import (
    NO_CLASS,
    answer_cells,
    check_single_label,
    choices_in,
    is_empty_list,
    on_one_scale,
    structured,
)
from labelplan._readers.guess.columns import Columns
from labelplan._readers.guess.numbers import feature_columns, read_numbers, to_amount
from labelplan._readers.guess.roles import Roles, is_plausible_gold
from labelplan._readers.join.identity import (
    assignees,
    field_texts,
    file_people,
    id_field,
    ids_agree,
    named_alike,
)
from labelplan._readers.load.document import Document, require_names
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import (
    EMPTY,
    SEVERAL,
    UNNAMED,
    Answer,
    Ids,
    ParsedFile,
    item_table,
    table_of,
    were_picked,
)

_OMIT_NONE = ("label-studio", "prodigy")


def parse_exports(name: str, exports: Sequence[Export], options: ReadOptions) -> list[ParsedFile]:
    """A parsed file for each export. Those that are not returned batches are one project."""
    exports = [_without_stray_rows(export) for export in exports]
    if options.is_multi_label:
        omits_none = name.startswith(_OMIT_NONE)
        exports = [replace(one, is_multi_label=True, omits_none=omits_none) for one in exports]
    project = named_alike([export for export in exports if not export.returned], options)
    if options.is_multi_label and options.label is None:
        project = with_passes_joined(project)
    parsed = {}
    if project:
        roles = _project_roles(project, options)
        ids = Ids.OWN if roles.item or ids_agree(project, roles.text) else Ids.LOCAL
        people = file_people(project, roles.text or roles.item, options.adjudicator)
        for export in project:
            parsed[export.document] = replace(
                _parsed_file(name, export, replace(roles), people.get(export)), ids=ids
            )
    for export in exports:
        if export.returned:
            roles = Roles(
                label=choose_question([export], options.label),
                text=[*sent_texts(export.fields).values()],
            )
            parsed[export.document] = replace(
                _parsed_file(name, export, roles, None), ids=Ids.RETURNED
            )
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
    roles.text = chosen(options.text, option="text") or field_texts(
        first, roles, first.notes.warnings
    )
    roles.task = roles.task or next(iter(named(fields, column_names.TASK)), None)
    roles.gold = roles.gold or _gold_field(exports, named(fields, column_names.GOLD), roles.label)
    if not options.item and (first.prefers_field_id or not ids_agree(exports, roles.text)):
        roles.item = id_field(exports, roles.text)
    roles.set_group(first.fields, options.group)
    spare = [name for name in roles.spare(first.fields) if name in fields]
    roles.features = feature_columns(first.fields, spare, has_text=True)
    return roles


def _gold_field(exports: Sequence[Export], names: list[str], question: str | None) -> str | None:
    if not names or question is None:
        return None
    if exports[0].is_multi_label and any(map(_is_list, exports[0].fields.frame[names[0]])):
        return names[0]
    labels = {
        choice
        for response in (one for export in exports for one in export.responses)
        for choice in choices_in(response.answers.get(question), exports[0].document.name)
    }
    plausible = is_plausible_gold(exports[0].fields, names[0], labels, exports[0].notes.warnings)
    return names[0] if plausible else None


def _is_list(value: Any) -> bool:
    return isinstance(structured(value), list) and not is_empty_list(structured(value))


def _parsed_file(name: str, export: Export, roles: Roles, person: str | None) -> ParsedFile:
    notes, fields = export.notes, export.fields
    ids = _ids(export, roles)
    has_sets = export.is_multi_label and roles.gold in fields.columns
    gold = answer_cells(fields, roles.gold or "") if has_sets else fields.cells(roles.gold)
    answers = [
        *_answers(export, ids, roles.label, person),
        *_field_gold(ids, gold),
    ]
    check_single_label(export.document.name, len(answers), notes)
    answers += [
        *_predictions(export, ids, roles.label),
        *_model_fields(export, ids, roles, answers),
    ]
    notes.columns |= {
        "item": round_trip_fields.ITEM if export.returned else export.id_name,
        "annotator": "file name" if person else export.annotator_name,
    } | roles.described()
    notes.asked += _unanswered(export, ids, roles.label)
    targets = [_target(entry, roles.text) for entry in export.entries]
    sent_tasks = fields.cells(round_trip_fields.TASK)
    items = item_table(
        _kept(export, roles),
        item=ids,
        task=np.where(sent_tasks != "", sent_tasks, fields.cells(roles.task)),
        target_start=[start for start, _ in targets],
        target_end=[end for _, end in targets],
        picked=were_picked(*map(fields.cells, (round_trip_fields.PICKED, round_trip_fields.STEP))),
    )
    features = [
        name for name in (*roles.features, round_trip_fields.NUMBERS) if name in fields.columns
    ]
    return ParsedFile(
        format=name,
        source=export.document.name,
        items=items,
        answers=table_of(answers),
        notes=notes,
        numbers=read_numbers(fields, features[: len(roles.features) or 1]),
        number_names=tuple(roles.features),
    )


def _kept(export: Export, roles: Roles) -> dict[str, Cells]:
    """A returned batch says what it sent out, whatever the tool has added beside that."""
    fields = export.fields
    if export.returned:
        kept = {TEXT_PREFIX + name: field for name, field in sent_texts(fields).items()}
    else:
        spare = [name for name in roles.spare(fields) if name in export.own_fields]
        kept = roles.kept(spare, fields.columns)
    groups = each_distinct(fields.cells(round_trip_fields.GROUP), structured)
    sent = Document(fields.path, records=[one if isinstance(one, dict) else {} for one in groups])
    columns = {GROUP_PREFIX + name: sent.cells(name) for name in sent.columns}
    return columns | {name: fields.cells(field) for name, field in kept.items()}


def _unanswered(export: Export, ids: Cells, question: str | None) -> Iterator[tuple[str, str, str]]:
    """The entries that a batch sent out and that have come back without an answer."""
    for item, entry in zip(ids, export.entries, strict=True):
        given = (one.answers.get(question or "") for one in entry.responses if not one.dropped)
        if (step := entry.sent(round_trip_fields.STEP)) and not any(
            as_text(value) or _says_none(value, export) for value in given
        ):
            yield item, entry.sent(round_trip_fields.ANNOTATOR), step


def _target(entry: Entry, text: Sequence[str]) -> tuple[int, int]:
    if sent := entry.sent(round_trip_fields.TARGET):
        start, end = sent.split(":")
        return int(start), int(end)
    return entry.target if "text" in text else (-1, -1)


def _ids(export: Export, roles: Roles) -> Cells:
    """The id that a batch sent out, else the chosen field, else the tool's id or the position."""
    own = cells_of(entry.id or str(row) for row, entry in enumerate(export.entries))
    sent = export.fields.cells(round_trip_fields.ITEM)
    ids = np.where(sent != "", sent, joined_ids([*map(export.fields.cells, roles.item)] or [own]))
    if len(lacking := np.flatnonzero(ids == "")):
        raise InputError(
            f"{export.document.name} has no {listed(roles.item)} for {listed(own[lacking])}. "
            "Name a field that every item has with --item."
        )
    return ids


def _answers(
    export: Export, ids: Cells, question: str | None, person: str | None
) -> Iterator[Answer]:
    assigned = assignees(export)
    nobody = export.document.path.stem if export.returned else UNNAMED
    for item, entry in zip(ids, export.entries, strict=True):
        for response in entry.responses:
            label = _label(response, question, export)
            if label is not None:
                account = person or response.annotator or nobody
                yield _answer(item, entry, response)._replace(
                    annotator=_credited(entry, response, assigned) or account, label=label
                )


def _predictions(export: Export, ids: Cells, question: str | None) -> Iterator[Answer]:
    """Models' answers to people's question, or else to their only one. They cause no refusal."""
    asked = {name for entry in export.entries for one in entry.predictions for name in one.answers}
    question = question or (asked.pop() if len(asked) == 1 else ANY_QUESTION)
    for item, entry in zip(ids, export.entries, strict=True):
        for one in entry.predictions:
            value = one.answers.get(question, one.answers.get(ANY_QUESTION))
            choices = []
            with suppress(InputError):
                choices = choices_in(value, export.document.name)
            if export.is_multi_label and (choices or is_empty_list(value)):
                choices = [answer_of(choices)]
            if len(choices) != 1:
                export.notes.dropped[MODEL_OUTPUT] += 1
                continue
            model, score = model_annotator(one.model.strip() or "model"), to_amount(one.score)
            confidence = score if 0 < score <= 1 else np.nan  # 0 is Label Studio's default
            yield Answer(item, model, choices[0], time=one.time, confidence=confidence)


def _model_fields(
    export: Export, ids: Cells, roles: Roles, answers: Sequence[Answer]
) -> Iterator[Answer]:
    """A model's labels that came in with the items, in a field such as gpt4_label."""
    columns, spare = Columns(export.fields), roles.spare(export.fields)
    models = Roles(task=roles.task, models=model_columns(columns, spare))
    settle_models(
        columns, models, Counter(on_one_scale(one.label for one in answers)), export.notes.warnings
    )
    roles.ignored = [*roles.ignored, *models.models]
    for name in models.models:
        given = dict.fromkeys(zip(ids, export.fields.cells(name), strict=True))
        yield from (Answer(item, model_annotator(name), label) for item, label in given if label)


def _label(response: Response, question: str | None, export: Export) -> str | None:
    """The response's one class or set of classes, or None with the reason counted."""
    if response.dropped:
        export.notes.dropped[response.dropped] += 1
        return None
    value = response.answers.get(question or "")
    pictures = round_trip_fields.FROM_PICTURES if export.returned else {}
    choices = [one.translate(pictures) for one in choices_in(value, export.document.name)]
    if export.is_multi_label and choices:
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
    return export.omits_none or (export.is_multi_label and is_empty_list(value))


def _answer(item: str, entry: Entry, response: Response) -> Answer:
    step = entry.sent(round_trip_fields.STEP)
    gold = response.gold or step == "adjudicate"
    answer = Answer(item, "", "", gold, response.time, response.seconds, response.reward, step)
    meant_for = entry.sent(round_trip_fields.ANNOTATOR)
    return answer._replace(meant_for=meant_for, account=response.annotator)


def _credited(entry: Entry, response: Response, assigned: set[str]) -> str:
    person = entry.sent(round_trip_fields.ANNOTATOR)
    return person if person in assigned and not response.gold else ""


def _field_gold(ids: Cells, gold: Cells) -> list[Answer]:
    pairs = dict.fromkeys(zip(ids, gold, strict=True))
    return [Answer(item, "", label, gold=True) for item, label in pairs if label.strip()]
