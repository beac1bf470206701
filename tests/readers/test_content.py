"""An item's content: several texts, ids of several columns, other columns and groups."""

import json

import numpy as np
import pandas as pd
import pytest

from labelplan._core.content import pack, spread, unpack
from labelplan._core.errors import InputError
from labelplan._files.tables import csv_bytes
from labelplan._readers import ReadOptions, read, read_both, read_pool

SIZE, PEOPLE = 30, ["kim", "lee", "max"]
ASKED = [f"How do I mend the gate number {n} today?" for n in range(SIZE)]
TOLD = [f"Take hinge {n} off, and oil it well before noon." for n in range(SIZE)]
VOTES = np.array(["good", "poor"])[
    (np.arange(SIZE)[:, None] + (np.random.default_rng(0).random((SIZE, 3)) < 0.15)) % 2
]
FIRST = {"prompt": ASKED[0], "response": TOLD[0]}


def items(first="prompt", second="response", **more):
    return pd.DataFrame({"id": [f"g{n}" for n in range(SIZE)], first: ASKED, second: TOLD, **more})


def long(table, label="label", **more):
    rows = table.loc[table.index.repeat(3)].reset_index(drop=True)
    return rows.assign(annotator=PEOPLE * SIZE, **{label: VOTES.ravel()}, **more)


def wide(table):
    return table.join(pd.DataFrame(VOTES, columns=PEOPLE))


def remarks(person="", size=3 * SIZE):
    return [
        f"It seemed so to me {person} after I had read it {n} times over, slowly"
        for n in range(size)
    ]


def first_texts(pilot):
    return list(unpack(pilot.items["text"][0]).items())


def own(pilot):
    return [name for name in pilot.items.columns if ":" in name]


@pytest.fixture
def saved(tmp_path):
    def save(**tables):
        for name, table in tables.items():
            (tmp_path / f"{name}.csv").write_bytes(csv_bytes(table))
        return [tmp_path / f"{name}.csv" for name in tables]

    return save


@pytest.mark.parametrize(
    "names",
    [("prompt", "response"), ("claim", "evidence"), ("before", "after"), ("question", "answer"),
     ("user_message", "model_response"), ("source", "target"), ("title", "text"),
     ("task", "solution"), ("draft", "final"), ("summary", "reference")],
)  # fmt: skip
@pytest.mark.parametrize("shape", [long, wide, lambda table: long(table, "rating")])
@pytest.mark.parametrize("has_ids", [True, False])
def test_every_column_of_prose_is_a_text_in_file_order(names, shape, has_ids):
    pilot = read(shape(items(*names)).iloc[:, int(not has_ids) :])
    assert first_texts(pilot) == [(names[0], ASKED[0]), (names[1], TOLD[0])]
    assert (len(pilot.items), len(pilot.labels), own(pilot)) == (SIZE, 3 * SIZE, [])
    assert pilot.reading.columns["text"] == ", ".join(names)


@pytest.mark.parametrize("name", ["rationale", "comment", "my take"])
@pytest.mark.parametrize("names", [("prompt", "response"), ("before", "after")])
@pytest.mark.parametrize("has_ids", [True, False])
def test_what_annotators_wrote_is_no_text(name, names, has_ids):
    pilot = read(long(items(*names), **{name: remarks()}).iloc[:, int(not has_ids) :])
    assert ([name for name, _ in first_texts(pilot)], own(pilot)) == (list(names), [])
    assert len(pilot.items) == SIZE


@pytest.mark.parametrize("name", ["rationale", "my take"])
@pytest.mark.parametrize("has_ids", [True, False])
def test_nor_is_it_in_a_file_for_each_person(saved, name, has_ids):
    tables = {
        who: items(label=VOTES[:, at], **{name: remarks(who, SIZE)}).iloc[:, int(not has_ids) :]
        for at, who in enumerate(PEOPLE)
    }
    pilot = read(saved(**tables))
    assert (dict(first_texts(pilot)), own(pilot), len(pilot.items)) == (FIRST, [], SIZE)


