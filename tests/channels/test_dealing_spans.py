"""Rounds of spans, on the page, through sync and as each tool's files. The texts are synthetic."""

import json
from pathlib import Path

import httpx2
import pandas as pd
import pytest
from project_support import labels_of, run, start
from span_support import sentences
from studio_support import regions

import labelplan
from labelplan._jobs.team import Row
from labelplan._project.dealing import hand_out
from labelplan._project.jobs import opened
from labelplan._project.record import read_record
from labelplan._project.settings import read_settings
from labelplan._rounds.round import Round
from labelplan._writers import hand_off

A, B, JUDGE = "annotator-a", "annotator-b", "adjudicator"
# Code points, UTF-16 units and a browser's lines all count this differently.
TEXT = " 😀 Acme  Mills\r\nopened in Port Town, ובחיפה <b>too</b>"
ITEMS = pd.DataFrame({"item": [f"i{n}" for n in range(20)]})
ITEMS["text"] = [f"{TEXT} {n}" for n in range(20)]
ALTERNATIVES = "`labelplan label`, or give --to label-studio, doccano or prodigy"


def span(words, name, text=TEXT):
    return [text.index(words), text.index(words) + len(words), name]


FIRM, PORT, HAIFA = span("Acme  Mills", "firm"), span("Port Town", "place"), span("חיפה", "place")


def begin(folder="p", **options):
    """Returns the items of annotator-a, in their order."""
    usual = {"items": ITEMS, "kind": "spans", "classes": "firm,place", "assign": [A]}
    start(folder, features=None, **usual | options)
    return [row.item for row in read_record(Path(folder)).rounds[0].rows if row.annotator == A]


def marks(folder="p", **flags):
    return {key: json.loads(label) for key, label in labels_of(folder, **flags).items()}


def project(folder="p"):
    return opened(Path(folder), read_settings(Path(folder)), {})


def gold(item, folder="p"):
    return json.loads(project(folder).everything.items.set_index("item")["gold"][item])


def give(answers, folder="p"):
    """As a table in the first round's folder."""
    rows = [(item, who, json.dumps(spans)) for (item, who), spans in answers.items()]
    table = pd.DataFrame(rows, columns=["item", "annotator", "label"])
    table.to_csv(f"{folder}/rounds/1/given.csv", index=False)


def dispute(folder="p", **options):
    """A second round, in which the adjudicator settles one item. Returns that."""
    item = begin(folder, assign=[A, B], **options)[0]
    give({(item, A): [FIRM, PORT], (item, B): []}, folder)
    row = Row(item=item, annotator=JUDGE, step="adjudicate", price=0.25, source="", picked="")
    hand_out(project(folder), Round(strategy="adjudicate", rows=(row,)), {})
    return item


def go(tab, address=None):
    tab.goto(address) if address else tab.reload()
    tab.wait_for_selector("#answers button")


def press(tab, keys):
    for key in keys.split():
        tab.keyboard.press(
            {">": "ArrowRight", "<": "ArrowLeft", "+": "Shift+ArrowRight"}.get(key, key)
        )


def saved(tab):
    tab.wait_for_selector('#saved:text-is("Saved")')


def drag(tab, first, last):
    """From the middle of some letters to the middle of others."""
    find = """words => {
        const shown = document.querySelector(".text");
        const nodes = document.createTreeWalker(shown, NodeFilter.SHOW_TEXT);
        while (!nodes.nextNode().data.includes(words));
        const [range, at] = [new Range(), nodes.currentNode.data.indexOf(words)];
        range.setStart(nodes.currentNode, at);
        range.setEnd(nodes.currentNode, at + words.length);
        const box = range.getBoundingClientRect();
        return [box.x + box.width / 2, box.y + box.height / 2];
    }"""
    tab.mouse.move(*tab.evaluate(find, first))
    tab.mouse.down()
    tab.mouse.move(*tab.evaluate(find, last), steps=2)
    tab.mouse.up()


