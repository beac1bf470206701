"""Reports in a real browser, and users' text staying text."""

import itertools
from dataclasses import replace

import pandas as pd
import pytest
from support import synthetic_table

import labelplan
from labelplan._core.basis import Basis, graded

SCRIPT = "<script>document.title='run'</script><img src=missing.png>"
HOSTILE = {"c0": SCRIPT, "c1": "[red]$x$\x1b[2J", "c2": "=SUM(A1)" + "x" * 150}
TASK = "=cmd|<b>$\\frac$"


@pytest.fixture(scope="module")
def results():
    table = synthetic_table(items=120).replace({"label": HOSTILE, "gold": HOSTILE})
    table["annotator"] = table["annotator"].replace({"a0": SCRIPT})
    table["task"] = table["item"].map(lambda item: TASK if item < "i0070" else SCRIPT)
    return {
        "plan": labelplan.plan(table, budget=30, target=0.6, trials=5),
        "replay": labelplan.replay(
            table, trials=2, strategies="single,adjudicate", example_task=SCRIPT
        ),
        "agreement": labelplan.agreement(table),
        "next": labelplan.next(table, budget=3, strategy="single", assign=[SCRIPT]),
    }


@pytest.mark.parametrize("command", ["plan", "replay", "agreement", "next"])
def test_a_report_stands_alone_and_fits_a_phone(browser, results, command, tmp_path):
    results[command].write(tmp_path)
    url, requests = (tmp_path / "report.html").as_uri(), []
    page = browser.new_page(viewport={"width": 360, "height": 740})
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url)
    assert requests == [url]
    assert page.locator("main script, img, b").count() == 0
    assert page.locator("script").count() == (command == "plan")
    assert SCRIPT in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("svg").count() == len(list(tmp_path.glob("figures/*.png")))


def test_the_terminal_shows_markup_and_escapes_as_text(results):
    text = str(results["agreement"])
    assert "[red]$x$\\x1b[2J" in text
    assert "\x1b" not in text


def test_curves_hold_no_formula_and_files_repeat_exactly(results, tmp_path):
    first, second = (results["replay"].write(tmp_path / name) for name in "ab")
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    assert f"'{TASK}" in set(pd.read_csv(tmp_path / "a/curves.csv")["task"])


def test_a_notebook_gets_the_report(results):
    html = results["plan"]._repr_html_()
    assert "<svg" in html
    assert "<script" not in html


QUICK = {"trials": 2, "jobs": 1, "currency": "€"}
FOR_PEOPLE = {"budget": 40, "setup_cost": 12, "pool": 900, **QUICK}


@pytest.fixture(scope="module")
def plan(table):
    return labelplan.plan(table, **FOR_PEOPLE)


