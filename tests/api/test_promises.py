"""What was released keeps working. The files in stored/ may be added to, never changed."""

import inspect
import json
from pathlib import Path

import pandas as pd
import pytest
from kind_support import ratings_table, sets_table
from llm_mock import MockServer
from source_support import PRICES, World
from support import rare_table, require

import labelplan
from labelplan import extend
from labelplan._cli import app
from labelplan._core.errors import is_installed
from labelplan._encoder.recipe import recipe_of
from labelplan._features.registry import FEATURE_SETS
from labelplan._learners.finetuning import features_with

STORED = Path(__file__).parents[1] / "stored"
PILOT, POOL = STORED / "pilot-1", World(pilot=60, pool=200).pool
QUICK = {"trials": 2, "strategies": "single,adjudicate"}
MIXED = {
    "budget": 200,
    "pool": POOL,
    "trials": 2,
    "strategies": "single@crowd,single@llm:m,correct@llm:m+expert",
}
DEALING = "next", "next()", "start", "start()"  # which lost --simulate in 0.2.0
RELEASED = [
    pytest.param(part, names, id=f"{path.stem}-{part}")
    for path in sorted(STORED.glob("interface*.json"))
    for part, names in json.loads(path.read_text()).items()
]


def keywords(function):
    return list(inspect.signature(function).parameters)


def interface():
    commands = app.commands
    return {
        "names": labelplan.__all__,
        "extend": extend.__all__,
        **{f"{name}()": keywords(getattr(labelplan, name)) for name in [*commands, "Prices"]},
        **{
            name: [flag for parameter in command.params for flag in parameter.opts if "--" in flag]
            for name, command in commands.items()
        },
    }


def with_sources(command, **options):
    world = World(pilot=60, pool=200)
    return command(world.pilot, **PRICES, **options)


def autolabelled():
    require(is_installed("llm"), "the extra llm")
    with MockServer(lambda text: "c1") as server:
        asking = {"model": "m", "base_url": server.url, "input_price": 1, "output_price": 2}
        return labelplan.autolabel(POOL[:3], classes="c0,c1,c2", **asking)


# What made each file of stored/results-1, with as many parts filled in as can be.
RESULTS = {
    "plan": lambda: labelplan.plan(PILOT, budget=9, target=0.7, compare_features="chars", **QUICK),
    "replay": lambda: labelplan.replay(PILOT, budgets=[1], **QUICK),
    "agreement": lambda: labelplan.agreement(PILOT),
    "next": lambda: labelplan.next(PILOT, budget=0.5, strategy="single"),
    "merge": lambda: labelplan.merge(PILOT),
    "convert": lambda: labelplan.convert(PILOT),
    "plan-picks": lambda: labelplan.plan(rare_table(), budget=9, pool=900, metric="f1:c1", **QUICK),
    "plan-anchors": lambda: labelplan.plan(PILOT, budget=9, anchor={40: 0.8}, **QUICK),
    "plan-sources": lambda: with_sources(labelplan.plan, goal="labels", target=0.8, **MIXED),
    "next-sources": lambda: with_sources(labelplan.next, strategy="single@llm:m", **MIXED),
    "agreement-sources": lambda: with_sources(labelplan.agreement),
    "merge-sources": lambda: with_sources(labelplan.merge),
    "agreement-ordinal": lambda: labelplan.agreement(ratings_table(20), kind="ordinal"),
    "merge-ordinal": lambda: labelplan.merge(ratings_table(20), kind="ordinal"),
    "agreement-multi-label": lambda: labelplan.agreement(sets_table(20), kind="multi-label"),
    "autolabel": autolabelled,
}


def leaves(value, path=""):
    """Every key path, with its values. Lists share their path."""
    if isinstance(value, dict):
        return [leaf for key, own in value.items() for leaf in leaves(own, f"{path}.{key}")]
    if isinstance(value, list):
        return [(path, len(value))] + [leaf for own in value for leaf in leaves(own, path)]
    return [(path, value)]


@pytest.mark.parametrize(("part", "names"), RELEASED)
def test_names_keywords_and_flags_remain(part, names):
    kept = {name for name in names.split() if not (part in DEALING and "simulate" in name)}
    assert kept <= set(interface()[part])


def test_every_flag_is_a_keyword():
    found = interface()
    for command in app.commands:
        flags = {flag[2:].replace("-", "_") for flag in found[command]} - {"json", "details"}
        assert flags <= {name.removesuffix("_") for name in found[f"{command}()"]}  # as in as_


@pytest.mark.parametrize("name", RESULTS)
def test_a_stored_result_opens_whole_and_its_keys_remain(name):
    path = STORED / "results-1" / f"{name}.json"
    stored, loaded = leaves(json.loads(path.read_text())), labelplan.load(path)
    assert set(stored) <= set(leaves(loaded.to_dict()))
    assert "<h1>" in loaded._repr_html_()
    # Which flips exist depends on the forecast, which may improve.
    kept = {key for key, _ in stored if not key.startswith(".flips.")}
    assert kept <= {key for key, _ in leaves(RESULTS[name]().to_dict())}


def test_the_names_of_finetune_and_its_parameters_remain():
    assert features_with("finetune:some/model", "auto") == "frozen:some/model"
    assert "frozen" in FEATURE_SETS
    params = {"max_tokens": 64, "epochs": 2, "batch_size": 8, "encoder_rate": 2e-5}
    params |= {"head_rate": 0.1, "weight_decay": 0, "warmup": 0}
    assert params.items() <= vars(recipe_of("some/model", params)).items()


def test_a_result_from_before_kinds_is_of_classes():
    assert labelplan.load(STORED / "results-1" / "plan.json").setup.kind == "classes"


@pytest.mark.parametrize("name", ["batch.csv", "prodigy.jsonl"])
def test_a_stored_batch_comes_back_whole(name, tmp_path):
    labelplan.convert([PILOT, STORED / "batch-1" / name], out=tmp_path)
    paths = STORED / "batch-1" / "batch.csv", tmp_path / "labels.csv", tmp_path / "items.csv"
    dealt, labels, items = (pd.read_csv(path, dtype=str) for path in paths)
    columns = ["item", "annotator", "label", "task", "text", "target_start", "target_end"]
    assert len(dealt[columns].merge(labels.merge(items))) == len(dealt) == 8


def test_a_stored_pilot_opens_whole(tmp_path):
    labelplan.convert(STORED / "pilot-1", out=tmp_path)
    for name in "items.csv", "labels.csv":
        before, after = (pd.read_csv(f / name, dtype=str) for f in (STORED / "pilot-1", tmp_path))
        pd.testing.assert_frame_equal(after[before.columns], before)


def test_a_result_from_a_later_release_or_a_stranger_is_refused(tmp_path):
    for text, message in ('{"schema": 99}', "later labelplan"), ("[1]", "not a whole"):
        (tmp_path / "result.json").write_text(text)
        with pytest.raises(labelplan.InputError, match=message):
            labelplan.load(tmp_path / "result.json")
