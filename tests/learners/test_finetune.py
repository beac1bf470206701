"""`--learner finetune`, with a tiny encoder that is made here."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support import synthetic_table

import labelplan
from labelplan._core.arrays import NO_LABEL
from labelplan._encoder.recipe import Recipe, model_folder
from labelplan._features import feature_reader
from labelplan._kinds import MultiLabel
from labelplan._learners import TrainingSchedule, for_kind, make_learner
from labelplan._metrics import make_metric

pytestmark = pytest.mark.usefixtures("advice_only")

RECIPE = {"epochs": 4, "batch_size": 32, "encoder_rate": 0.01, "head_rate": 0.03}
QUICK = {"trials": 3, "strategies": "single", "jobs": 1}
PILOT = synthetic_table(items=120)
SOURCE = Path(labelplan.__file__).parent


@pytest.fixture
def model(tiny):
    return {"learner": f"finetune:{tiny}", "learner_params": RECIPE}


@pytest.fixture
def fits(tiny, monkeypatch, tmp_path_factory):
    """The texts of each real fine-tune, with none left in the cache by another test."""
    from labelplan._encoder import network

    monkeypatch.setenv("LABELPLAN_CACHE", str(tmp_path_factory.mktemp("cache")))
    made, real = [], network.finetune
    monkeypatch.setattr(
        network, "finetune", lambda texts, *rest: made.append(texts) or real(texts, *rest)
    )
    return made


def predict(learner, texts, labels, tested, stops=None):
    rows = np.arange(len(labels))
    schedule = TrainingSchedule(rows, np.array(labels), np.array(stops or [len(rows)]))
    inputs, test = np.array([*texts, *tested], object), len(texts) + np.arange(len(tested))
    return learner.predict(inputs, [schedule], test, classes="abc", margins=True)


def test_a_plan_rests_on_a_few_fine_tunes_and_the_next_trains_nothing(model, fits, tmp_path):
    steps = []
    plan = labelplan.plan(
        PILOT, budget=30, out=tmp_path, progress=lambda *now: steps.append(now), **model, **QUICK
    )
    assert sorted(map(len, fits)) == [40] * 3 + [80] * 6
    assert plan.stand_in.finetunes == len(fits)
    total = steps[-1][1]
    assert [done for done, of in steps if of == total][-total:] == list(range(1, total + 1))

    _, whole, noisy = plan.stand_in.scores
    assert whole.measured.low > plan.signal.floor and noisy.noisy_labels
    assert whole.measured.low < plan.pilot_score.value
    assert plan.setup.learner == model["learner"]
    assert "from a fine-tuned tiny0" in " ".join(str(plan).split())
    assert plan.basis.measured[0].startswith("The learner svm on frozen:")
    assert "0 of 120 texts were cut short" in " ".join(plan.basis.measured)
    assert "not back-tested with this learner," in " ".join(plan.basis.warnings)
    assert labelplan.load(tmp_path / "result.json").stand_in == plan.stand_in

    other = labelplan.plan(PILOT, budget=90, label_price=0.5, pool=900, **model, **QUICK)
    assert len(fits) == 9
    assert other.stand_in.scores == plan.stand_in.scores
    best = other.strategies[other.recommended]
    assert other.picks["random"].score == pytest.approx(best.score, abs=1e-12)


def test_the_forecast_follows_the_fine_tunes_and_not_the_stand_in(model):
    idle = model | {"learner_params": {"epochs": 1, "encoder_rate": 0, "head_rate": 1e-9}}
    trained, untrained = (labelplan.plan(PILOT, budget=1, **own, **QUICK) for own in (model, idle))
    assert untrained.pilot_score.value < 0.5 < trained.pilot_score.value
    assert untrained.stand_in.scores[1].stand_in == trained.stand_in.scores[1].stand_in


def test_it_plans_with_sources_and_a_rare_classs_metric(model):
    sources = {"source": {"a0": 0.1, "a1": 0.05}, "metric": "average-precision:c1", "jobs": 1}
    plan = labelplan.plan(PILOT, budget=30, trials=2, **sources, **model)
    assert plan.sources and plan.stand_in.scores[1].measured.low > plan.signal.floor


def test_ratings_take_no_more_fine_tunes_than_classes_and_each_task_has_its_own(model, fits):
    ratings = labelplan.plan(PILOT, budget=9, order="c0,c1,c2", seed=1, **model, **QUICK)
    assert (ratings.setup.metric, ratings.stand_in.finetunes, len(fits)) == ("weighted-kappa", 9, 9)
    tasks = PILOT.assign(task=PILOT["item"].str[-1] < "5")
    plan = labelplan.plan(tasks, budget=9, **model, **QUICK)
    assert (plan.stand_in.finetunes, len(fits)) == (18, 27)
    assert plan.stand_in.scores[1].items == pytest.approx(80, abs=1)


def test_a_set_holds_each_class_that_is_likelier_than_not(model, monkeypatch):
    answers, kind = ('["a"]', '["b"]', '["a","b"]', "[]"), MultiLabel()
    learner = for_kind(make_learner(model["learner"], {}, 0), kind, [answers])
    chances = np.log([[0.2, 0.2, 0.29, 0.31], [0.25, 0.05, 0.3, 0.4]])
    monkeypatch.setattr(type(learner), "_margins", lambda *_: chances)
    once = TrainingSchedule(np.arange(4), np.arange(4), np.array([4]))
    found = learner.predict(np.array([*"wxyz"], object), [once], np.arange(2), classes=answers)
    assert [answers[own] for own in found.classes[0, 0]] == ["[]", '["a"]']


def test_next_picks_with_the_frozen_encoder_and_trains_nothing(model, fits):
    pool = synthetic_table(items=60, annotators=1, seed=1)[["item", "text"]]
    pool["item"] = "new " + pool["item"]
    buying = {"budget": 2, "strategy": "single", "pick": "uncertain", "jobs": 1}
    batch = labelplan.next(PILOT, pool=pool, **buying, **model)
    assert batch.new_items and not fits
    assert "frozen:" in str(batch.basis)


def test_merge_guesses_the_pool_with_one_fine_tune(model, fits):
    pool = synthetic_table(items=90, annotators=1, seed=2)
    pool["item"] = "new " + pool["item"]
    model["learner_params"] = RECIPE | {"epochs": 15}
    merged = labelplan.merge(PILOT, goal="labels", pool=pool[["item", "text"]], **model).table
    guessed = merged.set_index("item")["label"][pool["item"]].to_numpy()
    assert [len(texts) for texts in fits] == [120]
    assert np.mean(guessed == pool["gold"]) > 0.6


def test_a_replay_fine_tunes_for_real_or_refuses(model, fits):
    with pytest.raises(labelplan.InputError, match="fine-tunes, and the limit is 60"):
        labelplan.replay(PILOT, **model)
    assert not fits
    labelplan.replay(PILOT, trials=1, strategies="single", budgets=[3], label_price=0.1, **model)
    assert sorted(map(len, fits)) == [30, 108]


def test_a_project_plans_and_measures_its_rounds_with_it(model, fits, tmp_path):
    pool = synthetic_table(items=60, annotators=1, seed=1)[["item", "text"]]
    pool["item"] = "new " + pool["item"]
    team = {"budget": 3, "assign": "a0,a1", "trials": 2, "strategies": "single"}
    labelplan.start(tmp_path / "project", items=pool, pilot=PILOT, **team, **model)
    assert labelplan.next(tmp_path / "project", jobs=1).new_items
    assert 0 < len(fits) <= 12


def test_a_fit_is_seeded_and_leaves_the_pretrained_encoder_alone(tiny):
    from labelplan._encoder.network import finetune, load_encoder

    recipe, texts = Recipe(str(tiny), encoder_rate=0.01), ["w0x1", "w1x1", ""]
    before = load_encoder(recipe).embed(texts)
    first, again, other = (
        finetune(texts, np.array([0, 1, 0]), np.ones(3), 2, recipe, seed) for seed in (0, 0, 1)
    )
    np.testing.assert_array_equal(first.log_chances(texts), again.log_chances(texts))
    assert not np.allclose(first.log_chances(texts), other.log_chances(texts))
    assert not np.allclose(first.encoder.embed(texts), before)
    np.testing.assert_array_equal(load_encoder(recipe).embed(texts), before)


def test_padding_does_not_change_a_vector(tiny):
    from labelplan._encoder.network import load_encoder

    encoder = load_encoder(Recipe(str(tiny)))
    padded = encoder.embed(["w0x1", "w1x2 " * 500])[0]
    np.testing.assert_allclose(padded, encoder.embed(["w0x1"])[0], atol=1e-5)


def test_a_class_that_was_not_met_is_never_predicted(model):
    learner = make_learner(model["learner"], RECIPE, 0)
    found = predict(learner, ["w0x1", "w1x1"], [2, 0], ["w2x1"], stops=[0, 1, 2])
    assert found.classes[0, :2, 0].tolist() == [NO_LABEL, 2]
    assert np.isfinite(found.margins[0, 2, 0]).tolist() == [True, False, True]


def test_a_balanced_metric_weighs_the_classes_alike(model):
    def chance_of_rare(metric):
        learner = make_learner(model["learner"], RECIPE | {"epochs": 30}, 0, make_metric(metric))
        return np.exp(predict(learner, ["w0x1"] * 10, [0] * 9 + [1], ["w0x1"]).margins[0, 0, 0, 1])

    assert chance_of_rare("accuracy") == pytest.approx(0.1, abs=0.06)
    assert chance_of_rare("macro-f1") == pytest.approx(0.5, abs=0.1)


def test_a_fine_tune_is_the_same_from_the_cache(tiny, fits):
    learner = make_learner(f"finetune:{tiny}", {}, 0)
    first, again = (predict(learner, ["w0x7", "w1x7"], [0, 1], ["w2x7"]).margins for _ in "ab")
    np.testing.assert_array_equal(again, first, strict=True)
    assert len(fits) == 1


def test_a_folder_that_changes_is_trained_again(tiny, fits, tmp_path):
    learner = make_learner(f"finetune:{shutil.copytree(tiny, tmp_path / 'm')}", {}, 0)
    for touched in False, False, True:
        if touched:
            (tmp_path / "m" / "model.safetensors").touch()
        predict(learner, ["w0x1", "w1x1"], [0, 1], ["w2x1"])
    assert len(fits) == 2


@pytest.mark.parametrize(
    ("cuda", "mps", "device"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_a_gpu_is_chosen_where_there_is_one(tiny, monkeypatch, cuda, mps, device):
    from labelplan._encoder.network import best_device

    monkeypatch.setattr("torch.cuda.is_available", lambda: cuda)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: mps)
    assert best_device() == device


def without(weights, tiny, folder):
    from safetensors.numpy import load_file, save_file

    kept = {k: v for k, v in load_file(tiny / "model.safetensors").items() if weights not in k}
    save_file(kept, shutil.copytree(tiny, folder) / "model.safetensors")
    return Recipe(str(folder))


def test_only_the_unused_pooler_may_be_missing_from_the_weights(tiny, tmp_path):
    from labelplan._encoder.network import load_encoder

    whole, no_pooler = Recipe(str(tiny)), without("pooler", tiny, tmp_path / "a")
    np.testing.assert_array_equal(
        *(load_encoder(own).embed(["w0x1"]) for own in (whole, no_pooler))
    )
    with pytest.raises(
        labelplan.InputError, match=r"lacks 2 of its weights, such as .*query\.bias"
    ):
        load_encoder(without("query", tiny, tmp_path / "b"))


@pytest.mark.parametrize("step", ["BertModel.forward", "AutoModel.from_pretrained"])
@pytest.mark.parametrize(
    "words",
    [
        None,
        "MPS backend out of memory (MPS allocated: 9 GB)",
        "DefaultCPUAllocator: not enough memory",
    ],
)
def test_running_out_of_memory_says_what_to_lower(tiny, tmp_path, monkeypatch, step, words):
    import torch

    def exhaust(*_, **__):
        raise RuntimeError(words) if words else torch.empty(2**60, dtype=torch.uint8)

    monkeypatch.setattr(f"transformers.{step}", exhaust)
    learner = make_learner(f"finetune:{shutil.copytree(tiny, tmp_path / 'm')}", {}, 0)
    with pytest.raises(labelplan.InputError, match=r"^The encoder ran out of memory.*batch_size"):
        predict(learner, ["w0x1", "w1x1"], [0, 1], ["w2x1"])


def test_another_error_is_not_taken_for_a_lack_of_memory(tiny, monkeypatch):
    import torch

    from labelplan._encoder.network import load_encoder

    monkeypatch.setattr("transformers.BertModel.forward", lambda *_, **__: torch.ones(2).view(3))
    with pytest.raises(RuntimeError, match="shape"):
        load_encoder(Recipe(str(tiny))).embed(["w0x1"])


def test_an_encoder_reads_its_prefix(tiny, tmp_path):
    from labelplan._encoder.network import load_encoder

    wanted = load_encoder(Recipe(str(tiny))).embed(["query: w0x1"])
    e5 = load_encoder(Recipe(str(shutil.copytree(tiny, tmp_path / "e5-small-v2"))))
    np.testing.assert_array_equal(e5.embed(["w0x1"]), wanted)


def test_by_default_an_encoder_reads_all_that_a_bert_can(tiny, tmp_path):
    from transformers import BertConfig, BertModel

    folder = shutil.copytree(tiny, tmp_path / "m")
    BertModel(BertConfig.from_pretrained(tiny, max_position_embeddings=512)).save_pretrained(folder)
    readers = make_learner(f"finetune:{folder}", {}, 0).reader, feature_reader(f"frozen:{folder}")
    assert [own.load().limit for own in readers] == [510, 510]


def test_a_models_own_code_is_not_run(tiny, tmp_path):
    folder, sign = shutil.copytree(tiny, tmp_path / "model"), tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(sign)!r}, 'w')")
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(labelplan.InputError, match="custom code"):
        labelplan.plan(PILOT, budget=9, learner=f"finetune:{folder}", **QUICK)
    assert not sign.exists()


@pytest.mark.parametrize(
    ("config", "weights", "message"),
    [
        ("{}", "pytorch_model.bin", "pickled weights"),
        ("{", "model.safetensors", "no readable config.json"),
        ('{"a": {"_attn_implementation_internal": "x/y"}}', "model.safetensors", "fetch code"),
        ('{"quantization_config": {"bits": 4}}', "model.safetensors", "fetch code"),
    ],
)
def test_a_folder_that_is_not_plain_data_is_refused(tmp_path, config, weights, message):
    (tmp_path / "config.json").write_text(config)
    (tmp_path / weights).touch()
    with pytest.raises(labelplan.InputError, match=message):
        model_folder(str(tmp_path))


@pytest.mark.parametrize(
    ("pilot", "options", "message"),
    [
        (PILOT, {"learner_params": {"lr": 1}}, "choose from: max_tokens"),
        (PILOT, {"learner_params": {"epochs": 2.5}}, "whole number from 1"),
        (PILOT, {"learner": "finetune:"}, "names no model"),
        (PILOT, {"anchor": {100: 0.8}}, "cannot be given with --anchor|`anchor`"),
        (PILOT, {"compare_features": "chars"}, "would change nothing"),
        (PILOT.assign(task=PILOT["item"].str[-2:]), {"task": "task"}, "has 100 tasks"),
        (PILOT.drop(columns="text"), {}, "needs each item's text"),
    ],
)
def test_what_cannot_work_is_refused_before_any_training(model, fits, pilot, options, message):
    with pytest.raises(labelplan.InputError, match=message):
        labelplan.plan(pilot, budget=9, **model | options)
    assert not fits


def test_a_missing_extra_points_to_the_cpu_build(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(labelplan.InputError, match=r"\[finetune\].*pytorch.org/get-started"):
        labelplan.plan(PILOT, budget=9, learner="finetune")


def test_one_file_imports_pytorch():
    words = ("import torch", "from torch", "import transformers", "from transformers")
    texts = {path: path.read_text("utf-8") for path in SOURCE.rglob("*.py")}
    found = [path for path, text in texts.items() if any(word in text for word in words)]
    assert [path.name for path in found] == ["network.py"]
