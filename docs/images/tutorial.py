"""Walks through tutorial.md in Chromium, and draws its pictures. Needs Playwright and `chromium`.

The boxes and verdicts come from the demo's own list of calls.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from fewcall.cli.demo import RECORDING, TRUTH
from fewcall.events import Mark
from fewcall.tables import read_marks

FEWCALL = (sys.executable, "-m", "fewcall")
EVALUATE = """async () => {{
  const {{ state }} = await import("./js/state.js");
  const plot = (await import("./js/axes.js")).plotOf(document.querySelector("#timeline"));
  return {};
}}"""


def evaluate(page: Page, script: str) -> Any:
    return page.evaluate(EVALUATE.format(script))


def wait_for(page: Page, script: str) -> None:
    while not evaluate(page, script):
        page.wait_for_timeout(100)


def press(page: Page, key: str) -> None:
    page.keyboard.press(key)
    page.wait_for_selector("text=All work saved")


def keep(name: str, picture: bytes) -> None:
    """With few colours, as a spectrogram's noise hardly compresses."""
    image = Image.open(io.BytesIO(picture)).convert("RGB")
    image.quantize(192, Image.Quantize.FASTOCTREE).save(Path(__file__).with_name(name), optimize=True)


def box(page: Page, call: Mark) -> None:
    origin = page.locator("#timeline").bounding_box()
    page.keyboard.down("Shift")
    for seconds, hz, button in zip(
        (call.start, call.end), call.band, (page.mouse.down, page.mouse.up), strict=True
    ):
        x, y = evaluate(page, f"[plot.x({seconds}), plot.y({hz})]")
        page.mouse.move(origin["x"] + x, origin["y"] + y)
        button()
    page.keyboard.up("Shift")
    page.wait_for_selector("text=All work saved")


def judge(page: Page, calls: list[Mark], number: int) -> None:
    page.wait_for_selector(".card[aria-selected=true]")
    for _ in range(number):
        if card := evaluate(page, "state.selected"):
            middle = (card["start"] + card["end"]) / 2
            press(page, "y" if any(call.start < middle < call.end for call in calls) else "n")


def search(page: Page, number: int) -> None:
    press(page, "f")
    wait_for(page, f"state.status.search.number === {number} && !state.status.search.running")
    wait_for(page, "state.selected && state.items.length")


def mark_stretches(page: Page, calls: list[Mark], number: int) -> None:
    page.click("#deal")
    for done in range(number):
        wait_for(page, f"state.step === 'recall' && state.recall?.done === {done}")
        stretch = evaluate(page, "state.recall.stretch")
        wait_for(page, f"Math.abs(state.view.start - {stretch['start']}) < state.view.span / 10")
        boxed = evaluate(page, "state.items")
        for call in calls:
            middle = (call.start + call.end) / 2
            has_box = any(one["start"] < middle < one["end"] for one in boxed)
            if stretch["start"] <= middle < stretch["end"] and not has_box:
                box(page, call)
        press(page, "Enter")


def walk(page: Page, calls: list[Mark]) -> None:
    page.wait_for_selector("#timeline[aria-busy=false]")
    page.fill("#label", calls[0].label)
    press(page, "Enter")
    page.fill("#high-khz", "8")
    press(page, "Enter")
    for call in calls[:5]:
        box(page, call)
    page.wait_for_selector(".card[data-loaded] >> nth=4")
    page.wait_for_timeout(1500)
    keep("mark.png", page.locator("#viewer").screenshot())

    search(page, 1)
    page.uncheck("#autoplay")
    judge(page, calls, 10)
    search(page, 2)

    page.click("#sample")
    page.wait_for_selector("[data-step=validate] .card")
    judge(page, calls, 100)
    page.fill("#wanted", "80")
    press(page, "Enter")
    page.locator(".card").nth(8).click()
    page.evaluate("document.querySelector('#cards').scrollTop = 0")
    page.wait_for_timeout(3000)
    keep("workbench.png", page.screenshot())
    mark_stretches(page, calls, 5)
    page.wait_for_selector("#recall-figure")


with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    subprocess.run([*FEWCALL, "demo", folder], check=True)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    command = [*FEWCALL, "open", RECORDING, "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline())
            walk(page, read_marks(Path(folder) / TRUTH))
        finally:
            server.terminate()
    work = Path(folder) / f"{RECORDING}.workbench"
    subprocess.run([*FEWCALL, "report", work], check=True)
    subprocess.run([*FEWCALL, "export", work, "-o", Path(folder) / "calls.csv"], check=True)
    page.goto((work / "report.html").as_uri())
    keep("count.png", page.locator("section[id^=label] .tiles").screenshot())
