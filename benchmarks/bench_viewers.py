"""The page and the exports for viewers, on the IREE benchmark's capture. They have no peer."""

import statistics
import time
from pathlib import Path

from benchmarks.harness import Bench, measure, peer, show, size, verdict

DISPATCHES = 320_000
OPENED_DISPATCHES = 1_000_000
OPENING_GOAL_SECONDS = 3


def run(bench: Bench) -> None:
    output = bench.folder / "output"
    capture_bytes = _ingest(bench, "--dispatches", DISPATCHES * bench.scale)
    print(f"Viewers, on a capture of {capture_bytes / 1e6:,.0f} MB")
    for command in (["html"], *(["export", kind] for kind in ("pprof", "folded", "perfetto"))):
        cost = bench.time(bench.arrowprof(*command, "-o", output))
        show(f"{command[-1]}, to {size(output) / 1e3:,.0f} kB", cost)

    page = bench.folder / "page.html"
    _ingest(bench, "--dispatches", OPENED_DISPATCHES, "--counters", 0)
    measure(bench.arrowprof("html", "-o", page))
    seconds = statistics.median(seconds_to_open(page) for _ in range(bench.repeats))
    print(
        f"The page of {OPENED_DISPATCHES:,} dispatches, {size(page) / 1e6:.1f} MB, opens in "
        f"{seconds:.2f} s{verdict(f'{OPENING_GOAL_SECONDS} s', seconds < OPENING_GOAL_SECONDS)}"
    )


def seconds_to_open(file: Path) -> float:
    """In a new headless Chromium, from asking for the file until its charts are on the screen."""
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=peer("chromium")) as browser,
    ):
        page = browser.new_page(offline=True)
        started = time.perf_counter()
        page.goto(file.as_uri())
        page.wait_for_function("() => document.querySelector('[data-state=drawn] canvas')")
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return time.perf_counter() - started


def _ingest(bench: Bench, *options: object) -> int:
    """Makes the lake anew, and returns the size of its capture."""
    capture = bench.folder / "big.ireeprof"
    bench.remove_lake()
    bench.generate("make_ireeprof.py", capture, *options)
    measure(bench.arrowprof("ingest", capture))
    return size(capture)
