"""`html`: what Chromium shows, and what the page says that it leaves out."""

import json
import re
from html import unescape

import pytest

from arrowprof import Lake
from arrowprof.core.errors import QueryError
from arrowprof.viewers.page.sections import LIMITS
from tests.support import DATA, cli, rows
from tests.viewers.browser import cells, chromium, labels, opened, panel, traces
from tests.viewers.captures import AWKWARD, HUGE_TICKS, MANY, MARKUP, SPIKE_BYTES


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def page(lake, browser, tmp_path_factory):
    file = tmp_path_factory.mktemp("page") / "page.html"
    selection = [f"--select=set={name}" for name in ("data", "markup", "base", "head")]
    cli(lake, "html", "-o", file, *selection, "--base", "set=base", "--head", "set=head")
    with opened(browser, file) as page:
        yield page


def source_of(lake, tmp_path, *names):
    """A page's HTML, and the content of its charts by kind."""
    lake.html(tmp_path / "page.html", select=[f"set={name}" for name in names])
    text = (tmp_path / "page.html").read_text("utf-8")
    charts = re.findall(r'data-kind="(\w+)"></div>\s*<script type=application/json>(.*?)<', text)
    return unescape(text), {kind: json.loads(content) for kind, content in charts}


def test_sources_and_their_health(page):
    formats = {row[0]: row[1:] for row in cells(panel(page, "sources"))}
    assert formats.keys() == {"eu_stall", "iree", "llvm", "perf", "rocprof"}
    sources, _, cut_short, _, failed = formats["iree"]
    assert (int(sources), cut_short, failed) == (len(list(DATA.glob("iree/*.ireeprof"))), "1", "1")

    _, path, *rest = cells(panel(page, "sources", "sources"))[0]
    assert path.endswith("mlp_cpu_killed.ireeprof")
    assert rest[2:] == ["set=data", "partial", "1"]

    problems = cells(panel(page, "problems"))
    assert problems[0][0] == "error" and problems[0][2].endswith("<u>.ireeprof")
    assert any("dropped 41 queue-events" in message for *_, message in problems)


def test_top_symbols_are_per_metric(page):
    assert [row[:3] for row in cells(panel(page, "top-symbols", "cpu-clock:u"))] == [
        ["leaf", "189.00 ms", "80.9%"],
        ["middle", "32.00 ms", "13.7%"],
        ["worker", "12.50 ms", "5.4%"],
    ]


def test_the_timeline_has_a_bar_per_dispatch(lake, page):
    shown = panel(page, "dispatch-timeline", "mlp_vulkan")
    expected = rows(
        lake,
        """SELECT sum(end_ns - start_ns) / 1e6 FROM dispatches JOIN sources USING (source_id)
           WHERE path LIKE '%/mlp_vulkan.ireeprof' GROUP BY kernel ORDER BY 1 DESC""",
    )
    *kernels, _, arrows = traces(shown).values()
    assert [sum(trace["x"]) for trace in kernels] == pytest.approx(
        [total_ms for (total_ms,) in expected]
    )
    assert shown.locator(".bars .point").count() == 60 + 80
    # Each kernel has an arrow from its submission, which is in the first row.
    assert arrows["y"] == [0, 1, None] * 60
    assert all(map(float.__le__, arrows["x"][::3], arrows["x"][1::3]))
    assert "device 0 for 63.6%" in shown.inner_text()

    shown = panel(page, "dispatch-timeline", "synthetic_amd")
    assert {f"device {d}, queue {q}" for d in (0, 1) for q in (0, 1)} <= set(labels(shown))
    assert "135 dispatches. Not shown: 9 more, with no time" in shown.inner_text()


def test_memory_has_a_line_per_kind(page):
    lines = traces(panel(page, "memory", "mlp_cpu.ireeprof"))
    kinds = "pool_materialization", "pool_reservation", "queue_allocation"
    assert {name: (len(line["y"]), max(line["y"])) for name, line in lines.items()} == {
        f"device 0, {kind}": (90, 202_752) for kind in kinds
    }


def test_stalls_are_split_by_reason(lake, page):
    bars = traces(panel(page, "stall-reasons", "2devices"))
    expected = rows(
        lake,
        """SELECT reason, sum(stalled_samples) FROM eu_stall_reasons JOIN sources USING (source_id)
           WHERE path LIKE '%2devices.csv' GROUP BY reason""",
    )
    assert {reason: sum(bar["x"]) for reason, bar in bars.items()} == dict(expected)


def test_the_flame_graph_has_widths_by_cost_and_zooms(page):
    shown = panel(page, "flame-graph", "cpu-clock:u")

    def frame(name):
        return shown.locator(".point", has_text=re.compile(f"^{name}$"))

    def width(name):
        return frame(name).bounding_box()["width"]

    assert width("green") / width("all") == pytest.approx(78 / 233.5, abs=0.005)
    frame("green").click(force=True)
    frame("blue").wait_for(state="detached")
    assert width("worker") / width("all") == pytest.approx(71.5 / 78, abs=0.005)


