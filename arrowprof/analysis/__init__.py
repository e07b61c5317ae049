"""Questions that span formats. They use only the views that the formats feed."""

from arrowprof.analysis.call_targets import CALL_TARGETS_REPORT

SQL = ("sources", "call_targets", "top", "figures", "trend", "diff")
REPORTS = (CALL_TARGETS_REPORT,)
