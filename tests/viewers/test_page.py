"""`html`: what Chromium shows of one lake and of a comparison, and what the page leaves out."""

import re
from html import unescape

import pytest

from arrowprof import Lake
from arrowprof.core.errors import QueryError
from arrowprof.core.quantities import quantity
from arrowprof.viewers import queries
from arrowprof.viewers.page.comparison import diff_section
from arrowprof.viewers.page.parts import LIMITS
from tests.support import DATA, cli, rows
from tests.viewers.browser import (
    NARROW,
    WIDE,
    cells,
    chromium,
    colour,
    findings,
    opened,
    panel,
    tip,
    wait_until_drawn,
)
from tests.viewers.captures import (
    AWKWARD,
    DEPTH,
    HUGE_TICKS,
    LONG_NAMES,
    LONGEST_OF_MANY,
    MANY,
    MARKUP,
    SPIKE_BYTES,
)

SETS = ("data", "markup", "many", "stacks", "stripped", "deep", "crowd", "roofs", "history")


def lane(index):
    """How far down the canvas a lane is, if those above it have one level each."""
    return 45 + 33 * index


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def page(lake, browser, tmp_path_factory):
    file = tmp_path_factory.mktemp("page") / "page.html"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(queries, "BATCH_ROWS", 2048)  # So that a timeline has several blocks.
        cli(lake, "html", "-o", file, *(f"--select=set={name}" for name in SETS))
    with opened(browser, file) as page:
        yield page


@pytest.fixture(scope="module")
def review(lake, browser, tmp_path_factory):
    file = tmp_path_factory.mktemp("page") / "review.html"
    lake.html(file, base="set=base", head="set=head", select=["set=base", "set=head", "set=stacks"])
    with opened(browser, file) as page:
        yield page


def frame(flame, name):
    return flame.locator(".frame", has_text=re.compile(f"^{re.escape(name)}$"))


def frames_at(flame, depth):
    """The share of the width that each frame of a row has."""
    boxes = flame.locator(".frame").evaluate_all(
        "all => all.map(({style, textContent}) => [style.top, textContent, style.width])"
    )
    return {
        name: round(float(width[:-1])) for top, name, width in boxes if top == f"{18 * depth}px"
    }


def test_findings_are_stated_in_words(page):
    stated = findings(page)
    assert stated[0] == "Main cost: sort takes 73.3% of history: 11.01 µs over 8 runs."
    text = "\n".join(stated)
    assert re.search(r"Idle: Device 0 was idle for 36.4% of the 67.53 ms .*mlp_vulkan", text)
    assert re.search(r"Peak memory: device 0, \w+ reached 7.00 MB, in run \d+: many", text)
    assert "Main stall: InstrFetchStall is the reason for 15.1% of the stalls in" in text
    assert "Trend: sort went from 1.00 µs to 2.00 µs of history at commit c5." in stated
    assert "Incomplete: 1 input was cut short, and 1 input could not be read." in stated


def test_sources_and_their_health(page):
    formats = {row[0]: row[1:] for row in cells(panel(page, "sources", "By format"))}
    assert formats.keys() == {"eu_stall", "iree", "llvm", "perf", "pprof", "pytorch", "rocprof"}
    sources, _, cut_short, _, failed = formats["iree"]
    assert int(sources) == len(list(DATA.glob("iree/*.ireeprof"))) + 1
    assert (cut_short, failed) == ("1", "1")

    path, *rest = cells(panel(page, "sources", "sources"))[0]
    assert path.endswith("mlp_cpu_killed.ireeprof")
    assert rest[3:] == ["set=data", "partial", "1"]

    problems = cells(panel(page, "problems"))
    assert problems[0][0].endswith("<u>.ireeprof") and problems[0][2] == "error"
    assert any("dropped 41 queue-events" in message for *_, message in problems)


def test_top_symbols_are_per_metric(page):
    assert [row[:3] for row in cells(panel(page, "top-symbols", "cpu-clock:u"))] == [
        ["leaf threads", "189.00 ms", "80.9%"],
        ["middle threads", "32.00 ms", "13.7%"],
        ["worker threads", "12.50 ms", "5.4%"],
    ]


def test_the_flame_graph_has_widths_by_cost_and_zooms(page):
    flame = panel(page, "flame-graph", "cpu-clock:u")
    flame.get_by_label("By thread").check()
    assert frames_at(flame, 1)["green"] == round(100 * 78 / 233.5)
    frame(flame, "green").click()
    assert frames_at(flame, 1) == {"green": 100}
    assert frames_at(flame, 3)["worker"] == round(100 * 71.5 / 78)
    flame.get_by_text("Reset zoom").click()
    assert "blue" in frames_at(flame, 1)


