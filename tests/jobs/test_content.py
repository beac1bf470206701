"""Items with several texts, other columns and groups, from a file to a round and back."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from llm_mock import MockServer
from project_support import QUICK, edit_settings, read_batch, read_sheet, start

import labelplan
from labelplan._core.content import pack
from labelplan._features import near_copy_groups

WORDS = np.array([f"word{n}" for n in range(3000)])
SINGLE = {"strategies": "single", "metric": "accuracy", **QUICK, "trials": 5}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def claims(items=240, seed=0):
    """A claim is supported if its evidence repeats half of its words. No word tells alone."""
    rng, rows = np.random.default_rng(seed), []
    for item in range(items):
        claim, evidence = rng.choice(WORDS, (2, 8), replace=False)
        evidence[: 4 * (item % 2)] = claim[::2][: 4 * (item % 2)]
        label = "supported" if item % 2 else "unrelated"
        rows.append((f"i{item:03}", " ".join(claim), " ".join(evidence), f"0{item % 7}", label))
    return pd.DataFrame(rows, columns=["item", "claim", "evidence", "page", "label"])


def authors(items=400):
    """Each of 40 authors has words of their own, and a class that nothing else tells."""
    rng = np.random.default_rng(0)
    author = rng.integers(40, size=items)
    texts = [" ".join(rng.choice(WORDS[12 * own :][:12], 6)) for own in author]
    columns = {"item": [f"i{n:04}" for n in range(items)], "text": texts}
    return pd.DataFrame(
        columns | {"author": [f"u{n}" for n in author], "label": np.where(author % 2, "x", "y")}
    )


CLAIMS = claims()
POOL, LABELS = CLAIMS.drop(columns="label"), CLAIMS.set_index("item")["label"]
PILOT = CLAIMS[:80].assign(annotator="ana")
BUYING = {"pool": POOL, "budget": 1, "label_price": 0.1, "strategy": "single", "assign": "ana"}


def score(pilot, **options):
    return labelplan.replay(pilot, **SINGLE, **options).strategies["single"].curve[-1].score


def test_the_learner_sees_how_two_texts_relate():
    pilot = CLAIMS.assign(annotator="ana")
    joined = pilot.assign(text=pilot.pop("claim") + " " + pilot.pop("evidence"))
    assert score(CLAIMS.assign(annotator="ana")) > 0.95 and score(joined) < 0.75


def test_a_pipeline_that_takes_text_is_given_all_of_it():
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    pilot = PILOT.assign(evidence=PILOT["evidence"] + " " + PILOT["label"])
    options = SINGLE | {
        "features": "raw",
        "learner": make_pipeline(CountVectorizer(), MultinomialNB()),
    }
    assert labelplan.replay(pilot, **options).strategies["single"].curve[-1].score > 0.9


def test_an_encoder_takes_two_texts_as_a_pair(tiny):
    from labelplan._encoder.network import load_encoder
    from labelplan._encoder.recipe import Recipe

    encoder = load_encoder(Recipe(str(tiny)))
    (found,) = encoder.tokenize([pack({"claim": "this " * 99, "evidence": "because always"})])
    assert found == dict(
        encoder.tokenizer("this " * 99, "because always", truncation=True, max_length=64)
    )
    assert sum(found["token_type_ids"]) == 3
    assert encoder.embed([pack({"a": "this", "b": "that"}), "this"]).shape == (2, 16)


def test_items_are_near_copies_only_if_every_text_is():
    prompt, reply, other = (" ".join(own) for own in (WORDS[:90], WORDS[100:112], WORDS[200:212]))
    pairs = (prompt, reply), (prompt + " now", reply.upper()), (prompt, other), (reply, prompt)
    assert near_copy_groups([pack({"p": p, "r": r}) for p, r in pairs]).tolist() == [0, 0, 1, 2]


def test_a_batch_shows_each_text_and_comes_back_as_the_same_items():
    batch = labelplan.next(PILOT, out="b", **BUYING)
    table = pd.read_csv("b/batch.csv", dtype=str, keep_default_na=False)
    assert "page" not in table and list(batch.table) == list(table)
    assert len(table[["item", "claim", "evidence"]].merge(POOL)) == 10
    table.assign(label=LABELS[table["item"]].to_numpy()).to_csv("back.csv", index=False)
    merged = labelplan.merge([PILOT, "back.csv"], pool=POOL).table
    assert len(merged[list(CLAIMS)].merge(CLAIMS)) == 90


@pytest.mark.parametrize("tool", ["label-studio", "prodigy", "argilla"])
def test_a_tool_is_given_each_text_under_its_name(tool):
    batch = labelplan.next(PILOT, to=tool, out="b", **BUYING)
    (path,) = Path("b").glob("ana.json*")
    task = (
        json.loads(path.read_text().splitlines()[0])
        if tool == "prodigy"
        else json.loads(path.read_text())[0]
    )
    fields = task.get("data") or task.get("fields") or task
    keys = json.loads((task.get("metadata") or fields)["labelplan_texts"])
    first = batch.table.iloc[0]
    assert {name: fields[key] for name, key in keys.items()} == dict(first[["claim", "evidence"]])
    config = Path("b/labelling-config.xml")
    shown = (
        config.read_text() if config.exists() else task.get("text") or " ".join(batch.instructions)
    )
    assert "claim" in shown and "evidence" in shown


def test_a_project_shows_asks_and_writes_every_text():
    items = POOL.rename(columns={"claim": "user", "evidence": "source"})  # names that have roles
    with MockServer(lambda texts: "supported") as server:
        asking = {"model": "m", "base_url": server.url, "llm": {"m": 0.001}}
        start(
            items=items,
            classes="supported,unrelated",
            text="user,source",
            to="label-studio",
            **asking,
        )
        labelplan.autolabel("p")
    assert server.texts[0] in items[["user", "source"]].to_dict("records")
    path = Path("p/rounds/1/ana.xlsx")
    sheet, book = read_sheet(path), openpyxl.load_workbook(path)
    assert list(sheet) == ["item", "user", "text:source", "label"]
    assert str(book.worksheets[0].data_validations.dataValidation[0].sqref).startswith("D2")
    sheet.assign(label=LABELS[sheet["item"]].to_numpy(), item="").to_csv(
        path.with_suffix(".csv"), index=False
    )
    tasks = json.loads(Path("p/rounds/1/ben.json").read_text())
    for number, task in enumerate(tasks):
        value = {"choices": [LABELS[task["data"]["labelplan_item"]]]}
        result = [{"from_name": "label", "to_name": "text", "type": "choices", "value": value}]
        task |= {"id": number, "annotations": [{"completed_by": 1, "result": result}]}
    Path("p/rounds/1/export.json").write_text(json.dumps(tasks))
    status = labelplan.status("p")
    assert (status.outstanding, status.queries) == (0, ())
    labelplan.merge("p")
    train = pd.read_json("p/train.jsonl", lines=True, dtype=False)
    assert list(train)[:3] == ["item", "user", "text:source"]
    train = train.rename(columns={"user": "claim", "text:source": "evidence"})
    assert len(train[list(CLAIMS)].merge(CLAIMS)) == len(train) == status.labelled_items


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_the_other_columns_come_out_of_merge_unchanged(ending):
    pilot = PILOT.assign(source="web")
    labelplan.merge(pilot, out=f"train.{ending}")
    readers = {
        "csv": lambda path: pd.read_csv(path, dtype=str),
        "jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
        "parquet": pd.read_parquet,
    }
    table = readers[ending](f"train.{ending}")
    assert table[list(CLAIMS)].to_numpy().tolist() == CLAIMS[:80].to_numpy().tolist()
    assert set(table["item:source"]) == {"web"} and set(table["source"]) == {"single"}


def test_a_label_that_depends_on_its_author_is_not_learned_for_new_authors():
    pilot = authors().assign(annotator="ana")
    leaky, grouped = (
        labelplan.plan(pilot, budget=9, group=own, **SINGLE) for own in (None, "author")
    )
    assert leaky.pilot_score.value > 0.9 and "--group author" in " ".join(leaky.basis.warnings)
    assert grouped.pilot_score.value < 0.6 and grouped.learns is False
    unrelated = pilot.assign(author=np.random.default_rng(0).permutation(pilot["author"]))
    assert "--group" not in " ".join(labelplan.plan(unrelated, budget=9, **SINGLE).basis.warnings)


def test_stock_phrases_do_not_chain_the_groups_into_one():
    pilot = authors().assign(annotator="ana")
    assert (
        score(pilot.assign(text=pilot["text"].where(pilot.index % 3 > 0, "thanks")), group="author")
        < 0.65
    )


def test_the_intervals_of_agreement_count_groups():
    first = authors().assign(annotator="ana")
    errs = first["author"].str[1:].astype(int) < 10
    second = first.assign(label=first["label"].mask(errs, "z"))
    pilot = pd.concat([first, second.assign(annotator="ben"), second.assign(annotator="llm:m")])
    apart, grouped = (labelplan.agreement(pilot, group=own) for own in (None, "author"))
    assert grouped.alpha_high - grouped.alpha_low > 2 * (apart.alpha_high - apart.alpha_low)
    widths = [own.by_source[-1].high - own.by_source[-1].low for own in (apart, grouped)]
    assert widths[1] > 2 * widths[0]


def test_a_test_sets_groups_are_never_bought_or_trained_on():
    world = authors(1500)
    start(
        items=world.drop(columns="label"),
        classes="x,y",
        budget=90,
        test_precision=0.1,
        strategy="single",
        strategies="single",
    )
    edit_settings("version", 'group = "author"\nversion')
    for number in 1, 2:
        batch = read_batch(number)
        labels = world.set_index("item")["label"][batch["item"]].to_numpy()
        batch.assign(label=labels).to_csv(f"p/rounds/{number}/batch.csv", index=False)
        labelplan.next("p")
    labelplan.merge("p")
    train, test = (pd.read_json(f"p/{name}.jsonl", lines=True) for name in ("train", "test"))
    assert 6 <= test["author"].nunique() <= 10 and not set(train["author"]) & set(test["author"])
    assert (
        not batch.loc[~batch["item"].isin(test["item"]), "group:author"].isin(test["author"]).any()
    )
    unbought = world[~world["item"].isin(train["item"]) & ~world["author"].isin(test["author"])]
    status = labelplan.status("p")
    assert status.pool <= len(unbought) <= status.pool + status.outstanding
