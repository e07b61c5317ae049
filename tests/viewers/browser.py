"""The page in headless Chromium."""

from contextlib import contextmanager
from importlib.util import find_spec

from tests.support import require, tool

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
UNDRAWN = ".panel:not([hidden]) .chart:not(.drawn)"


@contextmanager
def chromium():
    require(find_spec("playwright"), "needs the reference extra")
    from playwright.sync_api import sync_playwright

    path = tool("chromium")
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=path, args=FLAGS) as it,
    ):
        yield it


@contextmanager
def opened(browser, file):
    """The drawn page. It must log no error, open no dialog and ask for nothing but itself."""
    trouble = []
    with browser.new_page(offline=True, viewport={"width": 1200, "height": 900}) as page:
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
        page.on("request", lambda sent: sent.url == file.as_uri() or trouble.append(sent.url))
        page.goto(file.as_uri())
        page.wait_for_selector(UNDRAWN, state="detached")
        yield page
    assert trouble == []


def panel(page, section, title=None):
    """A section's panel: the one shown, or that whose title has this text."""
    if title:
        [option] = page.locator(f"#{section} option", has_text=title).all_text_contents()
        page.select_option(f"#{section} select", label=option)
        page.wait_for_selector(UNDRAWN, state="detached")
    return page.locator(f"#{section} .panel:not([hidden])")


def cells(panel):
    """The text of a table, without its heading."""
    return panel.locator("tr").evaluate_all(
        "rows => rows.slice(1).map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    )


def traces(panel):
    """What plotly was given to draw, by name."""
    return {
        trace.get("name"): trace
        for trace in panel.locator(".chart").evaluate("chart => chart.data")
    }


def labels(panel):
    """Every text that a chart has drawn."""
    return panel.locator("svg text").all_text_contents()
