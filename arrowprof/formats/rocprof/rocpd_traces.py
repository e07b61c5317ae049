"""The queries that give a rocpd database's calls, ranges, copies and allocations as a CSV has them.

Each has the names of a process's tables in braces, and takes its guid.
"""

from arrowprof.formats.rocprof.trace_tables import MEMORY_ALLOCATIONS, MEMORY_COPIES, REGIONS


def joined(table: str, alias: str, key: str) -> str:
    return f"LEFT JOIN {{{table}}} AS {alias} ON {alias}.id = {key} AND {alias}.guid IS record.guid"


def agent_id(alias: str) -> str:
    return f"coalesce({alias}.logical_index, {alias}.id)"


# What the other formats call a correlation id is the event's stack_id.
EVENT = joined("event", "event", "record.event_id")
_DOMAIN = joined("string", "domain", "event.category_id")
_NAME = joined("string", "name", "record.name_id")
_OF_PROCESS = "WHERE record.guid IS ? ORDER BY record.id"
_COMMON = """record.guid, record.pid AS process_id, record.tid AS thread_id,
    event.stack_id AS correlation_id, record.start AS start_timestamp,
    record."end" AS end_timestamp"""
_TEXT = """CASE WHEN event.extdata <> '{{}}' AND json_valid(event.extdata)
    THEN json_extract(event.extdata, '$.message') END"""

_REGIONS = f"""SELECT {_COMMON}, domain.string AS domain, coalesce({_TEXT}, name.string) AS function
    FROM {{region}} AS record {EVENT} {_DOMAIN} {_NAME} {_OF_PROCESS}"""
# A region that takes no time is stored as a sample. Later schemas keep counters' samples there too.
_MARKS = f"""SELECT record.guid, track.pid AS process_id, track.tid AS thread_id,
        event.stack_id AS correlation_id, timestamp AS start_timestamp, timestamp AS end_timestamp,
        domain.string AS domain, coalesce({_TEXT}, domain.string) AS function
    FROM {{sample}} AS record {EVENT} {_DOMAIN} {joined("track", "track", "record.track_id")}
    WHERE record.guid IS ? AND domain.string GLOB '*_API*' ORDER BY record.id"""
_COPIES = f"""SELECT {_COMMON}, name.string AS direction, stream_id, size,
        {agent_id("src")} AS source_agent_id, {agent_id("dst")} AS destination_agent_id
    FROM {{memory_copy}} AS record {EVENT} {_NAME}
    {joined("info_agent", "src", "src_agent_id")} {joined("info_agent", "dst", "dst_agent_id")}
    {_OF_PROCESS}"""
_ALLOCATIONS = f"""SELECT {_COMMON}, {agent_id("agent")} AS agent_id, address,
        size AS allocation_size, CASE WHEN level = 'SCRATCH' THEN queue_id END AS queue_id,
        CASE level
            WHEN 'SCRATCH' THEN 'SCRATCH_MEMORY_' || replace(record.type, 'RECL', 'ASYNC_RECL')
            ELSE 'MEMORY_ALLOCATION_' || CASE level WHEN 'VIRTUAL' THEN 'VMEM_' ELSE '' END
                || replace(record.type, 'ALLOC', 'ALLOCATE')
        END AS operation
    FROM {{memory_allocate}} AS record {EVENT} {joined("info_agent", "agent", "record.agent_id")}
    {_OF_PROCESS}"""

TRACES = {
    "region": (REGIONS, _REGIONS),
    "sample": (REGIONS, _MARKS),
    "memory_copy": (MEMORY_COPIES, _COPIES),
    "memory_allocate": (MEMORY_ALLOCATIONS, _ALLOCATIONS),
}
"""For each of the database's tables, ours and the query."""
