"""The codes of findings about Nsight Systems' exports."""

from arrowprof.core.diagnostics import Code, declared_in

WHOLE_GRAPHS = Code(
    "whole_graphs",
    "warning",
    "CUDA graphs were traced whole, so each launch is one kernel. See `--cuda-graph-trace=node`.",
)
NO_GPU_WORK = Code("no_gpu_work", "warning", "The trace has no kernel, copy or fill.")
OTHER_TABLES = Code(
    "other_tables", "info", "The export has events of other kinds, which were not kept."
)

ALL = declared_in(globals())
