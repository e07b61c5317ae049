"""Unwinding, against libgcc's own stacks and pyelftools' reading of call frame information."""

import io
import random
import struct
from pathlib import Path

import numpy as np
import pytest
from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile

from arrowprof.binaries.unwind import expressions
from arrowprof.binaries.unwind.sections import DEBUG_FRAME, EH_FRAME, FrameSection
from arrowprof.core.errors import BadInput
from arrowprof.io.cursor import Cursor
from tests.formats.perf import writer as w
from tests.formats.perf.reading import Reading
from tests.support import DATA, run, tool

SAMPLER = Path(__file__).with_name("sampler.c")
ONLY_DEBUG_FRAME = "-g -fno-asynchronous-unwind-tables"
ARM_ROOT = Path("/usr/aarch64-linux-gnu")


def numbers(text):
    return [int(word, 16) for word in text.split(",")]


def sampled(output, mask, folder, root=Path("/")):
    """The sampler's samples as a recording, its files, and the true stacks."""
    records, files, stacks = [], [], []
    for kind, *words in map(str.split, output.splitlines()):
        if kind == "sample":
            records.append(w.dwarf_sample(numbers(words[0]), bytes.fromhex(words[1])))
            stacks.append(numbers(words[2]))
        elif (path := words[3]).startswith("/"):
            records.append(w.mmap(path, *numbers(",".join(words[:3]))))
            files.append(root / path[1:] if (root / path[1:]).exists() else Path(path))
    recording = folder / "perf.data"
    recording.write_bytes(w.pipe(records, [w.dwarf_event(mask)]))
    return Reading(recording, files), stacks


def assert_same_stacks(reading, stacks):
    root = max(stacks, key=len)[-1]
    for ours, theirs in zip(reading.stacks, stacks, strict=True):
        # libgcc cannot leave a PLT stub that has no FDE.
        assert ours == theirs or ([ours[0]] == theirs and ours[-1] == root)
    assert reading.messages == {}
    # A trampoline and the code that its signal interrupted have a marker each.
    assert {chain.count(w.CONTEXT_USER) for chain in reading.chains} >= {1, 3}


@pytest.mark.parametrize("flags", ["-O2", "-O2 -static"])
def test_x86_64_stacks_are_libgccs(tmp_path, flags):
    run(tool("gcc"), *flags.split(), SAMPLER, "-o", tmp_path / "sampler")
    assert_same_stacks(*sampled(run(tmp_path / "sampler"), w.X86_64_REGISTERS, tmp_path))


def test_aarch64_stacks_are_libgccs(tmp_path):
    program, flags = tmp_path / "sampler", ["-O2", "-fomit-frame-pointer", "-rdynamic"]
    run(
        tool("aarch64-linux-gnu-gcc"), *flags, "-mbranch-protection=pac-ret", SAMPLER, "-o", program
    )
    output = run(tool("qemu-aarch64"), "-L", ARM_ROOT, "-cpu", "max,pauth-impdef=on", program)
    assert_same_stacks(*sampled(output, w.AARCH64_REGISTERS, tmp_path, ARM_ROOT))


def section_of(elf, name):
    section = elf.get_section_by_name(name)
    return FrameSection(name, section.data(), section["sh_addr"])


def compiled(folder, flags):
    run(tool("gcc"), "-O2", *flags.split(), SAMPLER, "-o", folder / "program")
    return ELFFile(io.BytesIO((folder / "program").read_bytes()))


@pytest.mark.parametrize(
    ("name", "flags", "our_flags"),
    [
        (EH_FRAME, "", None),
        # pyelftools cannot read 64-bit entries, so it gets the same code with 32-bit ones.
        (DEBUG_FRAME, ONLY_DEBUG_FRAME, f"{ONLY_DEBUG_FRAME} -gdwarf64 -fno-dwarf2-cfi-asm"),
    ],
)
def test_rows_are_those_of_pyelftools(tmp_path, name, flags, our_flags):
    elf = compiled(tmp_path, flags)
    ours = compiled(tmp_path, our_flags) if our_flags else elf
    dwarf, section, compared = elf.get_dwarf_info(), section_of(ours, name), 0
    for entry in dwarf.EH_CFI_entries() if name == EH_FRAME else dwarf.CFI_entries():
        end = isinstance(entry, FDE) and entry["initial_location"] + entry["address_range"]
        rows = {row["pc"]: row for row in entry.get_decoded().table} if end else {}
        for pc, row in rows.items():
            if pc < end and not row["cfa"].expr:
                rule = section.rule_at(pc)
                saved = {n: r.arg for n, r in row.items() if getattr(r, "type", "") == "OFFSET"}
                assert (rule.cfa_register, rule.cfa_offset) == (row["cfa"].reg, row["cfa"].offset)
                assert {n: how for n, how in rule.registers if isinstance(how, int)} == saved
                compared += 1
    assert compared > 50
    assert section.rule_at(1) is None


@pytest.mark.parametrize(
    ("code", "values"),
    [
        # GNU ld's for a PLT: rsp + 8, and 8 more once an entry has pushed its number.
        ("77 08 80 00 3f 1a 3b 2a 33 24 22", [108, 216]),
        ("77 70 06", [-84, -184]),  # breg7 -16, deref
        ("09 ff 31 25", [2**63 - 1] * 2),  # const1s -1, lit1, shr
        (
            "0a 00 01 31 16 1c 12 1e 23 01",
            [255 * 255 + 1] * 2,
        ),  # swap, minus, dup, mul, plus_uconst
        ("22", [0, 0]),  # Too few operands.
        ("92 63 00", [0, 0]),  # No such register.
        ("31 2f 00 00", [0, 0]),  # A jump.
        ("31" * 100, [0, 0]),
    ],
)
def test_expressions(code, values):
    registers = {7: np.array([100, 200]), 16: np.array([0x1006, 0x100B])}
    expression = expressions.parse(Cursor(bytes.fromhex(code), "test"))
    assert expressions.evaluate(expression, registers, np.negative).tolist() == values


def test_damaged_sections_give_rules_or_a_clear_error():
    with (DATA / "perf" / "bin" / "shapes").open("rb") as file:
        section = ELFFile(file).get_section_by_name(EH_FRAME)
        original, address = section.data(), section["sh_addr"]
    rng, errors = random.Random(1), set()
    for _ in range(300):
        content = bytearray(original)
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(content) - 4)
            content[at : at + 4] = rng.choice([struct.pack("<i", -1), bytes(4), rng.randbytes(4)])
        try:
            damaged = FrameSection(EH_FRAME, bytes(content), address)
            for pc in range(0x1770, 0x1F00, 64):
                damaged.rule_at(pc)
        except BadInput as error:
            errors.add(error.cause.split()[0])
    assert errors >= {"an", "instruction"}
