"""The metric group, and where each GPU generation puts its metrics in a 64-byte report.

A report is one little-endian integer of 512 bits: the IP from bit 0, then 8-bit counters back to
back. The layouts mirror Linux's drivers/gpu/drm/xe/xe_eu_stall.c.
"""

from dataclasses import dataclass
from typing import NamedTuple

REPORT_BYTES = 64

GROUP = "EuStallSampling"
COUNTERS = {
    "Active": "not stalled",
    "PSDepStall": "stalled on pixel shader ordering (Xe2 and later)",
    "ControlStall": "stalled on control flow, such as a branch",
    "PipeStall": "stalled on a busy execution pipe or a register conflict",
    "SendStall": "stalled on a busy send unit",
    "DistStall": "stalled on the result of an earlier ALU instruction",
    "SbidStall": "stalled on a scoreboard token, typically of a memory access",
    "SyncStall": "stalled on a barrier or another synchronisation",
    "InstrFetchStall": "stalled on fetching the instruction",
    "OtherStall": "stalled for any other reason",
}
"""What each counts, in the group's order, which is not the order of their bits."""
COUNTERS_BY_LOWER_CASE = {name.lower(): name for name in COUNTERS} | {
    "tdr": "PSDepStall"  # Its name in drivers before November 2025.
}

DROPPED_DATA_FLAG = 0x100 << 16
"""A bit of `driver_word`, whose upper half is flags."""


class Bits(NamedTuple):
    first: int
    width: int

    @property
    def end(self) -> int:
        return self.first + self.width


@dataclass(frozen=True)
class Generation:
    products: str
    fields: dict[str, Bits]
    """By column of eu_stall_packed_reports."""

    @property
    def mask(self) -> int:
        """The bits of a report that it defines."""
        return sum((1 << bits.end) - (1 << bits.first) for bits in self.fields.values())

    @property
    def hardware_bits(self) -> int:
        """How many bits, from the start of a report, the GPU fills."""
        return max(bits.end for bits in self.fields.values() if bits.end <= DRIVER_BITS_START)


def _packed(**widths: int) -> dict[str, Bits]:
    fields, first = {}, 0
    for name, width in widths.items():
        fields[name] = Bits(first, width)
        first += width
    return fields


DRIVER_BITS_START = 384
# Inserted by the out-of-tree i915 driver. Level Zero heeds them on Xe-HPC only.
_DRIVER_FIELDS = {"driver_word": Bits(DRIVER_BITS_START, 32)}
STALL_WORDS = {
    "stalls_low": ("OtherStall", "ControlStall", "PipeStall", "SendStall"),
    "stalls_high": ("DistStall", "SbidStall", "SyncStall", "InstrFetchStall"),
}
"""Counters that lie side by side in every generation, and are stored so: Parquet's narrowest
integer has 32 bits, and each column costs as much to write and to scan as the next."""
_STALLS = dict.fromkeys(STALL_WORDS, 32)
_AFTER_IP_SINCE_XE2 = {"PSDepStall": 8, **_STALLS, "active_word": 12}

GENERATIONS = {
    "xe-hpc": Generation(
        "Data Center GPU Max, Ponte Vecchio",
        _packed(ip=29, active_word=8, **_STALLS) | _DRIVER_FIELDS,
    ),
    "xe2": Generation("Battlemage, Lunar Lake", _packed(ip=29, **_AFTER_IP_SINCE_XE2)),
    "xe3": Generation("Panther Lake, NVL-S", _packed(ip=29, **_AFTER_IP_SINCE_XE2)),
    "xe3p": Generation("Crescent Island, NVL-P", _packed(ip=61, **_AFTER_IP_SINCE_XE2)),
}
CHOICES = ", ".join(f"{name} ({generation.products})" for name, generation in GENERATIONS.items())


def tightest_fit(bits_in_use: int) -> list[str]:
    """The generations with the shortest report that has this many bits; none if it is too many."""
    sizes = {name: generation.hardware_bits for name, generation in GENERATIONS.items()}
    shortest = min((size for size in sizes.values() if size >= bits_in_use), default=None)
    return [name for name, size in sizes.items() if size == shortest]