def test_frames_too_narrow_to_draw_share_a_box(page):
    flame = panel(page, "flame-graph", "crowd")
    assert frames_at(flame, 2) == {"wide": 60, "400 frames too narrow to draw": 40}


def test_negative_costs_are_drawn_as_the_base(page):
    flame = panel(page, "flame-graph", "delta")
    assert frames_at(flame, 2) == {"kept": 100}
    flame.get_by_label("Widths").select_option(label="Base")
    assert frames_at(flame, 2) == {"freed": 100}
    assert tip(frame(flame, "main"))[1] == "Total: 30 ns to 10 ns (-66.7%)"


def test_a_path_does_not_split_where_only_some_recordings_name_a_library(page):
    flame = panel(page, "flame-graph", "wall")
    assert [frames_at(flame, depth) for depth in (1, 2)] == [{"[libc.so]": 100}, {"main": 100}]
    assert frames_at(flame, 3) == {"walk": 60, "parse": 40}
    assert "Only some recordings have names for libc.so" in flame.inner_text()


def test_a_program_keeps_its_frames_beside_a_recording_without_its_names(page):
    flame = panel(page, "flame-graph", "mixed")
    assert frames_at(flame, 1) == {"main": 80, "[app]": 20}
    assert "Only some recordings" not in flame.inner_text()


def test_a_search_counts_each_stack_once(page):
    flame = panel(page, "flame-graph", "wall")
    for text, matched in (("WALK", "60.0%, 600 ns"), ("scan|copy", "60.0%"), ("(", "0.0%")):
        flame.get_by_label("Search functions").fill(text)
        assert flame.locator("output").inner_text().startswith(f"Matched: {matched}")
    flame.get_by_label("Search functions").fill("sca")
    assert flame.locator(".match").all_text_contents() == ["scan"]
    flame.get_by_label("Search functions").fill("")


def test_inlined_frames_and_the_inverted_view(page):
    flame = panel(page, "flame-graph", "wall")
    inlined = ["scan", "Total: 300 ns (30.0%)", "Self: 300 ns (30.0%)", "inlined, app"]
    assert tip(frame(flame, "scan")) == inlined
    flame.get_by_label("View").select_option(label="Inverted")
    assert frames_at(flame, 1) == {"walk": 40, "scan": 30, "copy": 30}
    flame.get_by_label("Inlined frames").uncheck()
    assert frames_at(flame, 1) == {"walk": 40, "parse": 30, "copy": 30}
    flame.get_by_label("Inlined frames").check()
    flame.get_by_label("View").select_option(label="Top down")


def test_callers_and_callees_are_the_commands(lake, page):
    flame = panel(page, "flame-graph", "wall")
    frame(flame, "main").click()
    flame.locator(".callees").get_by_text("walk").click()
    with lake.session("set=stacks") as session:
        for noun, ask in (("caller", session.callers), ("callee", session.callees)):
            expected = ask("walk").project(f"{noun}, value, percent").fetchall()
            assert dict(cells(flame.locator(f".{noun}s"))) == {
                name: f"{value} ns ({percent:.1f}%)" for name, value, percent in expected
            }
    flame.get_by_text("Reset zoom").click()


def test_the_timeline_zooms_to_one_of_many_kernels_and_back(page):
    timeline = panel(page, "timeline", "many")
    canvas, in_view = timeline.locator("canvas"), timeline.locator("output")
    assert f"{MANY:,} dispatches." in timeline.inner_text()
    width = canvas.bounding_box()["width"]
    canvas.click(position={"x": width * LONGEST_OF_MANY / MANY, "y": lane(0)})
    assert in_view.inner_text() == "900 ns of 6.00 ms"
    kernel = [f"k{LONGEST_OF_MANY % 25}", f"300 ns, from {1000 * LONGEST_OF_MANY:,} ns"]
    assert tip(canvas, x=width / 2, y=lane(0))[:2] == kernel
    assert tip(canvas, x=0.9 * width, y=lane(1))[:2] == ["Idle", "700 ns, from 4,321,300 ns"]
    canvas.press("s")
    assert in_view.inner_text() == "1.80 µs of 6.00 ms"

    timeline.get_by_text("Reset zoom").click()
    assert in_view.inner_text() == "6.00 ms of 6.00 ms"
    quarter, half = ({"x": width / parts, "y": 5} for parts in (4, 2))
    canvas.drag_to(canvas, source_position=quarter, target_position=half)
    assert re.fullmatch(r"1\.(49|50|51) ms of 6.00 ms", in_view.inner_text())

    timeline.get_by_role("searchbox").fill("^k7$")
    timeline.get_by_role("searchbox").press("Enter")
    assert tip(canvas, x=width / 2, y=lane(0))[:2] == ["k7", "107 ns, from 7,000 ns"]
    timeline.get_by_role("searchbox").fill("")


