-- A balance counts what is open, in things and in bytes. Events move it in the order of their
-- `position`, which _iree_charged_events gives.

-- The view of this name, kept to the types that match pattern, and to this event or allocation id.
--   event_type: What happened, such as pool_reserve.
--   event_type_value: The same as a number.
--   kind: What it happened to: slab, pool_reservation, queue_allocation, buffer_allocation or
--     imported_buffer. NULL for an unknown type.
--   externally_owned: Whether the memory is not IREE's own.
--   pool_stats_available: Whether the pool's statistics in this row are valid.
CREATE MACRO iree_memory_operations(pattern := '*', id := -1) AS TABLE
SELECT * EXCLUDE (logical_device) RENAME (type AS event_type_value),
       iree_memory_event_name(type) AS event_type,
       CASE
           WHEN event_type IN ('slab_acquire', 'slab_release') THEN 'slab'
           WHEN starts_with(event_type, 'pool_') THEN 'pool_reservation'
           WHEN event_type IN ('queue_alloca', 'queue_dealloca') THEN 'queue_allocation'
           WHEN event_type IN ('buffer_allocate', 'buffer_free') THEN 'buffer_allocation'
           WHEN event_type IN ('buffer_import', 'buffer_unimport') THEN 'imported_buffer'
       END AS kind,
       _iree_is_externally_owned(flags) AS externally_owned,
       _iree_has_pool_stats(flags) AS pool_stats_available
FROM _iree_placed('iree_memory_events')
WHERE _iree_matches(event_type, pattern)
    AND (_iree_has_id(event_id, id) OR _iree_has_id(allocation_id, id));

-- One row per memory event, with its type spelled out: iree-profile's memory_event.
CREATE VIEW iree_memory_operations AS FROM iree_memory_operations();

-- 1 for an event that opens something of its kind, -1 for one that closes it, else 0.
CREATE MACRO _iree_step(event_type, flags) AS CASE
    WHEN event_type IN ('slab_acquire', 'queue_alloca', 'buffer_allocate', 'buffer_import') THEN 1
    WHEN event_type = 'pool_reserve' AND _iree_has_pool_reservation(flags) THEN 1
    WHEN event_type IN (
        'slab_release', 'pool_release', 'queue_dealloca', 'buffer_free', 'buffer_unimport') THEN -1
    ELSE 0
END;

-- The allocations that one device opened and only others closed. In AMD's fork an id holds for the
-- whole process. Elsewhere it is taken to, unless the file has some id opened on two devices.
CREATE VIEW _iree_handovers AS
WITH by_device AS (
    SELECT source_id, kind, allocation_id, physical_device_ordinal,
           bool_or(step = 1) AS opens, bool_or(step = -1) AS closes,
           arg_min_null(pool_id, row_index) AS pool_id,
           arg_min(memory_type, row_index) AS memory_type
    FROM (SELECT *, _iree_step(event_type, flags) AS step FROM iree_memory_operations)
    WHERE step <> 0 AND allocation_id IS NOT NULL
    GROUP BY ALL
),
judged AS (
    SELECT *, bool_or(closes) OVER (PARTITION BY source_id, kind, allocation_id) AS is_closed,
           count(DISTINCT [physical_device_ordinal]) FILTER (opens)
               OVER (PARTITION BY source_id, allocation_id) > 1 AS is_reused
    FROM by_device
)
SELECT source_id, kind, allocation_id, physical_device_ordinal, pool_id, memory_type
FROM judged JOIN iree_file_headers USING (source_id)
QUALIFY opens AND NOT closes AND is_closed AND NOT is_reused
    AND (_iree_is_fork(version_minor) OR NOT bool_or(is_reused) OVER (PARTITION BY source_id));

CREATE MACRO _iree_is_foreign(event, owner) AS owner.source_id IS NOT NULL
    AND owner.physical_device_ordinal IS DISTINCT FROM event.physical_device_ordinal;

-- iree_memory_operations, with the events of a handover charged to the device and pool that opened
-- it. They are in file order. But each device flushes on its own, so the file may have such a close
-- before its open, and a source with handovers goes by time.
CREATE MACRO _iree_charged_events(pattern, id) AS TABLE
WITH events AS (
    SELECT event.* REPLACE (
               if(_iree_is_foreign(event, owner), owner.physical_device_ordinal,
                  event.physical_device_ordinal) AS physical_device_ordinal,
               if(_iree_is_foreign(event, owner), owner.pool_id, event.pool_id) AS pool_id,
               if(_iree_is_foreign(event, owner), owner.memory_type, event.memory_type)
                   AS memory_type),
           bool_or(_iree_is_foreign(event, owner)) OVER (PARTITION BY source_id) AS goes_by_time
    FROM iree_memory_operations(pattern, id) AS event
    LEFT JOIN _iree_handovers AS owner USING (source_id, kind, allocation_id)
)
SELECT * EXCLUDE (goes_by_time), row_number() OVER (
    PARTITION BY source_id ORDER BY if(goes_by_time, host_time_ns, 0), row_index) AS position
FROM events;

