"""Seeds for the PC samples of rocprofv3's JSON."""

import json

from tests.analysis.bottlenecks.kernels import sampled_process


def seeds():
    processes = sampled_process("stochastic", (0, 0), (1, 1)), sampled_process("host_trap", (-1,))
    return [json.dumps({"rocprofiler-sdk-tool": [process]}).encode() for process in processes]
