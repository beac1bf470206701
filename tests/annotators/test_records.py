"""Each source's record, the table that shows it, and merging by it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from source_support import PRICES, World
from statsmodels.stats.proportion import proportion_confint

import labelplan
from labelplan._annotators import Said, fit_model
from labelplan._core.sampling import measuring_items
from labelplan._readers import read
from labelplan._state import corrector
from labelplan._state.corrector import Clue, correct

WORLD = World()


def fit_records(counts, *rest, **more):
    return fit_model({source: Said(own) for source, own in counts.items()}, *rest, **more)


def counts_of(truth, accuracy, labels, rng):
    right = rng.random((len(truth), labels)) < accuracy
    return np.eye(2, dtype=int)[np.where(right, truth[:, None], 1 - truth[:, None])].sum(axis=1)


@pytest.mark.parametrize("has_gold", [True, False])
def test_records_recover_each_sources_accuracy(has_gold):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=2000)
    counts = {2: counts_of(truth, 0.7, 5, rng), 3: counts_of(truth, 0.92, 2, rng)}
    counts[4] = counts_of(truth, 0.8, 1, rng)
    found = fit_records(counts, truth if has_gold else 0 * truth - 1, 2, models=[4]).by_source
    accuracies = [found[source].accuracy for source in counts]
    assert accuracies == pytest.approx([0.7, 0.92, 0.8], abs=0.02 if has_gold else 0.05)


def test_models_that_err_alike_cannot_outvote_people():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=500)
    poor = counts_of(truth, 0.6, 1, rng)
    counts = {0: counts_of(truth, 0.95, 2, rng), 2: poor, 3: poor, 4: poor}
    found = fit_records(counts, 0 * truth - 1, 2, models=[2, 3, 4]).by_source
    assert found[2].accuracy < 0.65 < 0.85 < found[0].accuracy


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_with_sure_labels_the_corrector_is_a_logistic_regression(form, monkeypatch):
    monkeypatch.setattr(corrector, "BUSY_COLUMNS", 2)
    rng = np.random.default_rng(0)
    x, features = rng.normal(size=400), normalize(rng.normal(size=(400, 5)))
    y = (2 * x + 3 * features[:, 4] + 0.5 + rng.logistic(size=400) > 0).astype(int)
    clues = [Clue(np.column_stack([0 * x, x]), 0.0, 0.7), Clue(np.ones((400, 2)), 0.0, 0.0, 0.5)]
    logits = correct(np.zeros(2), clues, form(features), np.eye(2)[y], np.arange(300))
    # Each input times the prior spread of the gap between the two classes' weights.
    gap = np.sqrt(2) * np.column_stack([0 * x + 0.5, corrector.FEATURES_SPREAD * features])
    inputs = np.column_stack([0.7 * x, gap])
    other = LogisticRegression(fit_intercept=False).fit(inputs[:300], y[:300])
    np.testing.assert_allclose(softmax(logits, axis=1), other.predict_proba(inputs), atol=0.01)


def test_features_that_say_nothing_leave_a_good_model_nearly_alone():
    world = World(habit=0)
    files = [world.pilot, answers := world.labels_on_pool("llm:m")]
    texts = world.table.drop_duplicates("item").set_index("item")["text"]
    texts[:] = np.random.default_rng(0).permutation(texts)
    merged = labelplan.merge([own.assign(text=own["item"].map(texts)) for own in files])
    alone = np.mean(answers["label"] == answers["item"].map(world.gold))
    assert world.right_on_pool(merged) >= alone - 0.005


def guessing_models(sure_of):
    """Two classes that no text shows, and a model for each share of the items that it knows."""
    rng, n = np.random.default_rng(0), 600
    items = pd.DataFrame({"item": range(n), "text": [f"w{k}" for k in range(n)]})
    truth = rng.choice(["a", "b"], n)
    files = [items.assign(annotator=who, label=truth)[:200] for who in ("p1", "p2")]
    for name, share in sure_of.items():
        knows = rng.random(n) < share
        label = np.where(knows, truth, rng.choice(["a", "b"], n))
        files.append(items.assign(annotator=name, label=label, confidence=0.5 + 0.49 * knows))
    return files, truth


def test_a_models_stated_confidence_sets_its_labels_weights():
    files, _ = guessing_models({"llm:m": 0.5})
    merged = labelplan.merge(files).table[200:]
    is_sure = files[-1]["confidence"][200:] > 0.5
    assert merged["weight"][is_sure].mean() > merged["weight"][~is_sure].mean() + 0.25
    unstated = labelplan.merge([*files[:2], files[2].drop(columns="confidence")]).table[200:]
    gap = unstated["weight"][is_sure].mean() - unstated["weight"][~is_sure].mean()
    assert abs(gap) < 0.05


def test_the_corrector_follows_whichever_model_is_sure_and_one_that_saw_part_of_the_pool():
    files, truth = guessing_models({"llm:m": 0.5, "llm:n": 0.5})

    def right(*given):
        return labelplan.merge([*files[:3], *given]).table["label"] == truth

    part = right(files[3][:350])
    assert part[200:350].mean() > right()[200:350].mean() + 0.06
    assert (part[350:] == right()[350:]).all()


def test_peoples_labels_alone_all_weigh_one():
    people = WORLD.pilot.query("annotator != 'llm:m'").drop(columns="gold")
    assert set(labelplan.merge(people).table["weight"]) == {1}


def test_the_table_of_sources():
    found = labelplan.agreement(WORLD.pilot, **PRICES)
    rows = {own.source: own for own in found.by_source}
    assert {name: own.price for name, own in rows.items()} == PRICES["source"] | PRICES["llm"]
    model = WORLD.pilot[WORLD.pilot["annotator"] == "llm:m"]
    right = int((model["label"] == model["gold"]).sum())
    assert rows["llm:m"].accuracy == pytest.approx(right / len(model))
    ends = proportion_confint(right, len(model), alpha=0.1, method="wilson")
    assert (rows["llm:m"].low, rows["llm:m"].high) == pytest.approx(ends)
    assert [own.label for own in rows["llm:m"].overused] == ["c0"]
    assert not rows["expert"].overused


def test_without_gold_nobody_is_scored_against_themselves():
    pilot = WORLD.pilot[WORLD.pilot["annotator"].isin(["crowd:w0", "expert:1", "llm:m"])]
    rows = {own.source: own for own in labelplan.agreement(pilot.drop(columns="gold")).by_source}
    wide = pilot.pivot(index="item", columns="annotator", values="label")
    agree = np.mean(wide["crowd:w0"] == wide["expert:1"])
    assert rows["crowd"].accuracy == rows["expert"].accuracy == pytest.approx(agree)
    assert rows["llm:m"].against == "other people"


def test_a_models_labels_stay_out_of_agreement_and_are_mentioned():
    people = WORLD.pilot[WORLD.pilot["annotator"] != "llm:m"]
    both = labelplan.agreement(WORLD.pilot)
    assert both.krippendorff_alpha == labelplan.agreement(people).krippendorff_alpha
    assert any("--llm llm:m" in line for line in both.reading.warnings)
    unused = labelplan.merge(WORLD.pilot, method="majority")
    assert any('150 from "llm:m"' in line for line in unused.reading.warnings)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("prefix", ["crowd:", "crowd_"])
def test_merging_an_expert_with_a_crowd_keeps_the_experts_accuracy(named, prefix):
    files = [
        WORLD.pilot.query("annotator != 'llm:m'"),
        WORLD.labels_on_pool("expert:1", "crowd:w0"),
    ]
    files = [own.replace("crowd:", prefix, regex=True) for own in files]
    options = {"source": {"crowd*": 1, "expert": 6}} if named else {}
    expert = WORLD.labels_on_pool("expert:1")
    alone = np.mean(expert["label"] == expert["item"].map(WORLD.gold))
    assert WORLD.right_on_pool(labelplan.merge(files, **options)) >= alone - 0.01
    assert WORLD.right_on_pool(labelplan.merge(files, method="majority")) < alone - 0.05


def test_merge_uses_a_models_column_on_the_pool_and_corrects_its_habit():
    answers = WORLD.labels_on_pool("llm:m")
    column = answers[["item", "text"]].assign(**{"llm:m": answers["label"]})
    merged = labelplan.merge([WORLD.pilot, column])
    alone = np.mean(answers["label"] == answers["item"].map(WORLD.gold))
    assert merged.items == 600
    assert WORLD.right_on_pool(merged) > alone + 0.03
    assert merged.sources["corrector"] > 0 < merged.sources["model"]
    raw = labelplan.merge([WORLD.pilot, column], strategy="single@llm:m", llm={"llm:m": 0})
    assert WORLD.right_on_pool(raw) == alone


def test_a_model_that_labelled_only_the_pilot_does_not_mislead_the_corrector():
    oracle = WORLD.pilot.query("annotator == 'llm:m'").assign(
        annotator="llm:big", label=lambda t: t["gold"]
    )
    files = [WORLD.pilot, WORLD.labels_on_pool("llm:m")]
    pd.testing.assert_frame_equal(
        labelplan.merge(files).table, labelplan.merge([*files, oracle]).table, atol=0.02
    )


def test_a_class_that_only_a_model_gave_is_counted_and_not_used():
    answers = WORLD.labels_on_pool("llm:m")
    answers.loc[answers.index[:7], "label"] = "I cannot say"
    merged = labelplan.merge([WORLD.pilot, answers])
    assert merged.items == 593
    assert any("7 labels from a model" in line for line in merged.reading.warnings)


def test_for_labels_as_the_goal_merge_covers_the_whole_pool():
    people = WORLD.pilot.query("annotator != 'llm:m'")
    copy = people[:1][["text"]].assign(item="again")
    merged = labelplan.merge(people, goal="labels", pool=pd.concat([WORLD.pool, copy]))
    assert merged.sources == {"gold": 150, "learner": 450, "copy": 1}
    assert merged.table.set_index("item")["label"]["again"] == people["gold"].iloc[0]
    assert WORLD.right_on_pool(merged) > 0.5


def test_a_noisy_judge_does_not_make_a_model_look_worse_than_it_is():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=3000)
    counts = {0: counts_of(truth, 0.65, 1, rng), 2: counts_of(truth, 0.85, 1, rng)}
    gold = np.where(np.arange(3000) < 400, truth, -1)
    found = fit_records(counts, gold, 2, models=[2]).by_source
    on_gold = [own[np.arange(400), truth[:400]].mean() for own in counts.values()]
    assert [found[0].accuracy, found[2].accuracy] == pytest.approx(on_gold, abs=0.01)


def test_gold_on_disputes_alone_does_not_set_a_record():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=2000)
    counts = {2: counts_of(truth, 0.8, 1, rng), 3: counts_of(truth, 0.92, 1, rng)}
    gold = np.where((counts[2] != counts[3]).any(axis=1), truth, -1)
    found = fit_records(counts, gold, 2).by_source
    assert [found[2].accuracy, found[3].accuracy] == pytest.approx([0.8, 0.92], abs=0.03)


def test_a_lone_label_of_a_rare_class_is_believed():
    counts, no_gold = {0: np.eye(2, dtype=int)[(np.arange(400) < 20).astype(int)]}, np.full(400, -1)
    chances = fit_records(counts, no_gold, 2).posterior({0: Said(counts[0])}, no_gold)
    assert (chances[:20, 1] > 0.5).all()


def test_doubtful_labels_do_not_all_go_to_the_larger_class():
    second = np.random.default_rng(0).beta(8, 12, 2000)
    chances = np.column_stack([1 - second, second])
    kept = corrector.keeping_shares(chances, np.ones(2))
    assert chances.argmax(axis=1).mean() + 0.1 < kept.argmax(axis=1).mean() <= second.mean()
    commoner = corrector.keeping_shares(chances, np.array([0.8, 1.3]))
    assert commoner.argmax(axis=1).mean() > kept.argmax(axis=1).mean() + 0.05
    sure = np.eye(2)[(second > 0.6).astype(int)] * 0.98 + 0.01
    assert (corrector.keeping_shares(sure, np.array([0.5, 2])).argmax(1) == sure.argmax(1)).all()


def test_no_score_is_taken_against_a_merged_files_guesses(tmp_path):
    answers = WORLD.labels_on_pool("llm:m")
    checks = answers[:30].assign(annotator="expert:1", step="recheck")
    path = tmp_path / "train.jsonl"
    merged = labelplan.merge([WORLD.pilot, answers, checks], out=path).table
    assert merged["picked"].value_counts().to_dict() == {
        "guessed": 420,
        "random": 150,
        "checked": 30,
    }
    pilot = read(path)
    assert set(pilot.items["item"][measuring_items(pilot)]) == set(WORLD.pilot["item"])


def test_a_batchs_unnamed_checkers_are_trusted_no_more_than_their_crowd():
    pilot = WORLD.pilot.query("annotator != 'expert:1'").drop(columns="gold")
    checks = WORLD.labels_on_pool("crowd:w0")[:200].assign(step="recheck")
    unnamed, named = (
        labelplan.merge([pilot, WORLD.labels_on_pool("llm:m"), checks.assign(annotator=who)]).table
        for who in ("anyone-1", "crowd:x")
    )
    assert unnamed["label"].tolist() == named["label"].tolist()
    np.testing.assert_allclose(unnamed["weight"], named["weight"], atol=0.02)
