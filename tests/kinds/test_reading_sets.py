"""Every way to write a multi-label answer reads alike, and "none applies" is not "no answer"."""

import json

import pandas as pd
import pytest
from kind_support import TOPICS, sets_table

import labelplan
from labelplan._readers import ReadOptions, read

# kim gives both classes, none, and nothing. lee gives one class each time.
EXPECTED = {
    ("1", "kim"): '["a","b c"]',
    ("2", "kim"): "[]",
    ("1", "lee"): '["a"]',
    ("2", "lee"): '["b c"]',
    ("3", "lee"): '["a"]',
}
GIVEN = [(int(item), who, json.loads(answer)) for (item, who), answer in EXPECTED.items()]
LONG = "item,annotator,label\n1,kim,{}\n2,kim,{}\n3,kim,\n1,lee,a\n2,lee,b c\n3,lee,a\n"


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def label_studio(item, who, classes):
    result = [{"from_name": "q", "value": {"choices": classes}}] * bool(classes)
    annotation = {"completed_by": who, "result": result, "was_cancelled": classes is None}
    return {"id": item, "data": {"text": f"t{item}"}, "annotations": [annotation]}


def prodigy(item, who, classes):
    answer = {"accept": classes or [], "answer": "ignore" if classes is None else "accept"}
    return {"_input_hash": item, "text": f"t{item}", "_annotator_id": who} | answer


def argilla(item, who, classes):
    answer = {"q.responses": [classes], "q.responses.users": [who]}
    return {"id": item, "text": f"t{item}", "q.responses.status": ["submitted"]} | answer


def plain(item, who, classes):
    return {"item": item, "annotator": who, "labels": classes}


FILES = {
    "semicolons.csv": LONG.format("b c; A", "none"),
    "commas.csv": LONG.format('"a, b c"', "None of the above"),
    "bars.csv": LONG.format("a|b c|", "[]"),
    "json.csv": LONG.format('"[""b c"", ""a""]"', "[]"),
    "python.csv": LONG.format("\"['a', 'b c']\"", "[]"),
    "a-row-a-class.csv": LONG.format("a\n1,kim,b c", "none"),
    "wide.csv": "id,kim,lee\n1,a;b c,a\n2,none,b c\n3,,a\n",
    "one-hot.csv": "id,rater,a,b c\n1,kim,1,1\n2,kim,0,0\n3,kim,,\n1,lee,1,0\n2,lee,0,1\n3,lee,1,0",
    "ticks.csv": "id,rater,q_a,q_b c,q_none\n1,kim,x,x,\n2,kim,,,x\n3,kim,,,\n1,lee,x,,\n"
    "2,lee,,x,\n3,lee,x,,\n",
    **{
        f"{write.__name__}.jsonl": lines(write(*own) for own in [*GIVEN, (3, "kim", None)])
        for write in (label_studio, prodigy, argilla, plain)
    },
}


def answers_in(source, **options):
    labels = read(source, ReadOptions(kind="multi-label", **options)).labels
    return {(item, who): answer for item, who, answer in labels.to_numpy()[:, :3]}


@pytest.mark.parametrize("name", FILES)
def test_each_way_of_writing(name, tmp_path):
    (tmp_path / name).write_text(FILES[name])
    told = {"annotators": ("kim", "lee")} if name == "wide.csv" else {}
    assert answers_in(tmp_path / name, **told) == EXPECTED


def test_a_person_who_never_gives_two_classes_is_not_overlooked(tmp_path):
    (tmp_path / "wide.csv").write_text(FILES["wide.csv"])
    with pytest.raises(labelplan.InputError) as refusal:
        answers_in(tmp_path / "wide.csv")
    assert refusal.value.suggestions[0] == {"annotators": ["kim", "lee"]}


def test_lists_in_a_frame_and_the_two_file_layout(tmp_path):
    frame = pd.DataFrame([*GIVEN, (3, "kim", None)], columns=["item", "annotator", "label"])
    labelplan.convert(frame, kind="multi-label", out=tmp_path)
    assert answers_in(frame) == answers_in(tmp_path) == EXPECTED
    with pytest.raises(labelplan.InputError) as refusal:
        labelplan.agreement(tmp_path)
    assert refusal.value.suggestions == [{"kind": "multi-label"}]


def test_a_comma_inside_a_class_stays_where_something_else_parts_them():
    frame = pd.DataFrame({"item": [1, 2, 3], "label": ["Arts, film; C#", "Arts, film", "C#, Go;"]})
    found = list(answers_in(frame).values())
    assert found == ['["Arts, film","C#"]', '["Arts, film"]', '["C#","Go"]']


def one_hot(table):
    ticks = {name: table["label"].str.contains(name).astype(int) for name in TOPICS}
    return table.drop(columns="label").assign(**ticks)


def test_a_column_for_each_class_and_annotator():
    table = sets_table(30)
    wide = one_hot(table).pivot(index=["item", "text"], columns="annotator")
    wide.columns = [f"{name}_{who[1]}" for name, who in wide.columns]
    found = answers_in(wide.reset_index())
    assert {(i, f"a{who[-1]}"): own for (i, who), own in found.items()} == answers_in(table)


@pytest.mark.parametrize(("annotators", "dropped"), [(3, []), (1, ["annotator"])])
def test_one_hot_columns_are_not_planned_as_classes(annotators, dropped):
    table = one_hot(sets_table(annotators=annotators)).drop(columns=dropped)
    with pytest.raises(labelplan.InputError) as refusal:
        labelplan.convert(table)
    assert refusal.value.suggestions[0] == {"kind": "multi-label"}


def test_a_stray_cell_does_not_lose_its_class():
    table = one_hot(sets_table(30)).astype(str)
    table.loc[4, "login"] = "maybe"
    with pytest.raises(labelplan.InputError, match='"maybe" under "login"'):
        answers_in(table)


def test_counts_of_several_people_are_not_ticks():
    frame = pd.DataFrame({"item": [1, 2], "a": [1, 3], "b": [0, 1]})
    with pytest.raises(labelplan.InputError, match='"3" under "a"'):
        answers_in(frame, counts=("a", "b"))


@pytest.mark.parametrize("text", ["", "photos/cat {}.JPG"])
def test_images_are_told_to_bring_embeddings(text):
    frame = pd.DataFrame({"item": range(30), "label": ["cat", "dog"] * 15})
    with pytest.raises(labelplan.InputError, match="Embed each with a pretrained encoder"):
        labelplan.plan(frame.assign(text=[text.format(n) for n in range(30)]), budget=5)
