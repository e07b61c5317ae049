-- A balance counts what is open, in things and in bytes. Events move it in file order.

-- The view of this name, kept to the types that match pattern, and to this event or allocation id.
--   event_type: What happened, such as pool_reserve.
--   event_type_value: The same as a number.
--   kind: What it happened to: slab, pool_reservation, queue_allocation, buffer_allocation or
--     imported_buffer. NULL for an unknown type.
--   externally_owned: Whether the memory is not IREE's own.
--   pool_stats_available: Whether the pool's statistics in this row are valid.
CREATE MACRO iree_memory_operations(pattern := '*', id := -1) AS TABLE
SELECT * RENAME (type AS event_type_value),
       iree_memory_event_name(type) AS event_type,
       CASE
           WHEN type IN (1, 2) THEN 'slab'
           WHEN type IN (3, 4, 5, 6) THEN 'pool_reservation'
           WHEN type IN (7, 8) THEN 'queue_allocation'
           WHEN type IN (9, 10) THEN 'buffer_allocation'
           WHEN type IN (11, 12) THEN 'imported_buffer'
       END AS kind,
       flags & 32 = 32 AS externally_owned,
       flags & 16 = 16 AS pool_stats_available
FROM iree_memory_events
WHERE _iree_matches(event_type, pattern)
    AND (_iree_has_id(event_id, id) OR _iree_has_id(allocation_id, id));

-- One row per memory event, with its type spelled out: iree-profile's memory_event.
CREATE VIEW iree_memory_operations AS FROM iree_memory_operations();

-- Adds balances to the table named, whose rows open (step 1) or close (step -1) length bytes in an
-- account. A close stops at zero, which needs no recursion: the balance is the plain running sum,
-- less the lowest that this sum has been.
CREATE MACRO _iree_with_balances(moves) AS TABLE
WITH sums AS (
    SELECT *, step * length::HUGEINT AS step_bytes,
           sum(step) OVER so_far AS net_count, sum(step_bytes) OVER so_far AS net_bytes
    FROM query_table(moves)
    WINDOW so_far AS (PARTITION BY source_id, account ORDER BY row_index ROWS UNBOUNDED PRECEDING)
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
    PARTITION BY source_id, account ORDER BY row_index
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
    current_count: coalesce(arg_max(move.current_count, move.row_index) FILTER (own), 0),
    high_water_count: max(if(own, move.current_count, 0)),
    total_open_count: count(*) FILTER (own AND move.step = 1),
    total_close_count: count(*) FILTER (own AND move.step = -1),
    partial_close_count: count(*) FILTER (own AND move.is_partial),
    current_bytes: coalesce(arg_max(move.current_bytes, move.row_index) FILTER (own), 0),
    high_water_bytes: max(if(own, move.current_bytes, 0)),
    total_open_bytes: sum(if(own AND move.step = 1, move.length, 0)),
    total_close_bytes: sum(if(own AND move.step = -1, move.length, 0)),
    partial_close_bytes: sum(if(own, move.missing_bytes, 0))
};

-- What each event does to a balance. Every event has a row for the lifecycle of its kind, if only
-- with step 0. Those that give a reservation its memory, or take it away, have a second one.
CREATE MACRO _iree_memory_moves(pattern, id) AS TABLE
WITH events AS (
    -- A pool event without flag 8 is an attempt, which made no reservation.
    SELECT *, kind <> 'pool_reservation' OR flags & 8 = 8 AS has_allocation
    FROM iree_memory_operations(pattern, id)
),
reservations AS (
    SELECT source_id, row_index, length,
           (physical_device_ordinal, pool_id, allocation_id, has_allocation) AS account,
           if(event_type = 'pool_materialize', 1, -1) AS step
    FROM events
    WHERE event_type = 'pool_materialize' OR (event_type = 'pool_release' AND has_allocation)
)
SELECT *, false AS is_materialization, CASE
    WHEN event_type IN ('slab_acquire', 'queue_alloca', 'buffer_allocate', 'buffer_import') THEN 1
    WHEN event_type = 'pool_reserve' AND has_allocation THEN 1
    WHEN event_type IN (
        'slab_release', 'pool_release', 'queue_dealloca', 'buffer_free', 'buffer_unimport') THEN -1
    ELSE 0
END AS step
FROM events
UNION ALL
SELECT events.*, true, step
FROM events JOIN _iree_with_balances('reservations') USING (source_id, row_index)
-- A release takes memory away only from a reservation that has some.
WHERE step = 1 OR previous_count > 0 OR previous_bytes > 0;

-- The moves, each with the balance of its device and kind after it.
CREATE MACRO _iree_device_balances(pattern, id) AS TABLE
WITH moves AS (
    SELECT source_id, physical_device_ordinal, host_time_ns, row_index, step, length,
           if(is_materialization, 'pool_materialization', kind) AS balance,
           (physical_device_ordinal, balance) AS account
    FROM _iree_memory_moves(pattern, id)
)
SELECT * RENAME (balance AS kind) FROM _iree_with_balances('moves');

-- Memory over time: one row per event and balance of its device that it moves. row_index gives
-- the order. The kinds overlap, as a queue allocation lies in a reservation and that in a slab, so
-- they are not to be added up.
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
