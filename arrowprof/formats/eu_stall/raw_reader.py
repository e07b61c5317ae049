"""Raw reports to rows."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.core.text import counted
from arrowprof.formats.base import Source
from arrowprof.formats.eu_stall import codes
from arrowprof.formats.eu_stall.containers import BARE, Run, detect_container, find_runs
from arrowprof.formats.eu_stall.generations import (
    CHOICES,
    DRIVER_BITS_START,
    DROPPED_DATA_FLAG,
    GENERATIONS,
    REPORT_BYTES,
    Bits,
    tightest_fit,
)
from arrowprof.formats.eu_stall.kernel_properties import RAW_NAME, read_kernel_properties
from arrowprof.formats.eu_stall.tables import RAW_REPORTS, STREAMS
from arrowprof.io.gather import Bytes, spread
from arrowprof.lake.write.sink import Sink

BATCH_REPORTS = 2**14
"""1 MiB, which stays in the processor's cache while one field after another is taken out."""
FOLDED_REPORTS = 2**7
_DTYPES = {column.name: column.type.alias for column in RAW_REPORTS.fields}


def read_raw(source: Source, sink: Sink) -> None:
    data, name = source.data, RAW_NAME.fullmatch(source.file.name)
    container = source.options["intel_container"] or detect_container(data.data, bool(name))
    generation = source.options["intel_gpu"]
    if not generation:
        raise _generation_needed(data, is_known=bool(name) or container != BARE)

    device = int(name["device"]) if name else None
    sink.write(STREAMS, {"generation": generation, "container": container, "device": device})
    _read_reports(data, find_runs(data.data, container, sink.cut_short), generation, sink)
    if name:
        read_kernel_properties(source.sidecars, sink)


def _generation_needed(data: Bytes, is_known: bool) -> BadInput:
    advice = f"name the GPU generation, which no file records, with --intel-gpu: {CHOICES}"
    if is_known:
        return BadInput("Intel EU stall reports", None, advice)
    cause = f"it starts with {data[:8].tobytes()!r}. If these are Intel EU stall reports, {advice}"
    return BadInput("no known format", 0, cause)


def _read_reports(data: Bytes, runs: Iterable[Run], generation: str, sink: Sink) -> None:
    fields = GENERATIONS[generation].fields
    total = dropped = bits_set = first_report = first_dropped = 0
    for batch in _batches(runs):
        parts = [data[run.start : run.start + run.reports * REPORT_BYTES] for run in batch]
        reports = (np.concatenate(parts) if parts[1:] else parts[0]).reshape(-1, REPORT_BYTES)
        starts, counts, sub_devices = np.array(batch).T
        rows = _decode(reports, fields)
        tiles = sub_devices.astype(np.uint32).repeat(counts) if batch[1:] else batch[0].sub_device
        sink.write(RAW_REPORTS, {**rows, "sub_device": tiles})
        if not total:
            first_report = batch[0].start
        bits_set |= _bits_set(reports)
        total += len(reports)
        if len(flagged := np.flatnonzero(rows.get("driver_word", 0) & DROPPED_DATA_FLAG)):
            if not dropped:
                first_dropped = int(spread(starts, counts, REPORT_BYTES)[flagged[0]])
            dropped += len(flagged)

    _check_generation(bits_set, generation, first_report, sink)
    if dropped:
        message = (
            f"samples were lost to a full buffer, so the sums are too low: the dropped-data flag "
            f"is set in {dropped:,} of {counted(total, 'report')}"
        )
        sink.diagnose(codes.DROPPED_DATA, message, first_dropped)
    if not total:
        sink.diagnose(codes.NO_SAMPLES, "there are no reports in it")


def _batches(runs: Iterable[Run]) -> Iterator[list[Run]]:
    """Long runs split and short ones together, `BATCH_REPORTS` at a time."""
    batch: list[Run] = []
    room = BATCH_REPORTS
    for start, remaining, sub_device in runs:
        while remaining:
            taken = min(remaining, room)
            batch.append(Run(start, taken, sub_device))
            start, remaining, room = start + taken * REPORT_BYTES, remaining - taken, room - taken
            if not room:
                yield batch
                batch, room = [], BATCH_REPORTS
    if batch:
        yield batch


def _decode(reports: Bytes, fields: dict[str, Bits]) -> dict[str, NDArray[Any]]:
    """Each field, from the 64-bit word that it starts in and, if it runs over, the next."""
    needed = {bit // 64 for bits in fields.values() for bit in (bits.first, bits.end - 1)}
    words = {index: reports.view("<u8")[:, index].copy() for index in needed}
    columns = {}
    for name, bits in fields.items():
        index, shift = divmod(bits.first, 64)
        values = columns[name] = (words[index] >> shift).astype(_DTYPES[name], copy=False)
        if shift + bits.width > 64:
            values |= words[index + 1].astype(values.dtype) << (64 - shift)
        if bits.width < 8 * values.itemsize:
            values &= 2**bits.width - 1
    return columns


def _bits_set(reports: Bytes) -> int:
    """The bitwise OR of the reports. NumPy is quick only over long rows, so they are folded."""
    words = reports.view("<u8")
    if len(words) % FOLDED_REPORTS == 0:
        folded = np.bitwise_or.reduce(words.reshape(-1, FOLDED_REPORTS * words.shape[1]))
        words = folded.reshape(FOLDED_REPORTS, -1)
    return int.from_bytes(np.bitwise_or.reduce(words).tobytes(), "little")


def _check_generation(bits_set: int, generation: str, first_report: int, sink: Sink) -> None:
    """Each generation's report is longer than the last, so the highest bit in use hints at one."""
    bits_in_use = (bits_set % 2**DRIVER_BITS_START).bit_length()
    likely = tightest_fit(bits_in_use)
    if not likely:
        message = (
            "bits that no GPU generation uses are set, and were ignored. "
            "Is this Intel EU stall data? If not, `arrowprof forget` it."
        )
        sink.diagnose(codes.UNKNOWN_BITS, message)
    elif bits_in_use and generation not in likely:
        # A driver may put its word in the reports of any generation, so that alone proves little.
        is_too_long = bits_in_use > GENERATIONS[generation].hardware_bits
        is_explained = not bits_set & ~GENERATIONS[likely[0]].mask
        if is_too_long or (is_explained and bits_set & ~GENERATIONS[generation].mask):
            cause = (
                f"they have bits set that {generation} lacks, and {' or '.join(likely)} explains "
                f"them all. Ingest the file with --intel-gpu {likely[0]}"
            )
            raise BadInput("EU stall reports", first_report, cause)
        message = (
            f"decoded as {generation}, but the bits in use suggest {' or '.join(likely)}. "
            f"If so, ingest it again with --replace --intel-gpu {likely[0]}."
        )
        sink.diagnose(codes.SUSPECT_GENERATION, message)
