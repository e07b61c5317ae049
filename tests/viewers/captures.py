"""Made-up captures, each in a folder that says what it is for."""

import shutil

from tests.formats.iree import writer as iree
from tests.formats.perf import writer as perf
from tests.formats.pprof import writer as pprof
from tests.formats.pytorch import writer as pytorch
from tests.formats.rocprof import writer as amd
from tests.support import DATA

MARKUP = "</script><img src=x onerror=alert(1)><b>&lt;%{x}"
AWKWARD = "a;b<'é'>(int) 2"
EPOCH_NS = 1_800_000_000_000_000_001
"""Too large for a double to hold."""
HOUR_NS = 3600 * 10**9
OVERLAPPING_STARTS = [0, 30, 60, 60, 160, 500]
"""Of dispatches that each take 100 ns."""
LONG_NAMES = [f"void gemm<{'Tile<int>, ' * 40}{kind}, {'Tile<int>, ' * 40}>()" for kind in "AB"]
"""Over 800 characters, and alike but for the middle."""
MANY = 6000
LONGEST_OF_MANY = 4321
SPIKE_BYTES = 7_000_000
HUGE_TICKS = 2**63 + 1
DEPTH = 50
BUFFER_ALLOCATE, BUFFER_FREE = 9, 10


def write(root):
    makers = markup, overlap, many, huge, stacks, stripped, deep, crowd, roofs, fleet, passes
    for make in (*makers, base, head):
        folder = root / make.__name__
        folder.mkdir(parents=True)
        make(folder)
    return root


def markup(folder):
    kernels = enumerate((MARKUP, AWKWARD, *LONG_NAMES), 1)
    runs = (amd.dispatch(id, kernel, start=200 * id, SQ_WAVES=id) for id, kernel in kernels)
    amd.write_csv(folder, *runs, name="<i>&amp;")
    stalls = ("Control", "Pipe", "Send", "Dist", "Sbid", "Sync", "InstrFetch", "Other")
    header = "IP[Address],Active[Events]," + "".join(f"{name}Stall[Events]," for name in stalls)
    row = f"{MARKUP}!0x00000010,1,2,3,0,0,0,0,0,0,"
    (folder / "stalls.csv").write_text(f"\n=== Device #0 Metrics ===\n\n{header}\n{row}\n")
    threads = [perf.comm(MARKUP), perf.comm("two\nlines", pid=2)]
    samples = [perf.sample(0x1000), perf.sample(0x1000, pid=2)]
    (folder / "perf.data").write_bytes(perf.file([*threads, *samples]))
    (folder / "<u>.ireeprof").write_bytes(b"IRPF" + bytes(40))


def overlap(folder):
    runs = (
        amd.dispatch(id, f"k{id}", start=EPOCH_NS + start, SQ_WAVES=id, TCC_HIT=7)
        for id, start in enumerate(OVERLAPPING_STARTS, 1)
    )
    amd.write_csv(folder, *runs)


def many(folder):
    """A dispatch and a short-lived buffer every microsecond, with 25 kernels. A tick is 1 ns."""
    times = range(1000, 1000 * (MANY + 1), 1000)
    kernels = (iree.function(index, f"k{index}".encode()) for index in range(25))
    runs = (
        iree.dispatch(ns, ns + (300 if n == LONGEST_OF_MANY else 100 + n % 25), ordinal=n % 25)
        for n, ns in enumerate(times)
    )
    events = (
        iree.record("I16xq72xQ48x", kind, ns + delay, SPIKE_BYTES if ns == 4_321_000 else 100)
        for ns in times
        for kind, delay in ((BUFFER_ALLOCATE, 0), (BUFFER_FREE, 1))
    )
    content = iree.bundle(
        iree.chunk("executable-functions", *kernels),
        iree.chunk("clock-correlations", iree.clock(1, 1), iree.clock(10**9, 10**9)),
        iree.chunk("dispatch-events", *runs),
        iree.chunk("memory-events", *events),
    )
    (folder / "many.ireeprof").write_bytes(content)


