"""A batch as the import files of each annotation tool."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pandas as pd

from labelplan._core.content import TEXT, pack, readable, texts_by_name
from labelplan._core.errors import InputError, check_choice
from labelplan._core.pilot import Reading
from labelplan._kinds import UNSTATED, Kind, Spans
from labelplan._kinds.multi_label import NONE_APPLIES
from labelplan._readers import round_trip_fields
from labelplan._writers.cards import Card, Deck, HandOff, cards_by_person, json_bytes
from labelplan._writers.widgets import config_text, widget_of


def _for_argilla(work: Deck) -> HandOff:
    files = {
        f"{stem}.json": json_bytes(
            [
                {
                    "id": card.item,
                    "fields": {**card.texts, round_trip_fields.NOTE: card.note},
                    "metadata": card.fields,
                }
                for card in cards
            ]
        )
        for stem, cards in work.cards.items()
    }
    plain = all(name == text for name, text in work.choices.items())
    labels = list(work.choices) if plain else dict(work.choices)
    question = "MultiLabelQuestion" if work.is_multi_label else "LabelQuestion"
    shown = [repr(key) for key in work.text_keys.values()]
    if len(shown) > 1:
        shown = [f"{key!r}, title={name!r}, required=False" for name, key in work.text_keys.items()]
        shown[0] = shown[0].removesuffix(", required=False")  # Argilla wants one that is
    settings = (
        "Create a new dataset for each person, since a known id would update the old record. "
        f"Its settings are: rg.Settings(fields=[rg.TextField({'), rg.TextField('.join(shown)}), "
        f"rg.TextField({round_trip_fields.NOTE!r}, title='Note', required=False)], "
        f"questions=[rg.{question}({work.question!r}, labels={labels!r})], "
        "allow_extra_metadata=True, distribution=rg.TaskDistribution(min_submitted=1))",
        "Load that person's file with dataset.records.from_json(FILE). One response for each "
        "record is enough: the overlap is already in the files.",
        "When the work is done, save dataset.records.to_list(flatten=True) with json.dump. "
        "The nested export cannot tell drafts from submitted responses.",
    )
    return HandOff(files, settings)


_CONFIG = "labelling-config.xml"


def _for_label_studio(work: Deck) -> HandOff:
    files = {
        f"{stem}.json": json_bytes([label_studio_task(card, work) for card in cards])
        for stem, cards in work.cards.items()
    }
    settings = (
        f"Create a new project for each person, paste {_CONFIG} into Settings > Labeling "
        "Interface > Code, and import that person's file. Separate projects keep labels blind.",
        "Leave each project at one annotation for each task: the overlap is already in the files.",
        "When the work is done, export each project as JSON.",
    )
    return HandOff(files | {_CONFIG: label_studio_config(work).encode()}, settings)


def label_studio_task(card: Card, work: Deck) -> dict[str, Any]:
    """Earlier marks go as predictions, which an annotation can be started from."""
    task: dict[str, Any] = {"data": {**card.texts, round_trip_fields.NOTE: card.note} | card.fields}
    region = {"from_name": work.question, "to_name": _text_tag(work), "type": "labels"}
    for number, spans in enumerate(card.earlier, 1):
        [text] = card.texts.values()
        result = [
            region
            | {"value": {"start": start, "end": end, "text": text[start:end], "labels": [name]}}
            for start, end, own in spans
            for name in [own.translate(round_trip_fields.TO_PICTURES)]
        ]
        version = f"{round_trip_fields.PREFIX}answer_{number}"
        task.setdefault("predictions", []).append({"model_version": version, "result": result})
    return task


def _text_tag(work: Deck) -> str:
    return "text" if work.question != "text" else "item"  # names in a config must differ


def label_studio_config(work: Deck) -> str:
    view, shown = Element("View"), _text_tag(work)
    SubElement(view, "Text", name=round_trip_fields.NOTE, value=f"${round_trip_fields.NOTE}")
    for number, (name, key) in enumerate(work.text_keys.items()):
        if len(work.text_keys) > 1:
            SubElement(view, "Header", value=config_text(name), size="5")
        SubElement(view, "Text", name=f"{shown}{number or ''}", value=f"${key}")
    view.append(widget_of(work.kind).control(work.question, shown, work.choices))
    indent(view)
    return f"{tostring(view, encoding='unicode')}\n"


_CLASSES = "classes.txt"


def _for_prodigy(work: Deck) -> HandOff:
    files: dict[str, bytes] = {}
    shown: dict[str, Any] = {}
    names = "".join(f"{name}\n" for name in work.classes).encode()
    is_binary = set(work.classes) <= {"accept", "reject"} and not work.is_multi_label
    if work.is_spans:
        command = f"spans.manual DATASET blank:xx FILE --label {_CLASSES}"
        files[_CLASSES] = names
    elif is_binary:  # its question is its label
        command = f"textcat.manual DATASET FILE --label {shlex.quote(work.question)}"
    elif all(name == text and name.isprintable() for name, text in work.classes.items()):
        command = f"textcat.manual DATASET FILE --label {_CLASSES}"
        command += "" if work.is_multi_label else " --exclusive"
        files[_CLASSES] = names
    else:  # textcat.manual would show the ids, so each task brings its own options
        command = "mark DATASET FILE --view-id choice"
        shown["options"] = [{"id": name, "text": text} for name, text in work.classes.items()]
        if work.is_multi_label:
            shown["config"] = {"choice_style": "multiple"}
    for stem, cards in work.cards.items():
        lines = (json_bytes(_task(card, work) | shown, indent=None) for card in cards)
        files[f"{stem}.jsonl"] = b"".join(lines)
    settings = [
        f"Serve each person's file with: prodigy {command}",
        "Use a new DATASET for each person and round, since Prodigy skips texts that a dataset "
        "already holds. Leave feed_overlap and annotations_per_task unset: the overlap is already "
        "in the files.",
        "When the work is done, export each with: prodigy db-out DATASET > DATASET.jsonl",
    ]
    if work.is_multi_label:
        settings.append("Where no class applies, accept the task with nothing ticked.")
    if work.is_spans:
        settings.append(
            "Put your language's code in place of xx, and add --highlight-chars to mark parts of "
            "words. Where there is nothing to mark, accept the task as it is."
        )
    if any(
        len({tuple(card.texts.values()) for card in cards}) < len(cards)
        for cards in work.cards.values()
    ):
        settings.append(
            "Some items in one file have the same text, and Prodigy may show only the first. "
            "Label the others in batch.csv."
        )
    return HandOff(files, tuple(settings))


def _task(card: Card, work: Deck) -> dict[str, Any]:
    """Prodigy shows `text` and `meta` to the annotator, and returns every other key untouched."""
    return _flat(card, work) | {"meta": {"note": card.note} if card.note else {}}


def _flat(card: Card, work: Deck) -> dict[str, Any]:
    whole = readable(pack({name: card.texts[key] for name, key in work.text_keys.items()}))
    return {"text": whole} | card.texts | card.fields


_LABELS = "doccano-labels.json"


def _for_doccano(work: Deck) -> HandOff:
    """Earlier marks go in the note, as imported ones would come back as someone's own."""
    files = {
        f"{stem}.jsonl": b"".join(
            json_bytes({round_trip_fields.NOTE: card.note, **_flat(card, work), "label": []}, None)
            for card in cards
        )
        for stem, cards in work.cards.items()
    }
    names = dict.fromkeys([*work.choices, *[NONE_APPLIES] * work.is_spans])
    files[_LABELS] = json_bytes([{"text": name, round_trip_fields.CLASS: name} for name in names])
    settings = [
        f"Create a new {'Sequence Labeling' if work.is_spans else 'Text Classification'} project "
        f"for each person. Import {_LABELS} under Labels, and that person's file, as JSONL, under "
        "Dataset.",
        "When the work is done, export each project as JSONL.",
    ]
    if work.is_spans:
        settings.append(
            f'Where there is nothing to mark, mark any word as "{NONE_APPLIES}". doccano exports '
            "an unmarked item like an unseen one, so it would stay outstanding."
        )
    return HandOff(files, tuple(settings))