def test_the_timeline_has_the_reports_gaps_and_each_launch(lake, page):
    timeline = panel(page, "timeline", "mlp_vulkan")
    canvas = timeline.locator("canvas")
    [(source_id,)] = rows(lake, "SELECT source_id FROM sources WHERE path LIKE '%mlp_vulkan%'")
    with lake.session(f"source_id={source_id}") as session:
        gaps = session.report("idle-gaps", limit=2).project("idle_ns").fetchall()
        [(name, latency_ns)] = session.sql(
            """SELECT work.name, work.start_ns - call.start_ns
               FROM _spans AS work JOIN _launches USING (span_id)
               JOIN _spans AS call ON call.span_id = origin_id
               WHERE work.kind = 'kernel' ORDER BY work.duration_ns DESC LIMIT 1"""
        ).fetchall()
    for (idle_ns,) in gaps:
        timeline.get_by_text("Next longest gap").click()
        assert timeline.locator("output").inner_text().startswith(quantity(3 * idle_ns, "ns"))

    timeline.locator(".legend").get_by_text(name).click()
    box = canvas.bounding_box()
    tips = (tip(canvas, x=box["width"] / 2, y=y) for y in range(lane(1), int(box["height"]), 15))
    launch = next(lines[-1] for lines in tips if lines[:1] == [name])
    assert launch.startswith(f"{quantity(latency_ns, 'ns')} after its launch by queue_")

    timeline = panel(page, "timeline", "synthetic_amd")
    assert "135 dispatches. Not shown: 9 more, with no time" in timeline.inner_text()


def test_a_deep_stack_has_all_its_levels_below_the_devices(page):
    timeline = panel(page, "timeline", "deep.json")
    canvas = timeline.locator("canvas")
    assert tip(canvas, x=500, y=lane(0))[0] == "gemm"
    timeline.get_by_role("searchbox").fill(f"f{DEPTH - 1}")
    timeline.get_by_role("searchbox").press("Enter")
    bottom = canvas.bounding_box()["height"]
    names = [tip(canvas, x=500, y=bottom - up)[0] for up in (24, 8)]
    assert names == [f"f{DEPTH - 2}", f"f{DEPTH - 1}"]


def test_a_kernel_has_one_colour_in_every_run_and_page(page, review):
    def first_kernel(page, title):
        return colour(panel(page, "timeline", title), 5, lane(0))

    painted = first_kernel(page, "<i>&amp;")
    assert painted[3] == 255
    assert first_kernel(review, "set=base") == first_kernel(review, "set=head") == painted
    assert colour(panel(review, "timeline"), 1110, lane(0)) != painted


def test_memory_keeps_its_peak_among_many_changes(page):
    memory = panel(page, "memory", "many")
    assert re.search(r"of 12,000 changes: the highest, the lowest", memory.inner_text())
    assert tip(memory.locator("svg"))[1].endswith(f"peak {quantity(SPIKE_BYTES, 'bytes')}")
    kinds = "pool_materialization", "pool_reservation", "queue_allocation"
    legend = panel(page, "memory", "mlp_cpu.ireeprof").locator(".legend li")
    assert legend.all_text_contents() == [f"device 0, {kind}" for kind in kinds]


def test_the_roofline_has_the_reports_kernels(lake, page):
    roofline = panel(page, "roofline")
    expected = lake.report("roofline", select="set=roofs").to_pylist()
    assert [(row[0], row[3]) for row in cells(roofline)] == [
        (f"● {row['kernel']}", row["verdict"]) for row in expected
    ]
    roofs = [text for text in roofline.locator("svg text").all_text_contents() if ": " in text]
    assert roofs == ["VALU F32: 120,001", "MFMA BF16: 650,001", "HBM: 4,001 GB/s"]
    dots = roofline.locator("circle")
    assert dots.count() == sum(row["gflops"] > 0 for row in expected)
    first = next(row for row in expected if row["gflops"] > 0)
    assert tip(dots.first)[1].endswith(f"at {first['ai_hbm']:.4g} FLOPs per byte")
    roofline.get_by_label("Memory").select_option(label="L1")
    assert tip(dots.first)[1].endswith(f"at {first['ai_l1']:.4g} FLOPs per byte")


