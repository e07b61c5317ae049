"""NVIDIA's files: from an export to `span-stats` against pandas, and a report to its roofline."""

from benchmarks.harness import Bench, show
from tests.formats.nsight import writer

KERNELS = 500_000
LAUNCHES = 2000
METRICS = 1200
"""About as many as `--set full` collects."""

GROUP = """
import sqlite3, sys, pandas
database = sqlite3.connect(sys.argv[1])
names = pandas.read_sql("SELECT * FROM StringIds", database, index_col="id").value
for table, name in [("KERNEL", "demangledName"), ("RUNTIME", "nameId")]:
    rows = pandas.read_sql(f"SELECT * FROM CUPTI_ACTIVITY_KIND_{table}", database)
    durations = (rows.end - rows.start).groupby(rows[name].map(names))
    print(durations.agg(["count", "sum", "mean", "median", "min", "max", "std"]).to_csv())
"""


def run(bench: Bench) -> None:
    pandas, export = bench.python_with("pandas"), bench.folder / "trace.sqlite"
    writer.write_export(export, *_events(KERNELS * bench.scale))
    ours = [bench.arrowprof("ingest", export), bench.arrowprof("report", "span-stats")]
    title, theirs = "Nsight Systems, ingest and span-stats", [[pandas, "-c", GROUP, export]]
    bench.compare(title, ours, "pandas read and group", theirs, before=bench.remove_lake)
    bench.show_lake_size(export)

    report, count = bench.folder / "kernels.ncu-rep", LAUNCHES * bench.scale
    others = {f"sm__counter_{number}.sum": number * 1.5 for number in range(METRICS)}
    launches = (writer.launch(f"kernel_{n % 50}", 32 * n, others=others) for n in range(count))
    report.write_bytes(writer.report(*launches))
    print(f"Nsight Compute, {count:,} launches of {METRICS:,} metrics")
    show("ingest", bench.time(bench.arrowprof("ingest", report), before=bench.remove_lake))
    show("roofline", bench.time(bench.arrowprof("report", "roofline")))


def _events(kernels):
    for id in range(1, kernels + 1):
        at, name = id * 10_000, f"void elementwise_kernel<{id % 200}>(int, Functor<float>)"
        yield writer.call("cudaLaunchKernel_v7000", at, at + 4000 + id % 997, id)
        yield writer.kernel(name, at + 6000, at + 8000 + id % 4999, id)
