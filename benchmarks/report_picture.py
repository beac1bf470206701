"""The README's result and its picture of the report. Needs Chromium."""

import shutil
import tempfile
from pathlib import Path

from common import FIGURES
from playwright.sync_api import sync_playwright

import labelplan

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        print(labelplan.demo(out=folder))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 700})
        page.goto((Path(folder) / "report.html").as_uri())
        page.screenshot(path=FIGURES / "report.png")