def test_texts_are_marked_by_mouse_and_by_keyboard(serve, tab):
    items = begin(missing="unclear")
    assert not [*Path("p").rglob("*.xlsx")]
    assert labelplan.status("p").next_step == "labelplan label p"
    with serve() as address:
        go(tab, address)
        for first, last, name in (
            ("cm", "ill", "firm"),
            ("ow", "or", "place"),
            ("pen", "pen", "firm"),
        ):
            drag(tab, first, last)
            tab.click(f'#answers [value="{name}"]')
        tab.locator(".tag").nth(1).click()
        go(tab)  # before the marks are saved
        assert tab.locator("mark").all_text_contents() == ["Acme  Mills", "Port Town"]
        assert tab.text_content(".text").startswith(TEXT) and not tab.locator("#item b").count()
        tab.click("#answers .main")

        press(tab, "> > + 2 1 > > > + 2 < 1")  # the last mark is inside another
        press(tab, "> > > . > < < < < + + + 2 . Enter")  # a word without its two prefixes
        press(tab, "n > ArrowDown 1 Enter")
        saved(tab)
        go(tab)
        press(tab, "u")
        assert tab.locator("mark").all_text_contents() == ["opened"]
        press(tab, "> ArrowDown Backspace > > + 2 Enter 3 > 1 Enter u")
        saved(tab)
    meant = [[FIRM, PORT], [FIRM, span("Port", "firm"), PORT, HAIFA], [], [PORT]]
    assert marks() == {(item, A): own for item, own in zip(items, meant, strict=False)}
    status = labelplan.status("p")
    assert (status.spent, status.committed, status.outstanding) == (0.5, 1.5, 15)
    assert not status.queries and not status.basis.warnings
    labelplan.merge("p")
    train = pd.read_json("p/train.jsonl", lines=True, dtype=False).set_index("item")
    assert [[[*one.values()] for one in train["label"][item]] for item in items[:4]] == meant
    assert "Acme B-firm\nMills I-firm\n" in Path("p/train.conll").read_text(encoding="utf-8")


def test_a_project_of_spans_goes_on_after_its_pilot():
    table = sentences(60).drop(columns="truth")
    items, pilot = table[["item", "text"]], table[:25].assign(annotator=A)
    start(items=items, pilot=pilot, classes=None, features=None, budget=2, to="prodigy")
    batch = labelplan.next("p")
    assert (batch.strategy, batch.new_items, batch.cost) == ("single", 20, 2)
    assert read_record(Path("p")).rounds[-1].forecast.score > 0.8


def test_arrows_follow_a_text_that_runs_right_to_left(serve, tab):
    text = "זהו 😀 משפט מלאכותי"
    items = begin(items=ITEMS.assign(text=[f"{text} {n}" for n in range(20)]), classes="word")
    with serve() as address:
        go(tab, address)
        press(tab, "< < < Shift+ArrowLeft 1 Enter")
        drag(tab, "שפ", "כו")
        press(tab, "1 Enter")
        saved(tab)
    assert marks() == {(item, A): [span("משפט מלאכותי", "word", text)] for item in items[:2]}


def test_only_the_adjudicator_sees_marks_and_can_start_from_them(serve, tab):
    item = dispute()
    with serve(as_=B) as address:

        def post(path, body):
            url = httpx2.URL(address).copy_with(path=f"/{path}")
            return httpx2.post(url, json=body, trust_env=False, timeout=120)

        rows = post("state", {}).json()["rows"]
        assert "firm" not in json.dumps(rows)
        for wrong in [0, 999, "firm"], [3, 7, "river"], "firm":
            assert post("answer", rows[0] | {"values": [wrong]}).status_code == 400
        post("answer", rows[0] | {"values": [[FIRM[0] - 1, FIRM[1] + 2, "FIRM"]]})
    assert marks()[rows[0]["item"], B] == [FIRM]
    with serve(as_=JUDGE) as address:
        go(tab, address)
        assert tab.locator("section mark").count() == 2 and tab.locator("section").count() == 2
        press(tab, ", > > Backspace Enter")
        saved(tab)
    assert gold(item) == [PORT] and project().spent == 0.55


