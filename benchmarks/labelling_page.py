"""The time to save an answer on the page, by the size of the project. Also the docs' picture.

uv run python benchmarks/labelling_page.py
uv run python benchmarks/labelling_page.py picture    (needs Chromium)
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import numpy as np
import pandas as pd
from common import FIGURES, print_table

import labelplan
from labelplan._demo import DEMO_PILOT
from labelplan._jobs.team import Row
from labelplan._project.record import Answer, read_record
from labelplan._rounds.round import Round

SIZES, SAVES = (1_000, 100_000), 300
PEOPLE = ["annotator-a", "annotator-b"]


@contextmanager
def serving(folder):
    line = ["-m", "labelplan", "label", folder, "--as", PEOPLE[0], "--port", "0", "--no-browser"]
    with subprocess.Popen([sys.executable, *line], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield httpx2.URL(process.stdout.readline().split()[-1])
        finally:
            process.kill()


def build(folder, size):
    """Every synthetic item is dealt, half to each person, and the second has answered."""
    ids = [f"i{n}" for n in range(size)]
    items = pd.DataFrame({"item": ids, "text": [f"synthetic text number {n}" for n in range(size)]})
    team = {"classes": "yes,no", "assign": PEOPLE, "label_price": 1, "features": "tfidf"}
    labelplan.start(folder, items=items, budget=2 * size, round_budget=40, **team)
    record = read_record(folder)
    in_pilot = {row.item for row in record.rounds[0].rows}
    rest = [item for item in ids if item not in in_pilot]
    rows = [Row(item, PEOPLE[n % 2], "new", "", "random", 1) for n, item in enumerate(rest)]
    record.add_round(dealt := Round(number=2, strategy="single", rows=tuple(rows)))
    for place, row in list(enumerate(rows))[1::2]:
        record.add_answer(Answer(dealt.row_id(place), row.item, row.annotator, "no", "the page"))
    record.save()


def timed(client, address, path, body=None):
    began = time.perf_counter()
    reply = client.post(address.copy_with(path=path), json=body).raise_for_status()
    return time.perf_counter() - began, reply.json()


def measure(place):
    """The projects take turns, so that whatever else the machine does slows both alike."""
    with ExitStack() as stack, httpx2.Client(trust_env=False, timeout=600) as client:
        folders = {size: place / str(size) for size in SIZES}
        for size, folder in folders.items():
            build(folder, size)
        addresses = {size: stack.enter_context(serving(own)) for size, own in folders.items()}
        opened = {size: timed(client, own, "/state") for size, own in addresses.items()}
        seconds = {size: [] for size in SIZES}
        for n in range(SAVES):
            for size, address in addresses.items():
                answer = opened[size][1]["rows"][n] | {"values": ["yes"]}
                seconds[size].append(timed(client, address, "/answer", answer)[0])
    for folder in folders.values():
        assert sum(one.written == "yes" for one in read_record(folder).answers) == SAVES
    figures = {
        "Saving an answer, median, ms": [1000 * np.median(own) for own in seconds.values()],
        "Saving an answer, 95th percentile, ms": [
            1000 * np.quantile(own, 0.95) for own in seconds.values()
        ],
        "Opening the page, s": [own[0] for own in opened.values()],
    }
    print_table(
        ["", *(f"{size:,} items" for size in SIZES), "Ratio"],
        [(name, f"{a:.1f}", f"{b:.1f}", f"{b / a:.2f}") for name, (a, b) in figures.items()],
    )


def picture(place):
    from playwright.sync_api import sync_playwright

    demo, rules = pd.read_csv(DEMO_PILOT), place / "guidelines.txt"
    rules.write_text(
        "Choose the team that should answer. If there are two requests, take the first."
    )
    team = {"classes": sorted(set(demo["gold"])), "assign": PEOPLE, "guidelines": rules}
    labelplan.start(
        place / "support", items=demo[["item", "text"]], budget=20, features="tfidf", **team
    )
    with serving(place / "support") as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 860, "height": 400})
        page.goto(str(address))
        page.wait_for_selector("#answers button")
        page.keyboard.type("123456123456g")
        page.wait_for_selector('#saved:text-is("Saved")')
        page.screenshot(path=FIGURES / "page.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (picture if sys.argv[1:] == ["picture"] else measure)(Path(folder))