-- Adds balances to the table named, whose rows open (step 1) or close (step -1) length bytes in an
-- account. A close stops at zero, which needs no recursion: the balance is the plain running sum,
-- less the lowest that this sum has been.
CREATE MACRO _iree_with_balances(moves) AS TABLE
WITH sums AS (
    SELECT *, step * length::HUGEINT AS step_bytes,
           sum(step) OVER so_far AS net_count, sum(step_bytes) OVER so_far AS net_bytes
    FROM query_table(moves)
    WINDOW so_far AS (PARTITION BY source_id, account ORDER BY position ROWS UNBOUNDED PRECEDING)
)
SELECT * EXCLUDE (step_bytes, net_count, net_bytes),
       net_count - step - least(min(net_count) OVER earlier, 0) AS previous_count,
       net_bytes - step_bytes - least(min(net_bytes) OVER earlier, 0) AS previous_bytes,
       greatest(previous_count + step, 0)::BIGINT AS current_count,
       greatest(previous_bytes + step_bytes, 0) AS current_bytes,
       current_bytes - previous_bytes - step_bytes AS missing_bytes,
       previous_count + step < 0 OR missing_bytes > 0 AS is_partial
FROM sums
WINDOW earlier AS (
    PARTITION BY source_id, account ORDER BY position
    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING);

-- The figures of one balance, from those rows of a group of _iree_with_balances that are its own.
--   *current_count: How many are open at the end.
--   *high_water_count: The most that were open at once.
--   *total_open_count: How many were opened.
--   *total_close_count: How many were closed.
--   *partial_close_count: Closes that found nothing open, or too few bytes.
--   *current_bytes: Bytes open at the end.
--   *high_water_bytes: The most bytes that were open at once.
--   *total_open_bytes: Bytes opened.
--   *total_close_bytes: Bytes closed.
--   *partial_close_bytes: Bytes closed that were not open.
CREATE MACRO _iree_balance(move, own) AS {
    current_count: coalesce(arg_max(move.current_count, move.position) FILTER (own), 0),
    high_water_count: max(if(own, move.current_count, 0)),
    total_open_count: count(*) FILTER (own AND move.step = 1),
    total_close_count: count(*) FILTER (own AND move.step = -1),
    partial_close_count: count(*) FILTER (own AND move.is_partial),
    current_bytes: coalesce(arg_max(move.current_bytes, move.position) FILTER (own), 0),
    high_water_bytes: max(if(own, move.current_bytes, 0)),
    total_open_bytes: sum(if(own AND move.step = 1, move.length, 0)),
    total_close_bytes: sum(if(own AND move.step = -1, move.length, 0)),
    partial_close_bytes: sum(if(own, move.missing_bytes, 0))
};

-- What each event does to a balance. Every event has a row for the lifecycle of its kind, if only
-- with step 0. Those that give a reservation its memory, or take it away, have a second one.
CREATE MACRO _iree_memory_moves(pattern, id) AS TABLE
WITH events AS (
    -- A pool event without a reservation is an attempt that failed.
    SELECT *, kind <> 'pool_reservation' OR _iree_has_pool_reservation(flags) AS has_allocation
    FROM _iree_charged_events(pattern, id)
),
reservations AS (
    SELECT source_id, position, length,
           (physical_device_ordinal, pool_id, allocation_id, has_allocation) AS account,
           if(event_type = 'pool_materialize', 1, -1) AS step
    FROM events
    WHERE event_type = 'pool_materialize' OR (event_type = 'pool_release' AND has_allocation)
)
SELECT *, false AS is_materialization, _iree_step(event_type, flags) AS step FROM events
UNION ALL
SELECT events.*, true, step
FROM events JOIN _iree_with_balances('reservations') USING (source_id, position)
-- A release takes memory away only from a reservation that has some.
WHERE step = 1 OR previous_count > 0 OR previous_bytes > 0;

-- The moves, each with the balance of its device and kind after it.
CREATE MACRO _iree_device_balances(pattern, id) AS TABLE
WITH moves AS (
    SELECT source_id, physical_device_ordinal, host_time_ns, row_index, position, step, length,
           if(is_materialization, 'pool_materialization', kind) AS balance,
           (physical_device_ordinal, balance) AS account
    FROM _iree_memory_moves(pattern, id)
)
SELECT * RENAME (balance AS kind) FROM _iree_with_balances('moves');

-- Memory over time: one row per event and balance of its device that it moves. row_index gives
-- the order, or host_time_ns where one device frees another's memory. The kinds overlap, as a queue
-- allocation lies in a reservation and that in a slab, so they are not to be added up.
--   kind: The balance: slab, pool_reservation, pool_materialization, queue_allocation,
--     buffer_allocation or imported_buffer.
--   host_time_ns: When it happened, on IREE's host clock.
--   row_index: The event's row_index in iree_memory_events.
--   current_count: How many are open after the event.
--   current_bytes: Their size. A close stops at zero, as a capture may begin after the open.
CREATE VIEW iree_memory_balances AS
SELECT source_id, physical_device_ordinal, kind, host_time_ns, row_index,
       current_count, current_bytes
FROM _iree_device_balances('*', -1)
WHERE step <> 0;
