"""The CSV files of rocprof v1 to v3 and of rocprofiler-compute."""
