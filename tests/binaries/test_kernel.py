"""The kernel and its modules, wherever KASLR put them."""

import shutil
import struct

import pytest

from arrowprof.binaries.elf import Elf
from tests.binaries.test_corpus import counts
from tests.formats.perf import writer as w
from tests.support import corpus, rows, run, tool

KERNEL, MODULE, BPF = 0xFFFF_FFFF_9B00_0000, 0xFFFF_FFFF_C070_0000, 0xFFFF_FFFF_C090_0000
KSYMBOL = 17
KALLSYMS = """\
ffffffff81000000 T _text
ffffffff81000100 t helper
ffffffff81000200 t __do_sys_read
ffffffff81000200 T __x64_sys_read
ffffffff81000300 t helper
ffffffff81001000 T _etext
ffffffffc0010080 t nf_last\t[nf_tables]
ffffffffc0010010 t nf_first\t[nf_tables]
ffffffffc0012000 d nf_data\t[nf_tables]
"""
HOT = 'SELECT "binary", symbol, namesake, samples FROM hotspots ORDER BY samples'


def recording(folder, addresses, size=0x1000, build_id=None, module="/lib/nf-tables.ko.xz"):
    """The nth address has n samples."""
    records = [
        w.mmap("[kernel.kallsyms]_text", KERNEL, size, KERNEL, pid=-1, build_id=build_id),
        w.mmap(module, MODULE, 0x4000, pid=-1),
        w.record(
            KSYMBOL, struct.pack("<QIHH", BPF, 64, 1, 0) + w.text("bpf_prog_1f_x") + bytes(16)
        ),
        *(w.sample(address) for n, address in enumerate(addresses, 1) for _ in range(n)),
    ]
    return w.save(folder, [w.file(records)])


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_kallsyms_beside_the_recording_names_kernel_and_modules(lake, tmp_path, line_end):
    hit = [KERNEL + 0x110, KERNEL + 0x2FF, KERNEL + 0x300, MODULE + 0x7F, MODULE + 0x90, BPF + 9]
    folder = recording(tmp_path / "in", hit)
    (folder / "kallsyms").write_bytes(KALLSYMS.replace("\n", line_end).encode())
    assert lake.ingest(folder).warnings == []
    assert rows(lake, HOT) == [
        ("[kernel.kallsyms]", "helper", "#1", 1),
        ("[kernel.kallsyms]", "__x64_sys_read", None, 2),
        ("[kernel.kallsyms]", "helper", "#2", 3),
        ("nf-tables.ko.xz", "nf_first", None, 4),
        ("nf-tables.ko.xz", "nf_last", None, 5),
        ("bpf_prog_1f_x", "bpf_prog_1f_x", None, 6),
    ]


def test_another_kernels_symbols_and_hidden_addresses_are_refused(lake, tmp_path):
    folder = recording(tmp_path / "in", [KERNEL + 0x110], size=0x2000)
    (folder / "kallsyms").write_text(KALLSYMS)
    (tmp_path / "hidden").write_text("0000000000000000 T _text\n0000000000000000 t helper\n")
    summary = lake.ingest(folder, binary=[folder / "kallsyms", tmp_path / "hidden"])
    said = {failure.code: failure.message for failure in summary.failures}
    assert "kptr_restrict" in said["bad_binary"] and "8,192 bytes" in said["wrong_build_id"]
    assert rows(lake, "SELECT symbol FROM hotspots") == [("[kernel.kallsyms]",)]


def test_the_kallsyms_of_another_boot_gives_perfs_names(lake, tmp_path):
    folder = corpus("cpu") / "rec"
    lake.ingest(
        shutil.copy(folder / "kernel.data", tmp_path), binary=folder / "kallsyms-other-boot"
    )
    ours = rows(lake, """SELECT symbol, samples FROM hotspots WHERE "binary" LIKE '[kernel%'""")
    theirs = counts("kernel.self.csv").items()
    assert dict(ours) == {name: n for (file, name), n in theirs if file == "[kernel.kallsyms]"}


def test_vmlinux_and_a_module_give_names_and_take_the_place_of_kallsyms(lake, tmp_path):
    source, vmlinux, module = (tmp_path / name for name in ("k.c", "vmlinux-6.1", "nf.ko"))
    source.write_text(
        """void _text(void) {}
        void second(void) {}
        __attribute__((section(".gnu.linkonce.this_module"))) int module;
        __attribute__((section(".text.unlikely"), aligned(256))) void cold(void) {}"""
    )
    link = ["-nostdlib", "-static", "-Wl,--build-id,-Ttext=0xffffffff81000000,-e,_text"]
    run(tool("gcc"), "-g", "-fno-pie", "-mcmodel=kernel", *link, source, "-o", vmlinux)
    run(tool("gcc"), "-c", source, "-o", module)
    elf = Elf(vmlinux)
    second = KERNEL + elf.address_of("second") - elf.address_of("_text")
    folder = recording(
        tmp_path / "in", [MODULE + 256, *[second] * 4], 0x1000, elf.build_id, "/lib/nf.ko"
    )
    (folder / "kallsyms").write_text(KALLSYMS)
    lake.ingest(folder)
    assert lake.ingest(binary=[vmlinux, module]).failures == []
    frames = """SELECT "binary", symbol, line FROM stack_frames ORDER BY 1"""
    assert rows(lake, frames) == [("[kernel.kallsyms]", "second", 2), ("nf.ko", "cold", None)]
    lake.export("sample-text", tmp_path / "profile", binary=vmlinux)
    assert (tmp_path / "profile").read_text().startswith("second:14:0")
