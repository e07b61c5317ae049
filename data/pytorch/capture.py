"""Write cpu.pt.trace.json.gz, and the profiler's own sums for it. Run it in this folder."""

import csv
import gzip
import re
from pathlib import Path

import torch
from torch.profiler import ProfilerActivity, profile, record_function, schedule

model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 8))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
with profile(
    activities=[ProfilerActivity.CPU],
    schedule=schedule(wait=0, warmup=1, active=2, repeat=1),
    record_shapes=True,
    profile_memory=True,
    with_stack=True,
) as profiler:
    for _ in range(3):
        with record_function("next batch"):
            batch = torch.cat([torch.randn(4, 64), torch.randn(4, 64)])
        model(batch).sum().backward()
        optimizer.step()
        profiler.step()

plain = Path("cpu.pt.trace.json")
profiler.export_chrome_trace(plain.name)
text = re.sub(rb'"host_name": "[^"]*"', b'"host_name": "host"', plain.read_bytes())
Path("cpu.pt.trace.json.gz").write_bytes(gzip.compress(text, mtime=0))
plain.unlink()

with Path("cpu.key_averages.csv").open("w") as output:
    rows = csv.writer(output, lineterminator="\n")
    rows.writerow(["name", "count", "cpu_time_total", "self_cpu_time_total"])
    for row in profiler.key_averages():
        if row.key.startswith("aten::"):
            times = (f"{time:.3f}" for time in (row.cpu_time_total, row.self_cpu_time_total))
            rows.writerow([row.key, row.count, *times])
