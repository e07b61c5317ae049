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
UNDRAWN = ".panel:not([hidden]) .chart:not([data-state=drawn])"
WIDE, NARROW = {"width": 1200, "height": 900}, {"width": 390, "height": 800}


@contextmanager
def chromium():
    require(find_spec("playwright"), "needs the reference extra")
    from playwright.sync_api import sync_playwright

    path = tool("chromium")
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=path, args=FLAGS) as browser,
    ):
        yield browser


@contextmanager
def opened(browser, file):
    """The drawn page. It must log no error, open no dialog and ask for nothing but itself."""
    trouble = []
    with browser.new_page(offline=True, viewport=WIDE) as page:
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
        page.on("request", lambda sent: sent.url == file.as_uri() or trouble.append(sent.url))
        page.goto(file.as_uri())
        wait_until_drawn(page)
        yield page
    assert not trouble, trouble


def wait_until_drawn(page):
    page.wait_for_selector(UNDRAWN, state="detached")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def panel(page, section, title=None):
    """A section's panel: the one shown, or that whose title has this text."""
    if title:
        [option] = page.locator(f"#{section} .menu option", has_text=title).all_text_contents()
        page.select_option(f"#{section} .menu", label=option)
        wait_until_drawn(page)
    return page.locator(f"#{section} .panel:not([hidden])")


def cells(panel):
    """The text of a table, without its heading."""
    return panel.locator("tr:not(.headings)").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    )


def findings(page):
    """The sentences at the top, each after its topic."""
    texts = [text.strip() for text in page.locator("#findings :is(dt, dd)").all_text_contents()]
    return [f"{topic}: {text}" for topic, text in zip(texts[::2], texts[1::2], strict=True)]


def tip(target, **position):
    """The lines of the tooltip, with the pointer over an element."""
    target.hover(position=position or None)
    return target.page.locator("#tooltip:not([hidden]) > *").all_text_contents()


def colour(panel, x, y):
    """That of a pixel of the panel's canvas, as red, green, blue and alpha."""
    read = "(canvas, [x, y]) => [...canvas.getContext('2d').getImageData(x, y, 1, 1).data]"
    return panel.locator("canvas").evaluate(read, [x, y])