def test_sync_checks_and_trims_offsets(studio):
    item = dispute("marked", to="label-studio", tool_url=studio.url)
    labelplan.sync("marked")
    a, judge = studio.account(A), studio.account(JUDGE)
    assert '<Label value="firm"' in a.projects(f"{A}: marked")[0]["label_config"]
    loose, empty, outside, misquoted, older, *_ = tasks = a.queue(f"{A}: marked")
    assert not any(task.get("predictions") for task in tasks)
    a.mark(loose, [FIRM[0] - 1, FIRM[1] + 2, "firm"], PORT), a.mark(empty)
    a.mark(outside, [3, 999, "firm"])
    a.answer(misquoted, result=regions("x" * 99, [FIRM]))
    a.answer(older, result=regions(f" {TEXT}", [[FIRM[0] + 1, FIRM[1] + 1, "firm"]]))  # in UTF-16
    [task] = judge.queue(f"{JUDGE}: marked")
    first, second = sorted(task["predictions"], key=lambda one: one["model_version"])
    assert (first["result"], second["result"]) == (regions(TEXT, [FIRM, PORT]), [])
    judge.answer(task, result=first["result"][:1])
    found, labels = labelplan.sync("marked"), marks("marked")
    given = [labels.get((one["data"]["labelplan_item"], A)) for one in tasks[:5]]
    assert given == [[FIRM, PORT], [], None, None, [FIRM]] and gold(item, "marked") == [FIRM]
    assert found.spent == 0.95 and len(found.queries) == 2
    assert "does not lie in" in str(found.queries) and 'quotes "xxx' in str(found.queries)


def label_studio(content, answers):
    tasks = json.loads(content)
    for number, task in enumerate(tasks):
        own = [regions(task["data"]["text"], spans) for spans in answers[number : number + 1]]
        made = [{"completed_by": 1, "lead_time": 3, "result": result} for result in own]
        task |= {"id": number + 1, "annotations": made}
    return json.dumps(tasks)


def prodigy(content, answers):
    added = {"_view_id": "spans_manual", "answer": "accept", "_annotator_id": "d-x", "tokens": []}
    lines = []
    for number, (line, spans) in enumerate(zip(content.splitlines(), answers, strict=False)):
        marked = [dict(zip(("start", "end", "label"), one, strict=True)) for one in spans]
        lines.append(
            json.loads(line)
            | added
            | {"_input_hash": number}
            | ({"spans": marked} if marked else {})
        )
    return "\n".join(map(json.dumps, lines))


def doccano(content, answers):
    """Without the text's first space, which with the emoji's two units leaves offsets alike."""
    lines = [json.loads(line) | {"Comments": []} for line in content.splitlines()]
    for number, line in enumerate(lines):
        line |= {"id": number + 1, "text": line["text"].strip()}
    for line, spans in zip(lines, answers, strict=False):
        line["label"] = spans or [[3, 7, "none"]]
    return "\n".join(map(json.dumps, lines))


EXPORTS = {"label-studio": label_studio, "prodigy": prodigy, "doccano": doccano}


@pytest.mark.parametrize("tool", EXPORTS)
def test_files_make_the_trip(tool):
    item = dispute(to=tool)
    found = project()
    assert not found.queries and found.spent == 0.2  # so no import file is read back
    Path("p/rounds/1/given.csv").unlink()
    [own], [judges] = (Path("p/rounds").glob(f"*/{who}.json*") for who in (A, JUDGE))
    assert "firm" not in own.read_text() and r"place \"Port Town\" at 26" in judges.read_text()
    answers = [[FIRM, PORT], [HAIFA], []]
    for path, given in (own, answers), (judges, [[PORT]]):
        path.with_stem("export").write_text(EXPORTS[tool](path.read_text(), given))
    items = [row.item for row in found.rounds[0].rows if row.annotator == A]
    assert marks() == {(item, B): []} | {
        (i, A): own for i, own in zip(items, answers, strict=False)
    }
    found = project()
    assert gold(item) == [PORT] and (found.spent, len(found.out), found.queries) == (0.65, 36, ())


