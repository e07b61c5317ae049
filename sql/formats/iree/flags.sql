-- The bits and numbers of iree/hal/profile_schema.h, each under the end of its name there.

-- FILE_RECORD_TYPE_SESSION_BEGIN, _CHUNK and _SESSION_END, which profile_file.h has.
CREATE MACRO _iree_is_session_begin(record_type) AS record_type = 1;
CREATE MACRO _iree_is_chunk(record_type) AS record_type = 2;
CREATE MACRO _iree_is_session_end(record_type) AS record_type = 3;

-- CHUNK_FLAG_TRUNCATED
CREATE MACRO _iree_is_truncated(chunk_flags) AS chunk_flags & 1 <> 0;

-- CLOCK_CORRELATION_FLAG_DEVICE_TICK, _HOST_CPU_TIMESTAMP, _HOST_TIME_BRACKET and
-- _DEVICE_TICK_UNALIGNED
CREATE MACRO _iree_has_device_tick(flags) AS flags & 1 <> 0;
CREATE MACRO _iree_has_host_cpu_timestamp(flags) AS flags & 2 <> 0;
CREATE MACRO _iree_has_host_time_bracket(flags) AS flags & 8 <> 0;
CREATE MACRO _iree_is_tick_unaligned(flags) AS flags & 16 <> 0;

-- COMMAND_OPERATION_FLAG_BLOCK_STRUCTURE
CREATE MACRO _iree_has_block_structure(flags) AS flags & 64 <> 0;

-- COUNTER_SAMPLE_FLAG_DEVICE_TICK_RANGE
CREATE MACRO _iree_has_device_tick_range(flags) AS flags & 4 <> 0;

-- DEVICE_CLASS_OTHER
CREATE MACRO _iree_is_other_class(device_class) AS device_class = 2147483647;

-- MEMORY_EVENT_FLAG_POOL_RESERVATION, _POOL_STATS and _EXTERNALLY_OWNED
CREATE MACRO _iree_has_pool_reservation(flags) AS flags & 8 <> 0;
CREATE MACRO _iree_has_pool_stats(flags) AS flags & 16 <> 0;
CREATE MACRO _iree_is_externally_owned(flags) AS flags & 32 <> 0;

-- QUEUE_EVENT_TYPE_DISPATCH
CREATE MACRO _iree_is_dispatch(type) AS type = 2;

-- Only AMD's fork, ROCm/hrx-system, writes a format later than 1.6.
CREATE MACRO _iree_is_fork(version_minor) AS version_minor >= 7;

CREATE MACRO _iree_int64_max() AS 9223372036854775807;
CREATE MACRO _iree_uint32_max() AS 4294967295;
CREATE MACRO _iree_uint64_max() AS 18446744073709551615;
