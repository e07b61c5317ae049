"""The steps from each released lake format to the next. `lake.write.migrations` runs them."""

from arrowprof.lake.write.migrations import Steps
from arrowprof.migrations import format_2

STEPS: Steps = {2: format_2.assign_runs_anew}