def test_stalls_are_split_by_reason(lake, page):
    parts = panel(page, "stall-reasons", "2devices").locator(".stack span")
    shown = {}
    for text in parts.evaluate_all("parts => parts.map(part => part.dataset.tip)"):
        reason, samples = re.match(r"(\w+): ([\d,]+)", text).groups()
        shown[reason] = shown.get(reason, 0) + int(samples.replace(",", ""))
    expected = rows(
        lake,
        """SELECT reason, sum(stalled_samples) FROM eu_stall_reasons JOIN sources USING (source_id)
           WHERE path LIKE '%2devices.csv' GROUP BY reason""",
    )
    assert shown == dict(expected)


def test_trends_have_their_change_points(page):
    charts = panel(page, "trends", "Along commit")
    assert charts.locator("h3").all_text_contents()[::2] == ["sort", "load"]
    sort = charts.locator("svg").first
    assert sort.locator("text.step").all_text_contents() == ["+99.9%"]
    lines = tip(sort.locator(".dot").nth(5))
    assert lines == ["commit c5", "2.00 µs, over 1 run", "Change point: 1.00 µs to 2.00 µs"]
    steps = cells(panel(page, "trends", "change point"))
    assert steps[0] == ["sort", "history", "c5", "c4", "1.00 µs", "2.00 µs", "+99.9%"]


def test_charts_mark_inputs_that_were_cut_short(page):
    for section, title in (("timeline", "killed"), ("top-symbols", "host_time")):
        assert "mlp_cpu_killed.ireeprof" in panel(page, section, title).inner_text()
        assert page.inner_text(f"#{section} .menu option:checked").endswith("cut short")
    assert panel(page, "timeline", "mlp_cpu.ireeprof").locator(".cut-short").count() == 0


def test_the_diff_has_intervals_and_each_sides_runs(review):
    changes = cells(panel(review, "diff", "significant"))
    [grown] = (row[1:] for row in changes if row[0].startswith("grown"))
    interval = "+291.6% to +308.6%"
    assert grown == ["wall", "100 ns", "400 ns", "+300.0%", interval, "", "3 vs 2", "regressed"]
    same = ["same", "device_time", "100 ns", "100 ns", "+0.0%", "", "", "1 vs 1", "unchanged"]
    assert same in cells(panel(review, "diff", "other figure"))
    text = review.inner_text("#diff")
    assert "Base: set=base (4 runs). Head: set=head (3 runs)." in text
    assert "its noise is unknown" in text
    assert findings(review)[1].startswith(
        "Verdict: shrunk improved by 66.7%: wall 300 ns to 100 ns, in 3 runs against 2."
    )
    assert "Main cost: grown takes 80.0% of wall: 800 ns over 2 runs of the head." in findings(
        review
    )


def test_the_verdict_names_what_appeared_or_vanished(lake, review):
    assert re.match(r"Verdict: \w+ vanished: \w+ \d+ ns to 0 ns", findings(review)[2])
    with lake.session() as session:
        verdicts = diff_section(session.diff("set=head", "set=base", metrics="wall")).findings
    [text] = (verdict.text for verdict in verdicts if verdict.name == "dropped")
    assert text.startswith("appeared: wall 0 ns to 50 ns, in 2 runs against 3")


def test_a_comparisons_flame_graph_sets_mean_runs_against_each_other(review):
    flame = panel(review, "flame-graph")
    assert frames_at(flame, 2) == {"grown": 80, "shrunk": 20}
    assert tip(frame(flame, "grown"))[1] == "Total: 100 ns to 400 ns (+300.0%)"
    assert frame(flame, "grown").get_attribute("style").endswith(" 25)")  # Hues: red and blue.
    assert frame(flame, "shrunk").get_attribute("style").endswith(" 255)")
    flame.get_by_label("Widths").select_option(label="Base")
    assert frames_at(flame, 2) == {"shrunk": 67, "grown": 22, "dropped": 11}


def test_a_diff_needs_both_sides(lake, tmp_path):
    result = cli(lake, "html", "-o", tmp_path / "page.html", "--base", "set=base", status=2)
    assert "the head needs at least one label" in result.stderr