_WRITERS: Mapping[str, Callable[[Deck], HandOff]] = {
    "label-studio": _for_label_studio,
    "prodigy": _for_prodigy,
    "argilla": _for_argilla,
    "doccano": _for_doccano,
}
TOOLS = tuple(_WRITERS)
# The names that the text's field may have, in the tools that do not insist on "text".
# Label Studio's $variable ends at any other character.
_TEXT_KEYS = {"label-studio": r"[A-Za-z0-9_]+", "argilla": r"[\w-]+"}

WAYS_TO_MARK = (
    "Spans cannot be marked in a workbook or in Argilla. Use a project's own page, with "
    "`labelplan label`, or give --to label-studio, doccano or prodigy."
)
_READ_BACK = (
    "The exports can have any names, since each item carries its id, step and person in fields "
    "that start with labelplan_. To read them back, list them after the pilot, as in: "
    "labelplan plan PILOT EXPORT1 EXPORT2 --budget B."
)


def check_tool(tool: str, kind: Kind) -> None:
    if isinstance(kind, Spans) and tool not in ("label-studio", "doccano", "prodigy"):
        raise InputError(WAYS_TO_MARK)
    check_choice("to", tool, TOOLS)


def hand_off(
    tool: str, batch: pd.DataFrame, classes: Sequence[str], reading: Reading, kind: Kind = UNSTATED
) -> HandOff:
    """A file for each person in the batch, with the pilot's own names if it came from the tool."""
    check_tool(tool, kind)
    written = _WRITERS[tool](deck_for(tool, batch, classes, reading, kind))
    return HandOff(written.files, (*written.settings, _READ_BACK))


def deck_for(
    tool: str, batch: pd.DataFrame, classes: Sequence[str], reading: Reading, kind: Kind
) -> Deck:
    own = reading.columns if reading.format.startswith(tool) else {}
    question, names = own.get("label", "label"), list(texts_by_name(batch["text"].fillna("")))
    text_keys = _text_keys(tool, names, own.get("text", ""), question)
    shown = {name: reading.class_texts.get(name, name) for name in classes}
    return Deck(cards_by_person(batch, text_keys, kind), shown, text_keys, question, kind)


def _text_keys(tool: str, names: Sequence[str], pilots_key: str, question: str) -> dict[str, str]:
    """Each text's field. That is its own name, where the tool allows it."""
    if len(names) == 1:
        return {TEXT: pilots_key if re.fullmatch(_TEXT_KEYS.get(tool, TEXT), pilots_key) else TEXT}
    return {
        name: name
        if tool in _TEXT_KEYS and re.fullmatch(_TEXT_KEYS[tool], name) and name != question
        else f"{round_trip_fields.PREFIX}text_{number}"
        for number, name in enumerate(names, 1)
    }
