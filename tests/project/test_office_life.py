"""Random commands and slips, against a model that keeps its own books."""

import random
import shutil
from contextlib import suppress
from pathlib import Path

import openpyxl
import pytest
from llm_mock import MockServer
from project_support import CLASSES, GOLD, ITEMS, contents, edit_settings, labels_of, run, start

import labelplan

BUDGET, PRICE, REPLY = 16, 0.1, 0.05
ITEM_OF = dict(zip(ITEMS["text"], ITEMS["item"], strict=True))
RENAME, EXCLUDE = 'rename = {neutral = "other"}\n', 'exclude = ["ben"]\n'


class Office:
    """Each method that does not start with `_` is one thing that may happen next."""

    def __init__(self, seed, server):
        self._rng, self._server = random.Random(seed), server
        self._given, self._settings, self._spent = {}, set(), 0

    def deal(self, cancel=False):
        before = contents("p")
        try:
            strategy = self._rng.choice(["single", "single@llm:m"])
            batch = labelplan.next("p", cancel=cancel, strategy=strategy, round_budget=5)
        except labelplan.InputError:
            assert contents("p") == before
            return
        if batch.round:
            assert labelplan.status("p").left >= 0
            assert EXCLUDE not in self._settings or "ben" not in batch.workload

    def cancel(self):
        self.deal(cancel=True)

    def be_refused(self):
        before = contents("p")
        run("next p --cancel --strategy singel", 2)
        assert contents("p") == before

    def ask_the_model(self):
        last = self._rng.randrange(1, 30)

        def interrupt(done, total):
            if done == last:
                raise KeyboardInterrupt

        billed = len(self._server.texts)
        with suppress(KeyboardInterrupt, labelplan.InputError):
            labelplan.autolabel("p", progress=interrupt)
        assert len(self._server.texts) == billed or labelplan.status("p").left >= 0

    def ask_when_short(self):
        people = [one for one in labelplan.status("p").annotators if one.annotator != "llm:m"]
        self._with_only(sum(one.committed for one in people) + 5 * REPLY, self.ask_the_model)

    def deal_when_short(self):
        self._with_only(12 * PRICE, self.cancel)

    def _with_only(self, unspent, event):
        """The budget is cut for one event, so that it binds."""
        short = f"budget = {min(self._spent + unspent, BUDGET):.2f}"
        edit_settings(f"budget = {BUDGET}", short)
        event()
        edit_settings(short, f"budget = {BUDGET}")

    def return_some(self):
        for person, item, text, cell in self._rows():
            if cell.value is None and self._rng.random() < 0.7:
                cell.value = self._given.setdefault((item, person), GOLD[text])

    def edit(self):
        for person, item, _, cell in self._rows():
            is_current = cell.value and cell.value == self._given[item, person]
            if is_current and self._rng.random() < 0.2:
                typed = self._rng.choice([*CLASSES.values(), "typo"])
                cell.value = self._given[item, person] = typed

    def copy(self):
        folder = self._rng.choice(sorted(Path("p/rounds").iterdir()))
        for path in self._one_of("*.xlsx"):
            shutil.copy(path, folder / f"{path.stem[:3]} {self._rng.randrange(10**9)}.xlsx")

    def delete(self):
        for path in self._one_of("*.*"):
            path.unlink()

    def tidy_up(self):
        """Every spare copy of someone's work goes, with one of their workbooks."""
        for one in self._one_of("???.xlsx"):
            for path in Path("p/rounds").glob(f"*/{one.stem} *.xlsx"):
                path.unlink()
            one.unlink()

    def rename(self):
        self._switch(RENAME)

    def exclude(self):
        self._switch(EXCLUDE)

    def _switch(self, line):
        path, self._settings = Path("p/labelplan.toml"), self._settings ^ {line}
        text = path.read_text(encoding="utf-8").replace(line, "")
        path.write_text(text + line * (line in self._settings), encoding="utf-8")

    def _one_of(self, pattern):
        paths = sorted(Path("p/rounds").glob(f"*/{pattern}"))
        return self._rng.sample(paths, min(len(paths), 1))

    def _rows(self):
        for path in self._one_of("???.xlsx"):
            book = openpyxl.load_workbook(path)
            for item, text, cell in book.worksheets[0].iter_rows(min_row=2):
                yield path.stem, item.value, text.value, cell
            book.save(path)

    def _check(self):
        found, texts = labelplan.status("p"), self._server.texts
        assert found.spent == pytest.approx(PRICE * len(self._given) + REPLY * len(texts))
        assert found.spent >= self._spent and len(set(texts)) == len(texts)
        assert found.spent + found.committed + found.left == pytest.approx(BUDGET)
        self._spent = found.spent
        names = {"neutral": "other"} if RENAME in self._settings else {}
        given = self._given | {(ITEM_OF[text], "llm:m"): "positive" for text in texts}
        assert labels_of() == {
            (item, who): names.get(label, label)
            for (item, who), label in given.items()
            if label != "typo" and (who != "ben" or EXCLUDE not in self._settings)
        }


@pytest.mark.parametrize("seed", range(2))
def test_no_label_is_lost_and_nothing_is_paid_twice_or_past_the_budget(seed):
    events = [name for name in vars(Office) if name[0] != "_"] + ["return_some"] * 3
    events = random.Random(seed).sample(events, len(events))
    with MockServer(lambda text: "positive", usage=(100, 50)) as server:
        model = {"model": "m", "base_url": server.url, "input_price": 0, "output_price": 1000}
        plain = {"pick": "random", "strategies": "single"}
        start(items=ITEMS[:90], budget=BUDGET, round_budget=7, **plain, **model)
        office = Office(seed, server)
        for event in ["return_some", "ask_when_short", *events]:
            getattr(office, event)()
            office._check()
    assert office._given and server.texts
