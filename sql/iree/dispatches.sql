-- The sample standard deviation, which iree-profile gives as 0 for a single value.
CREATE MACRO _iree_stddev(value) AS if(count(value) = 1, 0, stddev_samp(value));

-- One row per kernel run on a device, with its function's name and its times.
--   key: The function's name or, if it has none, where it is.
--   duration_ticks: How long it ran; NULL if its ticks are not a valid span.
--   duration_ns: The same in nanoseconds; NULL too if the device has no tick rate.
--   start_driver_host_cpu_time_ns: start_tick on the driver's CPU clock; NULL without a clock fit.
--   end_driver_host_cpu_time_ns: end_tick likewise. Its distance from the start can differ from
--     duration_ns by 1, as each is rounded.
CREATE VIEW iree_dispatches AS
SELECT event.*,
       iree_function_key(name, physical_device_ordinal, executable_id, function_ordinal) AS key,
       iree_tick_span(start_tick, end_tick) AS duration_ticks,
       try_cast(iree_ticks_to_ns(duration_ticks, rate_ns, rate_ticks) AS BIGINT) AS duration_ns,
       try_cast(if(duration_ticks IS NULL, NULL, iree_tick_to_time_ns(start_tick, fit)) AS BIGINT)
           AS start_driver_host_cpu_time_ns,
       try_cast(if(duration_ticks IS NULL, NULL, iree_tick_to_time_ns(end_tick, fit)) AS BIGINT)
           AS end_driver_host_cpu_time_ns
FROM iree_dispatch_events AS event
LEFT JOIN iree_functions USING (source_id, executable_id, function_ordinal)
LEFT JOIN iree_tick_rates USING (source_id, physical_device_ordinal)
LEFT JOIN iree_clock_fits AS fit USING (source_id, physical_device_ordinal);

-- One row per kernel run on the host, with its function's name and its duration.
--   key: The function's name or, if it has none, where it is.
--   duration_ns: How long it ran; NULL if its times are not a valid span.
CREATE VIEW iree_host_dispatches AS
SELECT event.*,
       iree_function_key(name, physical_device_ordinal, executable_id, function_ordinal) AS key,
       iree_host_span(start_host_time_ns, end_host_time_ns) AS duration_ns
FROM iree_host_execution_events AS event
LEFT JOIN iree_functions USING (source_id, executable_id, function_ordinal)
WHERE type = 2;

-- The view of this name, kept to the functions that match pattern and the events with this id.
--   count: Dispatches.
--   valid: Those with a valid span. The statistics are over these, and NULL if there are none.
--   invalid: The others.
--   min_ticks: The shortest.
--   avg_ticks: The mean.
--   stddev_ticks: The sample standard deviation.
--   max_ticks: The longest.
--   total_ticks: The sum.
--   time_ns_available: Whether the device has a tick rate. If not, the nanoseconds are NULL.
--   min_ns: The shortest, in nanoseconds.
--   avg_ns: The mean, in nanoseconds.
--   stddev_ns: The sample standard deviation, in nanoseconds.
--   max_ns: The longest, in nanoseconds.
--   total_ns: The sum, in nanoseconds: rounded once, not per dispatch.
--   last_workgroup_count: workgroup_count of the last dispatch.
--   last_workgroup_size: workgroup_size of the last dispatch.
--   key: The function's name or, if it has none, where it is.
CREATE MACRO iree_dispatch_groups(pattern := '*', id := -1) AS TABLE
WITH groups AS (
    SELECT source_id, physical_device_ordinal, executable_id, function_ordinal,
           min(row_index) AS first_row,
           count(*) AS count,
           count(ticks) AS valid,
           min(ticks) AS min_ticks,
           avg(ticks) AS avg_ticks,
           _iree_stddev(ticks) AS stddev_ticks,
           max(ticks) AS max_ticks,
           coalesce(sum(ticks), 0) AS total_ticks,
           arg_max(workgroup_count, row_index) AS last_workgroup_count,
           arg_max(workgroup_size, row_index) AS last_workgroup_size
    FROM (SELECT *, iree_tick_span(start_tick, end_tick) AS ticks FROM iree_dispatch_events)
    WHERE _iree_has_id(event_id, id)
    GROUP BY source_id, physical_device_ordinal, executable_id, function_ordinal
)
SELECT source_id, physical_device_ordinal, executable_id, function_ordinal,
       iree_function_key(name, physical_device_ordinal, executable_id, function_ordinal) AS key,
       count, valid, count - valid AS invalid,
       min_ticks, avg_ticks, stddev_ticks, max_ticks, total_ticks,
       coalesce(rate.clock_fit_available, false) AS clock_fit_available,
       rate_ns IS NOT NULL AS time_ns_available,
       iree_ticks_to_ns(min_ticks, rate_ns, rate_ticks) AS min_ns,
       avg_ticks * (rate_ns / rate_ticks) AS avg_ns,
       stddev_ticks * (rate_ns / rate_ticks) AS stddev_ns,
       iree_ticks_to_ns(max_ticks, rate_ns, rate_ticks) AS max_ns,
       iree_ticks_to_ns(total_ticks, rate_ns, rate_ticks) AS total_ns,
       last_workgroup_count, last_workgroup_size
