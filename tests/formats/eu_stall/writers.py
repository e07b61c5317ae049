"""EU stall files from readable values."""

import struct

STALLS = ["Other", "Control", "Pipe", "Send", "Dist", "Sbid", "Sync", "InstrFetch"]
XE_HPC_COUNTERS = ["Active", *(f"{name}Stall" for name in STALLS)]
XE2_COUNTERS = ["PSDepStall", *XE_HPC_COUNTERS[1:], "Active"]
LAYOUTS = {"xe-hpc": (29, XE_HPC_COUNTERS), "xe2": (29, XE2_COUNTERS), "xe3p": (61, XE2_COUNTERS)}


def report(ip, generation="xe2", ex_id=0, sub_slice=0, flags=0, **counts):
    ip_bits, counters = LAYOUTS[generation]
    fields = int.from_bytes(bytes(counts.pop(name, 0) for name in counters), "little")
    assert not counts, f"{generation} has no {counts}"
    if generation != "xe-hpc":
        fields |= (0b1000 | ex_id) << 80
    return (ip | fields << ip_bits | sub_slice << 384 | flags << 400).to_bytes(64, "little")


def frame(tile, *reports):
    return struct.pack("<4I", 0xFEEDBCBA, sum(map(len, reports)), tile, 0) + b"".join(reports)


def export(payload, version=(0, 1)):
    prefix = struct.pack("<3I12x2Q", 1, *version, 440, len(payload))
    return prefix.ljust(440, b"\xa5") + payload


def chunks(*reads):
    return b"".join(struct.pack("<Q", len(read)) + read for read in reads)


def kernel_properties(*kernels):
    return "".join(f'"{name}"\n{base}\n{size}\n' for name, base, size in kernels).encode()


def write(folder, files):
    """Write files by name, and return their paths."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [folder / name for name in files]
