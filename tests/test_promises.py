"""What was released keeps working. The files in stored/ may be added to, never changed."""

import inspect
import json
from pathlib import Path

import pandas as pd
import pytest
from kind_support import ratings_table
from support import rare_table

import labelplan
from labelplan import extend
from labelplan._cli import app
from labelplan._encoder.recipe import recipe_of
from labelplan._features.registry import FEATURE_SETS
from labelplan._learners.finetuning import features_with

STORED = Path(__file__).parent / "stored"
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
        **{f"{name}()": keywords(getattr(labelplan, name)) for name in [*commands, "Prices"]},
        **{
            name: [flag for parameter in command.params for flag in parameter.opts if "--" in flag]
            for name, command in commands.items()
        },
    }


def results(pilot):
    """A result of each kind, with as many parts filled in as can be."""
    quick = {"trials": 2, "strategies": "single,adjudicate"}
    return {
        "plan": labelplan.plan(pilot, budget=9, target=0.7, compare_features="chars", **quick),
        "replay": labelplan.replay(pilot, budgets=[1], **quick),
        "agreement": labelplan.agreement(pilot),
        "next": labelplan.next(pilot, budget=0.5, strategy="single"),
        "merge": labelplan.merge(pilot),
        "convert": labelplan.convert(pilot),
    }


def leaves(value, path=""):
    """Every key path, with its values. Lists share their path."""
    if isinstance(value, dict):
        return [leaf for key, own in value.items() for leaf in leaves(own, f"{path}.{key}")]
    if isinstance(value, list):
        return [(path, len(value))] + [leaf for own in value for leaf in leaves(own, path)]
    return [(path, value)]


@pytest.fixture(scope="module")
def fresh():
    return results(STORED / "pilot-1")


@pytest.mark.parametrize(("part", "names"), RELEASED)
def test_names_keywords_and_flags_remain(part, names):
    assert set(names.split()) <= set(interface()[part])


def test_every_flag_is_a_keyword():
    found = interface()
    for command in app.commands:
        flags = {flag[2:].replace("-", "_") for flag in found[command]} - {"json"}
        assert flags <= set(found[f"{command}()"])


@pytest.mark.parametrize("command", ["plan", "replay", "agreement", "next", "merge", "convert"])
def test_a_stored_result_opens_whole_and_its_keys_remain(command, fresh):
    path = STORED / "results-1" / f"{command}.json"
    stored, loaded = leaves(json.loads(path.read_text())), labelplan.load(path)
    assert set(stored) <= set(leaves(loaded.to_dict()))
    assert "<h1>" in loaded._repr_html_()
    # Which flips exist depends on the forecast, which may improve.
    kept = {key for key, _ in stored if not key.startswith(".flips.")}
    assert kept <= {key for key, _ in leaves(fresh[command].to_dict())}


def test_the_keys_of_picks_and_a_rare_class_remain():
    plan = labelplan.plan(rare_table(), budget=9, pool=900, metric="f1:c1", trials=2).to_dict()
    assert {"pick", "recommended_pick"} <= plan.keys()
    assert "metric_wording" in plan["setup"]
    assert plan["picks"].keys() == {"random", "uncertain", "likely:c1"}
    of_pick = "strategy items rounds score low high gain chance_better saves positives"
    assert set(of_pick.split()) <= plan["picks"]["uncertain"].keys()
    of_class = "label share pilot_positives expected_positives test_positives test_items"
    assert {*of_class.split(), "test_precision"} <= plan["rare_class"].keys()


def test_the_names_of_finetune_and_its_parameters_remain():
    assert features_with("finetune:some/model", "auto") == "frozen:some/model"
    assert "frozen" in FEATURE_SETS
    params = {"max_tokens": 64, "epochs": 2, "batch_size": 8, "encoder_rate": 2e-5}
    params |= {"head_rate": 0.1, "weight_decay": 0, "warmup": 0}
    assert params.items() <= vars(recipe_of("some/model", params)).items()


def test_the_names_of_anchors_and_a_stand_in_remain():
    found = interface()
    assert all("--anchor" in found[command] for command in ("plan", "next", "demo", "start"))
    plan = labelplan.plan(STORED / "pilot-1", budget=9, anchor={40: 0.8}, trials=2).to_dict()
    assert plan["setup"]["anchored"]
    assert {"learner", "features", "scores", "finetunes", "noise_harm"} <= plan["stand_in"].keys()
    assert {"items", "noisy_labels", "measured", "stand_in"} <= plan["stand_in"]["scores"][0].keys()


def test_the_names_flags_and_keys_of_kinds_remain():
    assert {"Kind", "Classes", "Ordinal", "MultiLabel", "Average"} <= set(extend.__all__)
    for command in "plan", "replay", "agreement", "next", "merge", "convert", "start":
        assert {"--kind", "--order", "--tolerance"} <= set(interface()[command])
    ratings = ratings_table(20)
    found = labelplan.agreement(ratings, kind="ordinal").to_dict()
    keys = "kind nominal_alpha ordinal_alpha weighted_kappa tolerance within_tolerance"
    assert None not in [found[key] for key in keys.split()]
    assert None not in (found["by_annotator"][0]["lean"], found["by_pair"][0]["weighted_kappa"])
    assert "mean" in labelplan.merge(ratings, kind="ordinal").columns
    assert labelplan.load(STORED / "results-1" / "plan.json").setup.kind == "classes"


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