def huge(folder):
    """It has no clock, so its dispatch has ticks and no time."""
    kernels = iree.chunk("executable-functions", iree.function(0, b"slow"))
    runs = iree.chunk("dispatch-events", iree.dispatch(1, 1 + HUGE_TICKS))
    (folder / "huge.ireeprof").write_bytes(iree.bundle(kernels, runs))


def profile(file, stacks, hour, metric="wall"):
    samples = (pprof.Sample(stack, [cost]) for stack, cost in stacks.items())
    pprof.write(
        file, *samples, types=[f"{metric}/nanoseconds"], time_nanos=EPOCH_NS + hour * HOUR_NS
    )


def stacks(folder):
    """One program twice, with libc's names and without."""
    named = {
        "libc.so!start;libc.so!call>enter;main;parse>scan": 300,
        "libc.so!start;libc.so!call>enter;main;walk;walk;walk;libc.so!copy": 200,
        "libc.so!start;libc.so!call>enter;main;parse;libc.so!copy": 100,
    }
    profile(folder / "named.pprof", named, 0)
    profile(folder / "unnamed.pprof", {"libc.so!;libc.so!;main;walk": 400}, 1)


def stripped(folder):
    """One program twice, with its own names and without."""
    profile(folder / "named.pprof", {"main;fill": 60, "main;fill;libc.so!copy": 20}, 3, "mixed")
    profile(folder / "unnamed.pprof", {"app!;app!;libc.so!copy": 20}, 4, "mixed")


def deep(folder):
    """A kernel, and a stack of Python functions that is taller than the timeline."""
    calls = (pytorch.span("python_function", f"f{n}", n, 200 - n) for n in range(DEPTH))
    (folder / "deep.json").write_bytes(pytorch.trace([*calls, pytorch.kernel(1, "gemm", 0, 200)]))


def crowd(folder):
    costs = {f"main;f{index}": 1 for index in range(400)} | {"main;wide": 600}
    profile(folder / "crowd.pprof", costs, 2, "crowd")
    profile(folder / "delta.pprof", {"main;kept": 10, "main;freed": -30}, 5, "delta")


def roofs(folder):
    for name in ("pmc_perf.csv", "roofline.csv", "sysinfo.csv"):
        shutil.copy(DATA / "bottlenecks" / name, folder)


def history(root):
    """Eight commits, in which `sort` doubles at c5."""
    for commit in range(8):
        costs = {"main;sort": (2000 if commit >= 5 else 1000) + commit % 3, "main;load": 500}
        profile(root / f"c{commit}" / "cpu.pprof", costs, 10 + commit, "history")
    return root


def fleet(folder):
    for host in range(1, 15):
        amd.write_csv(folder / str(host), amd.dispatch(1, start=host, SQ_WAVES=1), gpus=())


def passes(folder):
    for number, counter in enumerate(("SQ_WAVES", "TCC_HIT"), 1):
        amd.write_csv(folder / f"pmc_{number}", amd.dispatch(1, "twice", **{counter: 5}))


def side(folder, kernels, profiles, first_hour):
    runs = (amd.dispatch(id, kernel, SQ_WAVES=1) for id, kernel in enumerate(kernels, 1))
    amd.write_csv(folder, *runs)
    for hour, stacks in enumerate(profiles, first_hour):
        profile(folder / f"{hour}.pprof", stacks, hour)


def base(folder):
    profiles = (
        {"main;grown": cost, "main;shrunk": 300, "main;dropped": 50} for cost in (99, 100, 101)
    )
    side(folder, (MARKUP, "same", "gone"), profiles, 20)


def head(folder):
    profiles = ({"main;grown": cost, "main;shrunk": 100} for cost in (399, 401))
    side(folder, (MARKUP, MARKUP, MARKUP, "same"), profiles, 30)