def test_one_prompt_with_several_responses_is_several_items():
    table = items().assign(prompt=[ASKED[n // 10] for n in range(SIZE)]).drop(columns="id")
    pilot = read(long(table), ReadOptions(group="prompt"))
    assert (len(pilot.items), pilot.items["group:prompt"].nunique()) == (SIZE, 3)
    assert dict(first_texts(pilot)) == FIRST


def test_long_class_names_are_no_texts():
    worded = {"good": "The reply does what was asked", "poor": "The reply is of no use at all"}
    for table in wide(items()), wide(items())[:3], long(items(), "response ")[:60]:
        table = table.replace(worded).rename(columns={"response": "reply"})
        assert [name for name, _ in first_texts(read(table))] == ["prompt", "reply"]


def test_names_and_dates_are_no_texts():
    more = {"author": [f"Ann Mary Lee{'e' * n}" for n in range(SIZE)]}
    more["date"] = [f"Monday in March, day {n}" for n in range(SIZE)]
    assert own(read(long(items(**more)))) == ["item:author", "item:date"]


def test_columns_that_often_agree_are_no_pair():
    assert dict(first_texts(read(items(left=VOTES[:, 0], right=VOTES[:, 1], label="x")))) == FIRST


def test_naming_fewer_texts_keeps_the_rest_as_other_columns():
    pilot = read(long(items()), ReadOptions(text="response"))
    assert (pilot.items["text"][0], pilot.items["item:prompt"][0]) == (TOLD[0], ASKED[0])


@pytest.mark.parametrize("text", ["ask, in full,response", ["ask", "in full", "response"]])
def test_name_may_hold_a_comma(text):
    pilot = read(long(items("ask, in full", ask="x")), ReadOptions(text=text))
    assert [name for name, _ in first_texts(pilot)] == ["ask, in full", "response"]


@pytest.mark.parametrize("reader", [read, read_pool])
@pytest.mark.parametrize("option", ["item", "text", "group"])
def test_misspelt_column_is_refused_with_the_nearest(reader, option):
    with pytest.raises(InputError, match=f'Did you mean --{option} "response"'):
        reader(long(items()), ReadOptions(**{option: "respnse"}))


def test_id_of_several_columns_is_unambiguous_and_its_columns_are_kept():
    table = pd.DataFrame({"doc": ["a/b", "a", "a\\", "07"], "line": ["c", "b/c", "b/c", "1"]})
    pilot = read(table.assign(label="x"), ReadOptions(item=["doc", "line"]))
    assert (pilot.items["item"].nunique(), pilot.items["item"][3]) == (4, "07/1")
    assert list(pilot.items["item:doc"]) == list(table["doc"])


def test_files_agree_on_content_whatever_their_order_or_names(saved):
    files = saved(
        kim=items(label=VOTES[:, 0]),
        lee=items(label=VOTES[:, 1])[["response", "prompt", "label"]],
        max=items("asked", "told", label=VOTES[:, 2])[["told", "asked", "label"]],
        ned=items(label=VOTES[:, 2])[["response", "label"]],
    )
    pilot = read(files)
    assert (len(pilot.items), len(pilot.labels)) == (SIZE, 4 * SIZE)
    assert first_texts(pilot) == list(FIRST.items())


@pytest.mark.parametrize(
    "pool",
    [
        items()[["response", "id", "prompt"]],
        items("a", "b"),
        items("Prompt", "reply"),
        items(aside=remarks("", SIZE)),
    ],
)
def test_pool_takes_the_pilots_names_and_order(pool):
    pilot = read(long(items()))
    assert list(read_pool(pool, beside=pilot).items["text"]) == list(pilot.items["text"])


def test_pool_that_lacks_a_text_is_refused():
    with pytest.raises(InputError, match='lacks "response" of the pilot'):
        read_pool(items().drop(columns="response"), beside=read(long(items())))
    with pytest.raises(InputError, match='lacks "response" of the pilot'):
        read_both(long(items()), items().drop(columns="response"), ReadOptions())


def test_columns_may_be_in_the_items_or_in_the_labels(saved):
    table, bare = items(author=list("abc") * 10), long(items()[["id"]])
    options = ReadOptions(text=["prompt", "response"], group="author")
    assert own(read(saved(a=bare, b=table), options)) == ["item:author", "group:author"]
    assert own(read_both(bare, table, options)[1]) == ["item:author", "group:author"]
    assert own(read_both(long(table), items(), options)[0]) == ["item:author", "group:author"]


def test_other_columns_are_those_that_are_constant_within_an_item(saved):
    table = items(zip=["007", "=1", "1.0"] * 10)
    sparse = ["odd" if n == 4 else "" for n in range(3 * SIZE)]
    more = items(lang="en")[:2]
    pilot = read(saved(a=long(table, device=range(3 * SIZE), note=sparse, seconds=4), b=more))
    assert own(pilot) == ["item:zip", "item:lang"]
    assert list(pilot.items["item:zip"]) == list(table["zip"])
    assert list(pilot.items["item:lang"][:3]) == ["en", "en", ""]


def test_item_in_two_groups_is_refused():
    with pytest.raises(InputError, match='"g0" has both "0" and "1" as its "device"'):
        read(long(items(), device=range(3 * SIZE)), ReadOptions(group="device"))


def test_group_is_neither_a_feature_nor_the_annotator():
    table = pd.DataFrame({"size": range(SIZE), "user": [1, 2, 3] * 10, "site": [4, 5] * 15})
    pilot = read(table.assign(label=VOTES[:, 0]), ReadOptions(group="site"))
    assert (pilot.numbers.shape[1], pilot.items["group:site"][0]) == (1, "4")


@pytest.mark.parametrize("options", [ReadOptions(), ReadOptions(text="label,id", group="gold")])
@pytest.mark.parametrize("as_layout", [True, False])
def test_marked_headers_need_no_flag(saved, options, as_layout):
    content = [pack({"label": a, "id": b}) for a, b in zip(ASKED, TOLD, strict=True)]
    table = pd.DataFrame({"item": range(SIZE), "text": content, "item:annotator": "x"})
    table = spread(table.assign(**{"item:gold": "good", "group:gold": "good"}), marked=True)
    files = {"items": table, "labels": long(table[["item"]])} if as_layout else {"a": long(table)}
    pilot = read(saved(**files), options)
    assert (list(pilot.items["text"]), set(pilot.items["gold"])) == (content, {""})
    assert own(pilot) == ["item:annotator", "item:gold", "group:gold"]


def test_batch_comes_back_with_its_content(saved):
    texts = {"answer": "yes", "label": "=A1", "comment": "no"}
    row = {"item": "new", "annotator": "kim", "step": "new", "task": "", "text": pack(texts)}
    row |= {"earlier_labels": "", "price": 1, "label": "good", "source": "", "group:author": "z"}
    batch = spread(pd.DataFrame([row]))
    batch.insert(5, "notes", "")
    pilot = read(saved(batch=batch))
    assert (pilot.items["text"][0], own(pilot)) == (pack(texts), ["group:author"])


@pytest.mark.parametrize("tool", ["json", "flat", "prodigy"])
def test_tools_bring_back_the_texts_and_the_group(tmp_path, tool):
    data = {"a": "yes", "b": "no", "text": "both", "labelplan_item": "new", "labelplan_step": "new"}
    data["labelplan_texts"] = json.dumps({"the claim": "b", "proof": "a"})
    data["labelplan_group"] = json.dumps({"author": "007"})
    result = [{"from_name": "tone", "value": {"choices": ["good"]}}]
    record = {
        "json": {"id": 1, "data": data, "annotations": [{"completed_by": 1, "result": result}]},
        "flat": data
        | {"id": 1, "annotator": 1, "annotation_id": 1, "lead_time": 3, "tone": "good"},
        "prodigy": data | {"_input_hash": 1, "accept": ["good"], "answer": "accept"},
    }[tool]
    if tool == "flat":
        del record["text"]
    (tmp_path / "a.json").write_text(json.dumps([record]))
    pilot = read(tmp_path / "a.json")
    assert first_texts(pilot) == [("the claim", "no"), ("proof", "yes")]
    assert (pilot.items["group:author"][0], list(pilot.labels["label"])) == ("007", ["good"])


@pytest.mark.parametrize("by_value", [True, False])
def test_pairwise_choice_is_a_class_on_two_texts(by_value):
    pairs = pd.DataFrame({"left": [f"p{n % 6}" for n in range(SIZE)]})
    table = long(pairs.assign(right=[f"q{n // 6}" for n in range(SIZE)]))
    sides = np.where(table["label"] == "good", "left", "right")
    chosen = np.where(sides == "left", table["left"], table["right"].str.upper())
    pilot = read(
        table.rename(columns={"annotator": "worker"}).assign(label=chosen if by_value else sides)
    )
    assert (len(pilot.items), first_texts(pilot)) == (SIZE, [("left", "p0"), ("right", "q0")])
    assert list(pilot.labels["label"]) == list(sides)


def test_copy_of_one_side_is_no_choice():
    pilot = read(long(items("text_a", "text_b", original=ASKED)))
    assert list(pilot.items["item:original"]) == ASKED


def test_target_lies_in_one_text():
    table = long(items("title", "text", target_start=0, target_end=4))
    pilot = read(table)
    assert (pilot.items["text"][0], own(pilot)) == (TOLD[0], ["item:title"])
    with pytest.raises(InputError, match="a target lies in one text"):
        read(table, ReadOptions(text="title,text"))
