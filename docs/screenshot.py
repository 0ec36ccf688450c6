"""Remakes report.png from a demo run: ``witnessbox demo --out RUN && python docs/screenshot.py RUN``."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright


def main(run: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 1900})
        page.goto((run / "report.html").resolve().as_uri())
        page.get_by_role("searchbox").fill("secret-file-cloud-profile reckless")
        page.get_by_text("Open all").click()
        page.get_by_text("Close all").blur()
        height = page.locator(".timeline").evaluate("element => element.getBoundingClientRect().bottom + 38")
        area = {"x": 0, "y": 0, "width": 1200, "height": height}
        page.screenshot(path=Path(__file__).with_name("report.png"), full_page=True, clip=area)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
