"""The PC samples in rocprofv3's JSON. A host-trap sample is a stochastic one with fewer fields."""

from collections.abc import Sequence

from msgspec import Struct, field, structs

from arrowprof.core.errors import BadInput
from arrowprof.formats.rocprof.capture import Record

KINDS = ("pc_sample_host_trap", "pc_sample_stochastic")
NO_INSTRUCTION = -1
"""The index of a sample whose PC is in no known code object."""


class Pc(Struct, gc=False):
    code_object_id: int
    code_object_offset: int


class HardwareId(Struct, gc=False):
    chiplet: int | None = None
    shader_engine_id: int | None = None
    shader_array_id: int | None = None
    cu_or_wgp_id: int | None = None
    simd_id: int | None = None
    wave_id: int | None = None


class Workgroup(Struct, gc=False):
    workgroup_x: int | None = field(name="x", default=None)
    workgroup_y: int | None = field(name="y", default=None)
    workgroup_z: int | None = field(name="z", default=None)


class Launch(Struct, gc=False):
    internal: int | None = None


class Snapshot(Struct, gc=False):
    stall_reason: str | None = None


class Wave(Struct, gc=False):
    pc: Pc
    timestamp: int | None = None
    exec_mask: int | None = None
    dispatch_id: int | None = None
    corr_id: Launch = field(default_factory=Launch)
    hw_id: HardwareId = field(default_factory=HardwareId)
    wrkgrp_id: Workgroup = field(default_factory=Workgroup)
    wave_in_grp: int | None = None
    wave_issued: int | bool | None = None
    inst_type: str | None = None
    wave_cnt: int | None = None
    snapshot: Snapshot = field(default_factory=Snapshot)


class PcSample(Struct, gc=False):
    record: Wave
    inst_index: int = NO_INSTRUCTION

    def as_row(self, instructions: Sequence[str], comments: Sequence[str]) -> Record:
        wave = self.record
        return {
            "sample_timestamp": wave.timestamp,
            "exec_mask": wave.exec_mask,
            "dispatch_id": wave.dispatch_id,
            "correlation_id": wave.corr_id.internal,
            "instruction": self._among(instructions),
            "instruction_comment": self._among(comments),
            "wave_issued_instruction": None if wave.wave_issued is None else int(wave.wave_issued),
            "instruction_type": wave.inst_type,
            "stall_reason": wave.snapshot.stall_reason,
            "wave_count": wave.wave_cnt,
            "wave_in_grp": wave.wave_in_grp,
            **structs.asdict(wave.pc),
            **structs.asdict(wave.hw_id),
            **structs.asdict(wave.wrkgrp_id),
        }

    def _among(self, texts: Sequence[str]) -> str | None:
        if self.inst_index == NO_INSTRUCTION or not texts:
            return None
        if not 0 <= self.inst_index < len(texts):
            cause = f"a sample is of instruction {self.inst_index}, and the file has {len(texts)}"
            raise BadInput("PC samples", None, cause)
        return texts[self.inst_index]
