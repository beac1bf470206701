"""Renaming a class, excluding a person and redoing a class change labels, and never money."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from kind_support import sets_table
from project_support import (
    GOLD,
    WORLD,
    edit_settings,
    fill,
    fill_round,
    labels_of,
    read_batch,
    read_sheet,
    run,
    set_cell,
    start,
)

import labelplan

PLAIN = {"strategy": "single", "pick": "random"}
SPLIT = {text: "mixed" if own == "neutral" and len(text) % 2 else own for text, own in GOLD.items()}


@pytest.fixture(scope="module")
def returned(started, tmp_path_factory):
    folder = shutil.copytree(started, tmp_path_factory.mktemp("returned") / "p")
    fill_round(1, folder)
    return folder, labels_of(folder)


@pytest.fixture
def back(returned):
    """The labels of round 1, which has all come back for 9.00."""
    shutil.copytree(returned[0], "p")
    return returned[1]


def setting(line):
    edit_settings("version", f"{line}\nversion")


@pytest.mark.parametrize(
    ("rename", "names"),
    [
        ({"Neutral": "other"}, {"neutral": "other"}),
        ({"neutral": "POSITIVE"}, {"neutral": "positive"}),
        ({"neutral": "a", "a": "b"}, {"neutral": "b"}),
        ({"neutral": "positive", "positive": "neutral"}, None),
    ],
)
def test_a_class_is_read_as_another_until_the_setting_goes(rename, names, back):
    expected = {key: (names or rename).get(label, label) for key, label in back.items()}
    assert labels_of(rename=rename) == expected
    line = f"rename = {{{', '.join(f'{old} = {new!r}' for old, new in rename.items())}}}"
    setting(line)
    assert (labels_of(), labelplan.status("p").spent) == (expected, 9)
    edit_settings(line, "")
    assert labels_of() == back


def test_later_rounds_offer_the_new_name(back):
    edit_settings('"neutral"]', '"other"]')
    assert labelplan.status("p").spent == 9 and labelplan.status("p").queries
    setting('rename = {neutral = "other"}')
    labelplan.next("p", **PLAIN)
    offered = pd.read_excel("p/rounds/2/ana.xlsx", sheet_name=1).iloc[2:, 0].tolist()
    assert offered == ["positive", "négatif", "other"]


def test_an_excluded_person_is_paid_and_dealt_nothing(back):
    pool = labelplan.status("p").pool
    setting('exclude = ["Ben"]')
    found = labelplan.status("p")
    assert labels_of() == {key: label for key, label in back.items() if key[1] == "ana"}
    assert [one.spent for one in found.annotators] == [4.5, 4.5]
    assert (found.pool, found.reading.dropped) == (pool + 15, {"by an excluded annotator": 45})
    assert set(labelplan.next("p", **PLAIN).workload) == {"ana"}
    edit_settings('exclude = ["Ben"]', "")
    assert labels_of() == back


def test_status_names_someone_who_guesses_and_its_advice_silences_it():
    start(budget=80)
    fill("p/rounds/1/ana.xlsx", rows=-1)
    fill("p/rounds/1/ben.xlsx", accuracy=0)
    (warning,) = labelplan.status("p").basis.warnings
    assert '"ben" are no better than chance' in warning and 'exclude = ["ben"]' in warning
    setting('exclude = ["ben"]')
    assert not labelplan.status("p").basis.warnings


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("status p --exclude bne", 'Did you mean "ben"?'),
        ("merge p --rename neutrl=other", 'Did you mean "neutral"?'),
        ("merge p --rename neutral=positive --rename négatif=positive", "only one class"),
        ("next p --redo neutrl", 'Did you mean "neutral"?'),
        ("next p --exclude ana,ben", "leaves nobody"),
        ("merge p/rounds/1/ana.xlsx --rename neutrl=other", 'Did you mean "neutral"?'),
        ("merge p/rounds/1/ana.xlsx --exclude zed", "no such annotator"),
    ],
)
def test_a_slip_in_a_change_of_mind_is_refused(line, message, back):
    assert message in run(f"{line} --out out", 2).stderr


def test_files_take_the_same_flags(table):
    by_hand = table[table["annotator"] != "a2"].replace({"c2": "c1"})
    flags = {"rename": "c2=c1", "exclude": "a2"}
    assert labelplan.merge(table, **flags).rows == labelplan.merge(by_hand).rows
    how = {"budget": 2, "pool": 50, "assign": "a0,a2", "strategy": "single"}
    assert set(labelplan.next(table, **flags, **how).workload) == {"a0"}


def test_a_class_is_renamed_inside_sets():
    merged = labelplan.merge(sets_table(30), kind="multi-label", rename="login=access").table
    assert merged["label"].str.contains("access").any()
    assert not merged["label"].str.contains("login").any()


@pytest.mark.parametrize("classes", ['"neutral", "mixed"]', '"calm", "mixed"]'])
@pytest.mark.parametrize("as_setting", [False, True])
def test_a_class_that_is_split_is_dealt_again_once(classes, as_setting, back):
    old = {key for key, label in back.items() if label == "neutral"}
    truth = {text: own.replace("neutral", classes.split('"')[1]) for text, own in SPLIT.items()}
    edit_settings('"neutral"]', classes)
    if as_setting:
        setting('redo = ["neutral"]')
    batch = labelplan.next("p", redo=None if as_setting else "neutral")
    assert set(batch.table[["item", "annotator"]].itertuples(index=False)) == old
    shutil.copy("p/rounds/1/ana.xlsx", "p/rounds/2/ana old.xlsx")
    found = labelplan.status("p")
    assert (found.spent, found.outstanding, found.queries) == (9, len(old), ())

    Path("p/rounds/2/ana old.xlsx").unlink()
    fill_round(2, gold=truth)
    texts = dict(zip(WORLD["item"], WORLD["text"], strict=True))
    assert labels_of() == {key: truth[texts[key[0]]] for key in back}
    assert labelplan.status("p").spent == pytest.approx(9 + 0.1 * len(old))
    assert labelplan.next("p", **PLAIN).strategy == "single"


def test_a_redo_keeps_to_the_money_and_goes_on_where_it_stopped(back):
    assert len(labelplan.next("p", redo="neutral", round_budget=1).rows) == 10
    fill_round(2)
    labelplan.next("p", redo="neutral")
    both = pd.concat(map(read_batch, (2, 3)))
    assert len(both.drop_duplicates()) == len(both) == list(back.values()).count("neutral")
    fill_round(3)
    assert "finds no label" in run("next p --redo neutral", 2).stderr


def test_a_label_stands_until_the_one_that_redoes_it_can_be_used(back):
    labelplan.next("p", redo="neutral")
    set_cell("p/rounds/2/ana.xlsx", "C2", "postive")
    assert labels_of() == back


def test_a_pilots_labels_and_gold_are_redone_by_the_people_at_hand():
    start(pilot=WORLD[:30])
    labelplan.next("p", redo="neutral")
    items = set(WORLD[:30].query("label == 'neutral'")["item"])
    assert set(read_sheet("p/rounds/1/adjudicator.xlsx")["item"]) >= items & set(
        WORLD.query("gold == 'neutral'")["item"]
    )
    fill_round(1, gold=dict.fromkeys(GOLD, "positive"))
    assert "neutral" not in {*labels_of().values(), *labelplan.merge("p").table["label"]}
    assert {who for item, who in labels_of() if item in items} == {"ana", "ben"}