def test_an_unmarked_item_from_doccano_is_not_paid_for():
    items = begin(to="doccano")
    types = json.loads(Path("p/rounds/1/doccano-labels.json").read_text())
    assert [one["text"] for one in types] == ["firm", "place", "none"]
    lines = doccano(Path(f"p/rounds/1/{A}.jsonl").read_text(), [[FIRM], [PORT], [FIRM]])
    Path("p/rounds/1/export.jsonl").write_text(lines.replace(json.dumps([PORT]), "[]"))
    assert marks() == {(items[0], A): [FIRM], (items[2], A): [FIRM]}


def test_workbooks_are_refused_with_the_alternatives():
    ITEMS.to_csv("items.csv", index=False)
    line = "start p --items items.csv --budget 9 --kind spans --classes firm --to "
    for tool in "workbook", "argilla":
        assert ALTERNATIVES in run(line + tool, 2).stderr and not Path("p").exists()
    begin()
    ITEMS.assign(label="[]").to_excel(f"p/rounds/1/{A}.xlsx", index=False)
    [query] = (found := project()).queries
    assert ALTERNATIVES in query.problem and found.spent == 0
    with pytest.raises(labelplan.InputError, match="own page"):
        batch, known = found.table_of(found.rounds[0].rows), found.everything
        hand_off("argilla", batch, ["firm"], known.reading, known.kind)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": None}, "Name the types"),
        ({"items": ITEMS.assign(reply="more"), "text": "text,reply"}, "several texts"),
        ({"items": ITEMS[["item"]].assign(f0=0.5, f1=range(20))}, "no text"),
    ],
)
def test_a_project_that_could_not_be_marked_is_refused(options, message):
    with pytest.raises(labelplan.InputError, match=message):
        begin(**options)
    assert not Path("p").exists()


def test_a_pilot_of_spans_gives_the_kind_and_the_types():
    items = ITEMS.assign(text="=" + ITEMS["text"].str[1:])  # which a CSV file escapes
    pilot = items[:3].assign(annotator=A, label=[json.dumps(one) for one in ([FIRM], [PORT], [])])
    start(items=items, pilot=pilot, classes=None, features=None)
    settings = read_settings(Path("p"))
    assert (settings["kind"], settings["classes"]) == ("spans", ("firm", "place"))
    assert marks() == {("i0", A): [FIRM], ("i1", A): [PORT], ("i2", A): []}
    assert [*project().everything.items["text"]] == [*items["text"]]


def test_changes_of_mind_act_on_types():
    items = begin()
    answers = [[FIRM, PORT], [FIRM], [[3, 7, "frim"]], [[3, 999, "firm"]], "firm"]
    give({(item, A): own for item, own in zip(items, answers, strict=False)})
    problems = " ".join(one.problem for one in project().queries)
    assert all(one in problems for one in ('"frim" is not', "does not lie", "not a list of spans"))
    assert marks(rename="place=firm")[items[0], A] == [FIRM, [*PORT[:2], "firm"]]
    assert [*labelplan.next("p", cancel=True, redo="place").table["item"]] == items[:1]


def test_a_change_of_spaces_would_move_the_marks_and_is_refused():
    begin()
    edit = Path("p/inputs/items.csv")
    edit.write_bytes(edit.read_bytes().replace(b"Mills\r\n", b"Mills\n"))
    assert "other content" in run("status p", 2).stderr


def test_status_does_not_judge_spans_as_classes():
    """Were whole answers classes, annotator-b would be no better than chance."""
    items = pd.DataFrame({"item": [f"i{n}" for n in range(90)]})
    items["text"] = [f"{TEXT} {'odd' if n % 2 else 'even'} {n}" for n in range(90)]
    begin(items=items, assign=[A, B, "annotator-c"], budget=90)
    rows = project().rounds[0].rows[1:]
    usual = {row.item: [[FIRM], [PORT]][int(row.item[1:]) % 2] for row in rows}
    give({row[:2]: usual[row.item] + [HAIFA] * (row.annotator == B) for row in rows})
    assert labelplan.status("p").basis.warnings == ()