def test_the_diff_has_both_sides_and_its_warnings(page):
    assert [row for row in cells(panel(page, "diff")) if row[1] == "device_time"] == [
        [MARKUP, "device_time", "100 ns", "300 ns", "+200 ns", "+200.0%", "regressed"],
        ["gone", "device_time", "100 ns", "0 ns", "-100 ns", "-100.0%", "vanished"],
    ]
    same = ["same", "device_time", "100 ns", "100 ns", "0 ns", "+0.0%", "unchanged"]
    assert same in cells(panel(page, "diff", "other figure"))
    text = page.inner_text("#diff")
    assert "Base: set=base (1 run). Head: set=head (1 run)." in text
    assert "its noise is unknown" in text


def test_a_diff_needs_both_sides(lake, tmp_path):
    result = cli(lake, "html", "-o", tmp_path / "page.html", "--base", "set=base", status=2)
    assert "the head needs at least one label" in result.stderr


def test_names_with_markup_stay_text(page):
    assert {MARKUP, AWKWARD} <= {row[0] for row in cells(panel(page, "top-symbols", "device_time"))}
    assert MARKUP in labels(panel(page, "stall-reasons", "stalls.csv"))
    assert MARKUP in labels(panel(page, "flame-graph", "cycles"))

    timeline = panel(page, "dispatch-timeline", "<i>&amp;_counter_collection.csv")
    assert {MARKUP, AWKWARD} <= set(labels(timeline))
    timeline.locator(".bars .point").first.hover(force=True)
    assert timeline.locator(".hovertext .line").first.text_content() == MARKUP
    assert page.locator("img, b, i, u").count() == 0


def test_many_events_are_reduced_without_losing_time_or_peaks(lake, tmp_path):
    text, charts = source_of(lake, tmp_path, "many")
    bars, [line] = charts["timeline"], charts["memory"]
    assert len(bars) <= LIMITS["bars"]
    assert sum(bar["dispatches"] for bar in bars) == MANY
    assert sum(bar["busy_ns"] for bar in bars) == sum(100 + n % 25 for n in range(MANY))
    assert (bars[0]["kernel"], bars[0]["dispatches"], bars[0]["busy_share"]) == ("k2", 3, 0.14)
    assert "A bar stands for all that start on its queue within 3.00 µs" in text

    assert len(line["bytes"]) <= 3 * LIMITS["memory_steps"]
    assert (4_320_000, SPIKE_BYTES) in zip(line["times_ns"], line["bytes"], strict=True)
    assert line["bytes"][-1] == 0
    assert f"{len(line['bytes']):,} of 12,000 changes" in text
    assert "Not shown: 5 smaller symbols, with 18.2% of it." in text


def test_the_page_counts_what_it_leaves_out(lake, tmp_path, monkeypatch):
    monkeypatch.setitem(LIMITS, "table_rows", 10)
    text, charts = source_of(lake, tmp_path, "fleet", "huge", "deep")
    assert "10 of 16 sources" in text
    assert "The latest 12 of 14 runs" in text
    assert "Not shown: 1 run whose dispatches have no time" in text
    assert f"{HUGE_TICKS:,} ticks in all" in text

    # One stack is 3 deep and one 100, on top of the root and the thread.
    assert [frame["value"] for frame in charts["flame"]["frames"]] == [2000] * 5 + [1000] * 60
    assert "Not shown: 37 frames" in text


def test_the_least_of_queues_kernels_and_frames_are_left_out(lake, tmp_path, monkeypatch):
    for limit, most in {"queues": 3, "symbols": 1, "flame_frames": 4}.items():
        monkeypatch.setitem(LIMITS, limit, most)
    text, charts = source_of(lake, tmp_path, "data")
    assert "Not shown: the 1 least busy row." in text
    assert "Not shown: 3 kernels with fewer." in text
    frames = charts["flame"]["frames"]
    assert len(frames) == 4
    assert {frame["parent"] for frame in frames} <= {""} | {frame["id"] for frame in frames}


def test_a_later_pass_is_not_shown_or_counted_again(lake, tmp_path):
    text, _ = source_of(lake, tmp_path, "passes")
    assert text.count('data-kind="timeline"') == 1
    assert "100 ns in all, over 1 source." in text


def test_a_page_without_charts_has_no_library(lake, tmp_path):
    text, charts = source_of(lake, tmp_path, "huge")
    assert charts == {}
    assert len(text) < 20_000


def test_an_empty_lake_is_an_error(tmp_path):
    lake = Lake(tmp_path / "empty.lake")
    lake.ingest(DATA / "llvm/runs/run1.profraw")
    lake.forget(source_ids=[1])
    with pytest.raises(QueryError, match="the lake has no sources"):
        lake.html(tmp_path / "page.html")