FROM groups
LEFT JOIN iree_functions USING (source_id, executable_id, function_ordinal)
LEFT JOIN iree_tick_rates AS rate USING (source_id, physical_device_ordinal)
WHERE iree_matches(key, pattern)
ORDER BY source_id, first_row;

-- One row per source, device and function: iree-profile's dispatch_group.
CREATE VIEW iree_dispatch_groups AS FROM iree_dispatch_groups();

-- The view of this name, kept to the functions that match pattern and the events with this id.
--   count: Dispatches.
--   valid: Those with a valid span. The statistics are over these, and NULL if there are none.
--   invalid: The others.
--   min_ns: The shortest.
--   avg_ns: The mean.
--   stddev_ns: The sample standard deviation.
--   max_ns: The longest.
--   total_ns: The sum.
--   total_tile_count: Tiles run.
--   total_tile_duration_sum_ns: Time in tiles, over all workers.
--   last_workgroup_count: workgroup_count of the last dispatch.
--   last_workgroup_size: workgroup_size of the last dispatch.
CREATE MACRO iree_host_dispatch_groups(pattern := '*', id := -1) AS TABLE
SELECT source_id, physical_device_ordinal, executable_id, function_ordinal, key,
       count(*) AS count,
       count(duration_ns) AS valid,
       count - valid AS invalid,
       min(duration_ns) AS min_ns,
       avg(duration_ns) AS avg_ns,
       _iree_stddev(duration_ns) AS stddev_ns,
       max(duration_ns) AS max_ns,
       coalesce(sum(duration_ns), 0) AS total_ns,
       sum(if(duration_ns IS NULL, 0, tile_count)) AS total_tile_count,
       sum(if(duration_ns IS NULL, 0, tile_duration_sum_ns)) AS total_tile_duration_sum_ns,
       arg_max(workgroup_count, row_index) AS last_workgroup_count,
       arg_max(workgroup_size, row_index) AS last_workgroup_size
FROM iree_host_dispatches
WHERE _iree_has_id(event_id, id) AND iree_matches(key, pattern)
GROUP BY source_id, physical_device_ordinal, executable_id, function_ordinal, key
ORDER BY source_id, min(row_index);

-- One row per source, device and function: iree-profile's host_dispatch_group.
CREATE VIEW iree_host_dispatch_groups AS FROM iree_host_dispatch_groups();

CREATE VIEW _iree_hotspots AS
SELECT source_id, key AS symbol, metric, unit, sum(value) AS value
FROM (
    SELECT source_id, key,
           if(time_ns_available, 'device_time', 'device_ticks') AS metric,
           if(time_ns_available, 'ns', 'ticks') AS unit,
           if(time_ns_available, total_ns, total_ticks) AS value
    FROM iree_dispatch_groups
    UNION ALL
    SELECT source_id, key, 'host_time', 'ns', total_ns FROM iree_host_dispatch_groups
)
GROUP BY ALL;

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
WHERE iree_matches(event_type, pattern)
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

CREATE MACRO _iree_device_balances(pattern, id) AS TABLE
WITH moves AS (
    SELECT source_id, physical_device_ordinal, host_time_ns, row_index, step, length,
           if(is_materialization, 'pool_materialization', kind) AS balance,
           (physical_device_ordinal, balance) AS account
    FROM _iree_memory_moves(pattern, id)
    WHERE step <> 0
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
FROM _iree_device_balances('*', -1);