def test_menus_and_legends_tell_their_entries_apart(page, review):
    runs = review.locator("#timeline .menu option").all_text_contents()
    assert {run.partition(": ")[2] for run in runs} == {
        f"7_counter_collection.csv (set={side})" for side in ("base", "head")
    }
    assert review.get_by_label(re.compile("^Run")).count() == 1
    legend = panel(page, "timeline", "<i>&amp;").locator(".legend li", has_text="void gemm")
    first, second = legend.all_text_contents()
    assert " A, " in first and " B, " in second and len(first) < 60


def test_long_names_are_whole_in_tooltips(page):
    timeline = panel(page, "timeline", "<i>&amp;")
    assert tip(timeline.locator("canvas"), x=1100, y=lane(0))[0] == LONG_NAMES[1]
    assert tip(timeline.locator(".legend li").last) == [LONG_NAMES[1]]


def test_names_with_markup_stay_text(page):
    timeline = panel(page, "timeline", "<i>&amp;_counter_collection.csv")
    assert {MARKUP, AWKWARD} <= set(timeline.locator(".legend li").all_text_contents())
    assert tip(timeline.locator("canvas"), x=5, y=lane(0))[0] == MARKUP
    assert cells(panel(page, "stall-reasons", "stalls.csv"))[0][0] == MARKUP
    flame = panel(page, "flame-graph", "cycles")
    flame.get_by_label("By thread").check()
    assert MARKUP in frames_at(flame, 1)
    assert page.locator("img, b, i, u").count() == 0


def test_after_back_the_menus_match_the_panels(review):
    def state():
        shown = panel(review, "diff")
        return review.inner_text("#diff .menu option:checked"), shown.inner_text()

    panel(review, "diff", "significant")
    first = state()
    panel(review, "diff", "other figure")
    second = state()
    review.goto("about:blank")
    review.go_back()
    wait_until_drawn(review)
    assert state() == second
    review.go_back()
    wait_until_drawn(review)
    assert state() == first != second


@pytest.mark.parametrize("name", ["page", "review"])
def test_a_narrow_window_shows_every_figure(name, request):
    page = request.getfixturevalue(name)
    page.set_viewport_size(NARROW)
    wait_until_drawn(page)
    shown = page.locator(".panel:not([hidden]) :is(td, svg, canvas, .frame), select, dd")
    edges = shown.evaluate_all("all => all.map(each => each.getBoundingClientRect().right)")
    page.set_viewport_size(WIDE)
    wait_until_drawn(page)
    assert NARROW["width"] / 2 < max(edges) <= NARROW["width"]


def test_the_dark_theme_reaches_the_canvas(page):
    timeline = panel(page, "timeline")
    assert colour(timeline, 3, 1) == [255, 255, 255, 255]
    page.emulate_media(color_scheme="dark")
    wait_until_drawn(page)
    red, green, blue, _ = colour(timeline, 3, 1)
    background = page.locator("#timeline").evaluate("own => getComputedStyle(own).backgroundColor")
    page.emulate_media(color_scheme="light")
    assert background == f"rgb({red}, {green}, {blue})" and max(red, green, blue) < 64


def test_the_page_counts_what_it_leaves_out(lake, browser, tmp_path, monkeypatch):
    limits = {"table_rows": 10, "symbols": 1, "spans": 3, "stack_frames": 10}
    for limit, most in limits.items():
        monkeypatch.setitem(LIMITS, limit, most)
    file = tmp_path / "page.html"
    lake.html(file, select=[f"set={name}" for name in ("fleet", "huge", "passes", "stacks")])
    text = unescape(file.read_text("utf-8"))
    assert "10 of 19 sources" in text
    assert "The latest 3 of 15 runs" in text  # The two passes are one run, with one dispatch.
    assert "Not shown: 1 run whose dispatches have no time" in text
    assert f"{HUGE_TICKS:,} ticks in all" in text
    assert "1.50 µs in all, over 15 runs. Not shown: 1 smaller symbol, with 6.7% of it." in text
    assert "the callers in the 2 lightest stacks, which have 30.0% of the cost" in text
    with opened(browser, file) as page:
        flame = panel(page, "flame-graph")
        assert frames_at(flame, 1) == {"[libc.so]": 70, "(lightest stacks)": 30}
        assert frames_at(flame, 2) == {"main": 70, "copy": 30}


def test_an_empty_lake_is_an_error(tmp_path):
    lake = Lake(tmp_path / "empty.lake")
    lake.ingest(DATA / "llvm/runs/run1.profraw")
    lake.forget(source_ids=[1])
    with pytest.raises(QueryError, match="the lake has no sources"):
        lake.html(tmp_path / "page.html")
