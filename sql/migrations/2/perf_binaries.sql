FROM old.perf_binaries;
