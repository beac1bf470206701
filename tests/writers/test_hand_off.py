"""A batch goes out to each tool, comes back in the tool's export, and joins the pilot."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from labelplan._core.errors import InputError
from labelplan._core.pilot import Reading
from labelplan._files.tables import csv_bytes
from labelplan._files.writing import write_files
from labelplan._readers import ReadOptions, read
from labelplan._writers import TOOLS, hand_off, two_file_layout

SAMPLES = Path(__file__).resolve().parents[1] / "samples"
CLASSES = ["river", "<money>"]
PLAIN = Reading(sources=("pilot.csv",), format="long", columns={"text": "body", "label": "verdict"})
COLUMNS = [
    "item",
    "annotator",
    "step",
    "task",
    "text",
    "earlier_labels",
    "target_start",
    "target_end",
]
PILOT = pd.DataFrame(
    [
        ("007", "a1", "river", "bank", "The bank flooded.", 4, 8),
        ("7", "a1", "river", "bank", "A bank shut.", 2, 6),
        ("7", "a2", "<money>", "bank", "A bank shut.", 2, 6),
    ],
    columns=["item", "annotator", "label", "task", "text", "target_start", "target_end"],
)
BATCH = pd.DataFrame(
    [
        ("007", "a2", "recheck", "bank", "The bank flooded.", "river", 4, 8),
        ("7", "lead", "adjudicate", "bank", "A bank shut.", "river; <money>", 2, 6),
        ("=1e3 ", "a1", "new", "bank", "=Café bank,\n'open'", "", 6, 10),
        ("=1e3 ", "a2", "new", "bank", "=Café bank,\n'open'", "", 6, 10),
    ],
    columns=COLUMNS,
).assign(price=0.1, label="")
ANSWERS = {"a1": "river", "a2": "<money>", "lead": "<money>"}


def label_studio_json(content, label):
    result = [{"from_name": "label", "type": "choices", "value": {"choices": [label]}}]
    annotations = [{"completed_by": 1, "result": result}]
    tasks = enumerate(json.loads(content), 1)
    return json.dumps([task | {"id": id, "annotations": annotations} for id, task in tasks])


def label_studio_csv(content, label):
    table = pd.DataFrame([task["data"] for task in json.loads(content)])
    table = table.assign(id=table.index + 1, annotator=1, annotation_id=5, lead_time=2, label=label)
    return table.to_csv(index=False)


def prodigy(content, label):
    added = {"_view_id": "choice", "accept": [label], "answer": "accept", "_annotator_id": "r2-x"}
    lines = enumerate(map(json.loads, content.splitlines()))
    return "\n".join(json.dumps(line | added | {"_input_hash": -id}) for id, line in lines)


def doccano(content, label):
    lines = enumerate(map(json.loads, content.splitlines()), 1)
    added = {"label": [label], "Comments": []}
    return "\n".join(json.dumps({"id": id} | line | added) for id, line in lines)


def argilla_nested(content, label):
    added = {"responses": {"label": [{"value": label, "user_id": "u"}]}, "suggestions": {}}
    return json.dumps([record | added for record in json.loads(content)])


def argilla_flat(content, label):
    added = {"label.responses": [label], "label.responses.users": ["u"]}
    added["label.responses.status"] = ["submitted"]
    records = json.loads(content)
    return json.dumps(
        [{"id": one["id"]} | one["fields"] | one["metadata"] | added for one in records]
    )


EXPORTS = [
    ("label-studio", label_studio_json),
    ("label-studio", label_studio_csv),
    ("prodigy", prodigy),
    ("doccano", doccano),
    ("argilla", argilla_nested),
    ("argilla", argilla_flat),
]


def labelled(folder, files, export):
    exports = {
        f"export-{number}": export(content, ANSWERS[Path(name).stem]).encode()
        for number, (name, content) in enumerate(files.items())
        if Path(name).stem in ANSWERS
    }
    return write_files(folder, exports)


def assert_joined(pilot):
    assert pilot.items.to_numpy().tolist() == [
        ["007", "bank", "The bank flooded.", "", 4, 8],
        ["7", "bank", "A bank shut.", "<money>", 2, 6],
        ["=1e3 ", "bank", "=Café bank,\n'open'", "", 6, 10],
    ]
    assert sorted(map(tuple, pilot.labels.to_numpy()[3:, :3])) == [
        ("007", "a2", "<money>"),
        ("=1e3 ", "a1", "river"),
        ("=1e3 ", "a2", "<money>"),
    ]
    assert pilot.reading.dropped == {}


@pytest.mark.parametrize(("tool", "export"), EXPORTS)
def test_batch_comes_back_through_the_tool(tmp_path, tool, export):
    files = hand_off(tool, BATCH, CLASSES, PLAIN).files
    assert_joined(read([PILOT, *labelled(tmp_path, files, export)]))


@pytest.mark.parametrize(("tool", "export"), EXPORTS)
def test_numbers_come_back_through_the_tool(tmp_path, tool, export):
    batch = BATCH[2:3].assign(text="", target_start=-1, target_end=-1, f0=0.25, f1=np.nan)
    pilot = pd.DataFrame({"item": ["a"], "label": ["river"], "height": [1.5], "width": [2.0]})
    joined = read([pilot, *labelled(tmp_path, hand_off(tool, batch, CLASSES, PLAIN).files, export)])
    np.testing.assert_array_equal(joined.numbers, [[1.5, 2], [0.25, np.nan]])
    assert list(joined.items["text"]) == ["", ""]


def test_filled_batch_file_comes_back_whatever_the_pilots_flags(tmp_path):
    filled = BATCH.assign(label=BATCH["annotator"].map(ANSWERS))
    [path] = write_files(tmp_path, {"batch.csv": csv_bytes(filled)})
    pilot = read([path, PILOT.rename(columns={"label": "said"})], ReadOptions(label="said"))
    assert_joined(pilot)
    assert pilot.numbers is None


@pytest.mark.parametrize("tool", TOOLS)
def test_only_the_adjudicator_sees_earlier_labels(tool):
    files = {
        Path(name).stem: file for name, file in hand_off(tool, BATCH, CLASSES, PLAIN).files.items()
    }
    assert b"river" not in files["a1"] + files["a2"]
    assert b"Earlier labels: river; <money>" in files["lead"]
    assert b"Target: The [bank] flooded." in files["a2"]


@pytest.mark.parametrize("tool", TOOLS)
def test_file_names_are_safe_and_distinct(tool):
    people = ["Ann", "ann", "../ann", "CON", "a/b", "a:b", "李", "..", "x" * 400, "result"]
    batch = pd.concat([BATCH[:1].assign(annotator=person) for person in people])
    names = [name for name in hand_off(tool, batch, CLASSES, PLAIN).files if ".json" in name]
    names = [name for name in names if name != "doccano-labels.json"]
    assert [Path(name).stem for name in names] == [
        *("Ann", "ann-2", "ann-3", "CON-2", "a-b", "a-b-2", "李", "annotator", "x" * 50, "result-2")
    ]


def test_unassigned_rows_are_shared_out_so_that_nobody_labels_an_item_twice():
    files = hand_off("argilla", BATCH.assign(annotator=""), CLASSES, PLAIN).files
    assert {name: [one["id"] for one in json.loads(file)] for name, file in files.items()} == {
        "annotator-1.json": ["007", "=1e3 "],
        "adjudicator.json": ["7"],
        "annotator-2.json": ["=1e3 "],
    }


@pytest.mark.parametrize(
    ("source", "names"), [("label-studio", ("$body", "verdict")), ("long", ("$text", "label"))]
)
def test_config_reuses_the_names_of_a_label_studio_pilot(source, names):
    reading = Reading(sources=("pilot",), format=source, columns=PLAIN.columns)
    files = hand_off("label-studio", BATCH, CLASSES, reading).files
    config = ElementTree.fromstring(files["labelling-config.xml"])
    assert (
        config.find("Text[@name='text']").get("value"),
        config.find("Choices").get("name"),
    ) == names
    assert [choice.get("value") for choice in config.iter("Choice")] == CLASSES
    assert json.loads(files["a2.json"])[0]["data"][names[0][1:]] == "The bank flooded."


def test_returned_tasks_join_a_label_studio_pilot_by_its_task_ids(tmp_path):
    source, options = SAMPLES / "label_studio_json" / "export.json", ReadOptions(label="topic")
    before = read(source, options)
    batch = before.items.tail(1).assign(annotator="a1", step="new", earlier_labels="")
    files = hand_off("label-studio", batch, CLASSES, before.reading).files
    after = read([source, *labelled(tmp_path, files, label_studio_json)], options)
    assert after.items.equals(before.items)
    assert after.labels.iloc[-1, :4].tolist() == ["110", "a1", "river", "new"]


def test_labels_go_to_the_accounts_when_several_did_one_persons_items(tmp_path):
    tasks = json.loads(
        label_studio_json(hand_off("label-studio", BATCH, CLASSES, PLAIN).files["a2.json"], "river")
    )
    tasks[0]["annotations"][0]["completed_by"] = 2
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    pilot = read(tmp_path / "export.json")
    assert list(pilot.labels["annotator"]) == ["2", "1"]
    assert "credited to the accounts" in pilot.reading.warnings[0]


def test_binary_prodigy_pilot_is_asked_the_same_question():
    reading = read(SAMPLES / "prodigy_binary" / "pilot.jsonl").reading
    settings = hand_off("prodigy", BATCH, ["accept", "reject"], reading).settings
    assert settings[0].endswith("--label BILLING")


@pytest.mark.parametrize(("tool", "export"), EXPORTS)
def test_pick_and_step_come_back_through_the_tool(tmp_path, tool, export):
    batch = BATCH.assign(source="crowd", picked=["", "", "likely:river", "likely:river"])
    pilot = read([PILOT, *labelled(tmp_path, hand_off(tool, batch, CLASSES, PLAIN).files, export)])
    assert list(pilot.items["picked"]) == [False, False, True]
    assert sorted(pilot.labels["step"]) == ["", "", "", "new", "new", "recheck"]


@pytest.mark.parametrize("name", ["under $50", "$text", "bell\a", "two\nlines\x0b$1"])
def test_any_class_comes_back_from_label_studio(tmp_path, name):
    files = hand_off("label-studio", BATCH, [name], PLAIN).files
    choice = ElementTree.fromstring(files["labelling-config.xml"]).find("Choices/Choice")
    assert "$" not in choice.get("value")
    exported = label_studio_json(files["a1.json"], choice.get("alias", choice.get("value")))
    [path] = write_files(tmp_path, {"export.json": exported.encode()})
    assert list(read(path).labels["label"]) == [name]


def test_text_field_that_is_no_label_studio_variable_is_renamed():
    reading = Reading(sources=("pilot",), format="label-studio", columns={"text": "my-text"})
    config = hand_off("label-studio", BATCH, CLASSES, reading).files["labelling-config.xml"]
    assert re.findall(rb'"\$(.*?)"', config) == [b"labelplan_note", b"text"]


def test_annotators_see_the_texts_of_prodigys_options(tmp_path):
    options = [{"id": 0, "text": "River"}, {"id": 1, "text": "Money"}]
    line = {"_input_hash": 1, "text": "hi", "options": options, "accept": [1], "answer": "accept"}
    (tmp_path / "pilot.jsonl").write_text(json.dumps(line))
    reading = read(tmp_path / "pilot.jsonl").reading
    handed = {tool: hand_off(tool, BATCH, ["0", "1"], reading) for tool in TOOLS}
    sent = json.loads(handed["prodigy"].files["a1.jsonl"])["options"]
    assert sent == [{"id": "0", "text": "River"}, {"id": "1", "text": "Money"}]
    assert handed["prodigy"].settings[0].endswith("mark DATASET FILE --view-id choice")
    assert b'value="River" alias="0"' in handed["label-studio"].files["labelling-config.xml"]
    assert "{'0': 'River', '1': 'Money'}" in handed["argilla"].settings[0]


def test_unknown_tool_lists_the_known_ones():
    with pytest.raises(InputError, match="label-studio, prodigy, argilla"):
        hand_off("brat", BATCH, CLASSES, PLAIN)


def test_unfilled_rows_are_outstanding_until_any_source_answers_them(tmp_path):
    [batch] = write_files(tmp_path, {"batch.csv": csv_bytes(BATCH)})
    asked = BATCH[["item", "annotator", "step"]].to_numpy().tolist()
    assert read([PILOT, batch]).outstanding.to_numpy().tolist() == asked
    files = hand_off("label-studio", BATCH[1:3], CLASSES, PLAIN).files
    pilot = read([PILOT, batch, *labelled(tmp_path, files, label_studio_json)])
    assert pilot.outstanding.to_numpy().tolist() == [asked[0], asked[3]]
    assert read(PILOT).outstanding.empty


def test_task_that_comes_back_unanswered_is_outstanding(tmp_path):
    sent = hand_off("label-studio", BATCH, CLASSES, PLAIN).files["a2.json"]
    tasks = json.loads(label_studio_json(sent, "river"))
    tasks[1]["annotations"] = []
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    outstanding = read([PILOT, tmp_path / "export.json"]).outstanding
    assert outstanding.to_numpy().tolist() == [["=1e3 ", "a2", "new"]]


def test_what_batches_add_survives_the_two_file_layout(tmp_path):
    batch = BATCH.assign(label=["river", "", "river", ""], picked=["", "", *["uncertain"] * 2])
    model = PILOT[:1].assign(annotator="llm:gpt-4o", confidence=0.25)
    before = read([PILOT, batch.assign(source="crowd"), model])
    write_files(tmp_path, two_file_layout(before))
    after = read(tmp_path)
    for table in ("items", "labels", "outstanding"):
        pd.testing.assert_frame_equal(getattr(after, table), getattr(before, table))
    assert list(after.items["picked"]) == [False, False, True]
    assert after.labels["confidence"].dropna().tolist() == [0.25]
    assert len(after.outstanding) == 2