@pytest.fixture(scope="module")
def report(plan, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    plan.write(folder)
    return folder / "report.html"


def top_of(page):
    parts = ("h1", ".facts div:nth-child(-n+2)", ".steps li")
    return [page.locator(part).all_text_contents() for part in parts]


def settings_shown(page):
    return [slider.get_attribute("aria-valuetext") for slider in page.get_by_role("slider").all()]


def test_the_controls_give_what_plan_gives(browser, table, report):
    page, other, events = browser.new_page(), browser.new_page(), []
    for kind in "request", "pageerror", "console":
        page.on(kind, events.append)
    page.goto(report.as_uri())
    at_first = top_of(page)

    def check():
        names = "budget", "label_price", "adjudication_price", "item_price"
        typed = dict(zip(names, settings_shown(page), strict=True))
        fresh = labelplan.plan(table, **FOR_PEOPLE | typed)
        other.set_content(replace(fresh, risk=None, recommended_pick=None)._repr_html_())
        assert top_of(page) == top_of(other) != at_first
        assert page.get_by_role("status").inner_text() == page.inner_text("h1")
        best = fresh.strategies[fresh.recommended]
        assert f"{best.low:.1%} to {best.high:.1%}" in page.inner_text(".facts")

    for key in "Tab", "ArrowRight", "Tab", "End", "Tab", "Home":
        page.keyboard.press(key)
    assert settings_shown(page) == ["€60.00", "€0.17", "€0.05", "€0.00"]
    check()
    for name, share in ("Budget", 0.99), ("Price of a label", 0.01), ("Price of collecting", 0.99):
        slider = page.get_by_role("slider", name=name)
        slider.click(position={"x": share * slider.bounding_box()["width"], "y": 14})
    assert settings_shown(page) == ["€160.00", "€0.042", "€0.05", "€0.33"]
    check()
    page.get_by_role("slider", name="Budget").press("Home")
    assert "the whole budget" in page.inner_text("h1")
    page.get_by_role("button").press("Enter")
    assert top_of(page) == at_first
    assert len(events) == 1  # the page itself


def test_the_stored_answers_hold_for_named_sources(table):
    pilot = table.replace({"annotator": {"a2": "llm:m"}})
    options = {"pool": 600, "test_precision": 0.1, **QUICK}

    def planned(budget=60, **changed):
        prices = {"a0": 0.05, "a1": 0.3, "llm:m": 0} | changed
        return labelplan.plan(
            pilot,
            budget=budget,
            source={name: prices[name] for name in ("a0", "a1")},
            llm={"llm:m": prices["llm:m"]},
            item_price=prices.get("item_price"),
            **options,
        )

    stored = planned().scenarios
    names = [axis.source or axis.kind for axis in stored.axes]
    assert {"budget", "a0", "a1", "llm:m"} <= set(names)
    cells = list(itertools.product(*(axis.values for axis in stored.axes)))
    last_wins = {stored.outcomes[n].strategy: cell for cell, n in enumerate(stored.grid) if n}
    assert len(last_wins) > 1
    for cell in [*last_wins.values()][:3]:
        fresh = planned(**dict(zip(names, cells[cell], strict=True)))
        outcome, best = stored.outcomes[stored.grid[cell]], fresh.strategies[fresh.recommended]
        assert outcome.strategy == fresh.recommended
        for name in "items", "by_source", "cost", "score", "low", "high":
            assert getattr(outcome, name) == pytest.approx(getattr(best, name))


def test_without_javascript_the_page_is_whole(browser, plan, report):
    texts = []
    for scripted in True, False:
        page = browser.new_page(java_script_enabled=scripted)
        page.goto(report.as_uri())
        assert page.get_by_role("slider").count() == 4 * scripted
        parts = page.locator("main > :not(form)").all()
        texts.append([part.inner_text() for part in parts if part.is_visible()])
    assert texts[0] == texts[1]
    assert f"{plan.strategies[plan.recommended].score:.1%}" in page.inner_text("h1")


def test_a_stored_plan_writes_the_same_report(report, tmp_path):
    labelplan.load(report.with_name("result.json")).write(tmp_path)
    assert (tmp_path / "report.html").read_bytes() == report.read_bytes()


def test_the_lead_is_one_sentence_and_strategies_are_explained_before_use(plan):
    page = plan._shown_page()
    assert ". " not in page.answer
    assert "a simple model" in page.answer
    whole = plan.to_text(details=True)
    before, _, explained = whole.partition("The ways of spending that were compared\n")
    for name, own in plan.strategies.items():
        assert name not in before
        assert f"- {name}: {own.action[:20]}" in explained.partition("\n\n")[0]


def test_warnings_come_once_each_from_the_most_severe(plan, tmp_path):
    verdict = "Labelling should improve before you scale up."
    poor = replace(plan.agreement, rating="poor", verdict=verdict)
    order = [verdict, "It is grave.", "A misread column.", "A lesser matter.", "A trifle."]
    warnings = graded("a", "low", order[4]), order[3], order[3], order[2]
    basis = Basis(assumed=(graded("b", "high", order[1]),) * 2, warnings=warnings)
    reading = replace(plan.reading, warnings=(order[2],))
    warned = replace(plan, agreement=poor, basis=basis, reading=reading, scenarios=None)
    (tmp_path / "stored.json").write_text(warned._json())
    for text in (
        labelplan.load(tmp_path / "stored.json").to_text(details=True),
        warned._repr_html_(),
    ):
        assert [text.count(line) for line in order] == [1] * len(order)
        assert sorted(order, key=text.index) == order
    assert verdict in str(warned)


def test_the_first_screen_has_the_whole_answer_in_plain_words(browser, plan, report):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto(report.as_uri())
    top = page.locator(".answer, .warning, .assumption").all()
    assert max(box["y"] + box["height"] for box in (one.bounding_box() for one in top)) <= 720
    text = " ".join(one.inner_text() for one in top)
    best = plan.strategies[plan.recommended]
    for part in f"€{best.cost:.2f}", f"{best.low:.1%}", "How sure", "Simpler way", "labelplan next":
        assert part in text.replace("Next best way", "Simpler way")
    for jargon in "SVM", "tfidf", "strategy", "alpha", "90% range", *plan.strategies:
        assert jargon not in text


def test_a_learner_that_does_not_learn_gets_no_shopping_list(plan):
    page = replace(plan, learns=False)._shown_page()
    assert page.answer.startswith("Do not spend")
    assert (page.controls, page.facts[-1].value) == (None, "No sign of learning")
    assert page.next_step.command == "agreement"


def test_a_map_of_one_colour_is_left_out(plan):
    mixed = plan.maps[0]
    one = tuple(("single",) * len(row) for row in mixed.winners)
    for own, shown in (mixed, True), (replace(mixed, winners=one), False):
        charts = replace(plan, maps=(own,))._shown_page().charts()
        assert any(chart.name.startswith("winner") for chart in charts) == shown


def test_a_pick_that_changes_the_strategy_is_offered_in_plain_words(plan):
    better = replace(plan.picks["random"], strategy=plan.runner_up, items=123)
    picks = plan.picks | {"uncertain": better}
    page = replace(plan, picks=picks, recommended_pick="uncertain")._shown_page()
    top = " ".join([*page.details, *page.steps])
    assert f"take 123 items and {plan.strategies[plan.runner_up].action}" in top
    assert plan.runner_up not in top


def test_no_chart_is_drawn_empty(plan):
    unmeasured = {name: replace(own, measured=()) for name, own in plan.strategies.items()}
    charts = replace(plan, strategies=unmeasured)._shown_page().charts()
    assert charts[0].name == "forecast"
