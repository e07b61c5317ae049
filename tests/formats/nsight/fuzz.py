"""What tests/fuzz needs of these formats."""

from tests.formats.nsight import writer
from tests.formats.nsight.writer import LAUNCHES


def report_seeds():
    instances = {"a": (3, {1: 1, 2: 2.0}), "b": (None, {"FADD": "text"})}
    others = [writer.Launch("_Z1fv", instances, kind=kind) for kind in ("kernel", "graph")]
    return [writer.report(*LAUNCHES), writer.report(*others), writer.report()]


def csv_seeds():
    details, raw = writer.details_rows(LAUNCHES[0]), writer.raw_rows(*LAUNCHES[:2])
    return [b"==PROF== Connected\n" + writer.page(details), writer.page(raw, delimiter=";")]
