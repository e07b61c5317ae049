"""What each version of the indexed format has, for its reader and its writer.

    header | summary | context-sensitive summary | buckets | bucket offsets
           | binary ids | vtable names | traces
    bucket: u16 items | item...
    item:   name_ref | name size | data size | name | record...
    record: func_hash | counters | bitmap | uniformity | value block

All is little-endian, and nothing from the buckets to their offsets is aligned.
"""

# The first version that has each part.
COUNTER_COUNTS_FROM = 2
VALUES_FROM = 3
SUMMARY_FROM = 4
BINARY_IDS_FROM = 9
TRACES_FROM = 10
BITMAPS_FROM = 11
VTABLES_FROM = 12
UNIFORMITY_FROM = 14

_HEADER_FIELDS = {
    "magic": 1,
    "version": 1,
    "unused": 1,
    "hash_type": 1,
    "table": 1,
    "memprof": 8,
    "binary_ids": BINARY_IDS_FROM,
    "traces": TRACES_FROM,
    "vtable_names": VTABLES_FROM,
}


def header_fields(version: int) -> list[str]:
    """The header's words. Those from `table` on are offsets from the start of the file."""
    return [name for name, since in _HEADER_FIELDS.items() if version >= since]
