-- The view of this name, over iree_memory_operations(pattern, id).
--   kind: The balance: slab, pool_reservation, pool_materialization, queue_allocation,
--     buffer_allocation or imported_buffer.
CREATE MACRO iree_memory_usage(pattern := '*', id := -1) AS TABLE
SELECT source_id, physical_device_ordinal, kind, unnest(_iree_balance(move, true))
FROM _iree_device_balances(pattern, id) AS move
WHERE step <> 0
GROUP BY source_id, physical_device_ordinal, kind
ORDER BY source_id, physical_device_ordinal, kind;

-- One row per source, device and balance that moved: how high iree_memory_balances rose, and where
-- it ended.
CREATE VIEW iree_memory_usage AS FROM iree_memory_usage();

-- The view of this name, over iree_memory_operations(pattern, id).
--   events: Memory events, of any type.
--   slab_acquires: Slabs taken from the system.
--   slab_releases: Slabs given back.
--   pool_reserves: Requests to a pool, granted or not.
--   pool_materializes: Reservations made into buffers.
--   pool_releases: Reservations given back.
--   pool_waits: Waits for a pool to have room.
--   queue_allocas: Allocations made in a queue's order.
--   queue_deallocas: Those freed.
--   buffer_allocates: Buffers allocated directly.
--   buffer_frees: Those freed.
--   buffer_imports: Buffers made over memory that is not IREE's.
--   buffer_unimports: Those released.
CREATE MACRO iree_memory_devices(pattern := '*', id := -1) AS TABLE
WITH counts AS (
    SELECT source_id, physical_device_ordinal, min(position) AS first_row, count(*) AS events,
           count(*) FILTER (event_type = 'slab_acquire') AS slab_acquires,
           count(*) FILTER (event_type = 'slab_release') AS slab_releases,
           count(*) FILTER (event_type = 'pool_reserve') AS pool_reserves,
           count(*) FILTER (event_type = 'pool_materialize') AS pool_materializes,
           count(*) FILTER (event_type = 'pool_release') AS pool_releases,
           count(*) FILTER (event_type = 'pool_wait') AS pool_waits,
           count(*) FILTER (event_type = 'queue_alloca') AS queue_allocas,
           count(*) FILTER (event_type = 'queue_dealloca') AS queue_deallocas,
           count(*) FILTER (event_type = 'buffer_allocate') AS buffer_allocates,
           count(*) FILTER (event_type = 'buffer_free') AS buffer_frees,
           count(*) FILTER (event_type = 'buffer_import') AS buffer_imports,
           count(*) FILTER (event_type = 'buffer_unimport') AS buffer_unimports
    FROM _iree_charged_events(pattern, id)
    GROUP BY source_id, physical_device_ordinal
),
balances AS (
    SELECT source_id, physical_device_ordinal,
           _iree_balance(move, kind = 'slab') AS slab,
           _iree_balance(move, kind = 'pool_reservation') AS reserved,
           _iree_balance(move, kind = 'pool_materialization') AS materialized,
           _iree_balance(move, kind = 'queue_allocation') AS inflight,
           _iree_balance(move, kind = 'buffer_allocation') AS buffer,
           _iree_balance(move, kind = 'imported_buffer') AS imported
    FROM _iree_device_balances(pattern, id) AS move
    GROUP BY source_id, physical_device_ordinal
)
SELECT counts.* EXCLUDE (first_row),
       COLUMNS(slab.*) AS 'slab_\0',
       COLUMNS(reserved.*) AS 'pool_reserved_\0',
       COLUMNS(materialized.*) AS 'pool_materialized_\0',
       COLUMNS(inflight.*) AS 'queue_inflight_\0',
       COLUMNS(buffer.*) AS 'buffer_\0',
       COLUMNS(imported.*) AS 'imported_buffer_\0'
FROM counts JOIN balances
    ON counts.source_id = balances.source_id
    AND counts.physical_device_ordinal IS NOT DISTINCT FROM balances.physical_device_ordinal
ORDER BY counts.source_id, first_row;

-- One row per source and device, with its six balances side by side: iree-profile's memory_device.
CREATE VIEW iree_memory_devices AS FROM iree_memory_devices();

-- The moves, with the pool that each is charged to. A queue event that names none takes the last
-- pool to have appeared with its allocation id.
CREATE MACRO _iree_pooled_moves(pattern, id) AS TABLE
SELECT *, if(
    kind = 'queue_allocation' AND pool_id IS NULL,
    arg_max(pool_id, pool_first_row) OVER (
        PARTITION BY source_id, physical_device_ordinal, kind, allocation_id
        ORDER BY position ROWS UNBOUNDED PRECEDING),
    pool_id) AS charged_pool_id
FROM (
    SELECT *, min(position) OVER (
        PARTITION BY source_id, physical_device_ordinal, kind, allocation_id, pool_id
    ) AS pool_first_row
    FROM _iree_memory_moves(pattern, id)
    WHERE kind IS NOT NULL
);

-- The view of this name, over iree_memory_operations(pattern, id).
--   kind: slab, pool_reservation, queue_allocation, buffer_allocation or imported_buffer.
--   buffer_usage: The HAL usage bits of all its events.
--   events: Its memory events.
--   waits: Those of type pool_wait.
--   materializes: Those of type pool_materialize.
--   pool_stats_available: Whether the pool reported on itself. If not, the pool_ figures are NULL.
--   pool_stats_samples: How often it did.
--   pool_bytes_reserved: Bytes reserved, as last reported.
--   pool_bytes_reserved_high_water: The most ever reported.
--   pool_bytes_free: Bytes free, as last reported.
--   pool_bytes_free_low_water: The fewest ever reported.
--   pool_bytes_committed: Bytes committed, as last reported.
--   pool_bytes_committed_high_water: The most ever reported.
--   pool_budget_limit: Its budget in bytes, as last reported.
--   pool_reservation_count: Reservations, as last reported.
--   pool_reservation_high_water_count: The most ever reported.
--   pool_slab_count: Slabs, as last reported.
--   pool_slab_high_water_count: The most ever reported.
CREATE MACRO iree_memory_pools(pattern := '*', id := -1) AS TABLE
WITH moves AS (
    SELECT source_id, kind, physical_device_ordinal, charged_pool_id AS pool_id, memory_type,
           position, event_type, buffer_usage, is_materialization, step, length,
           (kind, physical_device_ordinal, charged_pool_id, memory_type, is_materialization)
               AS account
    FROM _iree_pooled_moves(pattern, id)
),
entries AS (
    SELECT *, false AS is_sample FROM _iree_with_balances('moves')
    UNION ALL BY NAME
    -- An event of any kind may carry a pool's statistics, which go to the row of its reservations.
    SELECT source_id, 'pool_reservation' AS kind, physical_device_ordinal, memory_type,
           position, buffer_usage, COLUMNS('^pool_'), true AS is_sample
    FROM _iree_charged_events(pattern, id)
    WHERE pool_stats_available AND pool_id IS NOT NULL
),
pools AS (
    SELECT source_id, kind, physical_device_ordinal, pool_id, memory_type,
           bit_or(buffer_usage) AS buffer_usage,
           count(*) FILTER (NOT is_materialization) AS events,
           count(*) FILTER (event_type = 'pool_wait') AS waits,
           count(*) FILTER (is_materialization AND step = 1) AS materializes,
           bool_or(is_sample) AS pool_stats_available,
           count(*) FILTER (is_sample) AS pool_stats_samples,
           arg_max(pool_bytes_reserved, position) AS pool_bytes_reserved,
           max(pool_bytes_reserved) AS pool_bytes_reserved_high_water,
           arg_max(pool_bytes_free, position) AS pool_bytes_free,
           min(pool_bytes_free) AS pool_bytes_free_low_water,
           arg_max(pool_bytes_committed, position) AS pool_bytes_committed,
           max(pool_bytes_committed) AS pool_bytes_committed_high_water,
           arg_max(pool_budget_limit, position) AS pool_budget_limit,
           arg_max(pool_reservation_count, position) AS pool_reservation_count,
           max(pool_reservation_count) AS pool_reservation_high_water_count,
           arg_max(pool_slab_count, position) AS pool_slab_count,
           max(pool_slab_count) AS pool_slab_high_water_count,
           _iree_balance(move, NOT is_materialization) AS lifecycle,
           _iree_balance(move, is_materialization) AS materialized,
           min((position, is_sample)) AS first_row
    FROM entries AS move
    GROUP BY source_id, kind, physical_device_ordinal, pool_id, memory_type
)
SELECT * EXCLUDE (lifecycle, materialized, first_row),
       COLUMNS(lifecycle.*) AS 'lifecycle_\0', COLUMNS(materialized.*) AS 'materialized_\0'
FROM pools
ORDER BY source_id, first_row;

-- One row per source, kind, device, pool and memory type: iree-profile's memory_pool. The
-- lifecycle_ balance is of its kind; the materialized_ one of reservations that became buffers.
CREATE VIEW iree_memory_pools AS FROM iree_memory_pools();

-- iree_memory_allocations without device lifetimes, and with each balance as a struct.
CREATE MACRO _iree_allocations(pattern, id) AS TABLE
WITH moves AS (
    SELECT *, (kind, physical_device_ordinal, allocation_id, charged_pool_id, is_materialization)
               AS account
    FROM _iree_pooled_moves(pattern, id)
    WHERE has_allocation
)
SELECT source_id, kind, physical_device_ordinal, allocation_id, charged_pool_id AS pool_id,
       arg_min(backing_id, position) AS backing_id,
       bool_or(externally_owned) AS externally_owned,
       bit_or(memory_type) AS memory_type,
       bit_or(buffer_usage) AS buffer_usage,
       count(*) FILTER (NOT is_materialization) AS events,
       count(*) FILTER (event_type = 'pool_wait') AS waits,
       count(*) FILTER (is_materialization AND step = 1) AS materializes,
       arg_min(event_id, position) AS first_event_id,
       arg_max_null(event_id, position) AS last_event_id,
       arg_min(host_time_ns, position) AS first_host_time_ns,
       arg_max(host_time_ns, position) AS last_host_time_ns,
       _iree_host_span(first_host_time_ns, last_host_time_ns) AS duration_ns,
       arg_min(submission_id, position) AS first_submission_id,
       arg_max(submission_id, position) AS last_submission_id,
       arg_min_null(queue_ordinal, position) FILTER (submission_id > 0) AS first_queue_ordinal,
       arg_max_null(queue_ordinal, position) FILTER (submission_id > 0) AS last_queue_ordinal,
       _iree_balance(move, NOT is_materialization) AS lifecycle,
       _iree_balance(move, is_materialization) AS materialized,
       lifecycle['current_bytes'] > 0 OR materialized['current_bytes'] > 0 AS open_at_end,
       min(position) AS first_row
FROM _iree_with_balances('moves') AS move
GROUP BY source_id, kind, physical_device_ordinal, allocation_id, charged_pool_id;

CREATE MACRO _iree_same_allocation(one, other) AS
    one.source_id = other.source_id AND one.kind = other.kind
    AND one.physical_device_ordinal IS NOT DISTINCT FROM other.physical_device_ordinal
    AND one.allocation_id IS NOT DISTINCT FROM other.allocation_id;

-- The view of this name, over iree_memory_operations(pattern, id).
--   kind: slab, pool_reservation, queue_allocation, buffer_allocation or imported_buffer.
--   memory_type: The HAL memory type bits of all its events.
--   buffer_usage: The HAL usage bits of all its events.
--   events: Its memory events.
--   waits: Those of type pool_wait.
--   materializes: Those of type pool_materialize.
--   first_event_id: Its first event.
--   last_event_id: Its last event.
--   first_host_time_ns: When its first event happened.
--   last_host_time_ns: When its last event happened.
--   duration_ns: The time between them; NULL if they are not a valid span.
--   first_submission_id: The first submission that it was part of.
--   last_submission_id: The last such submission.
--   first_queue_ordinal: The queue of the first submission.
--   last_queue_ordinal: The queue of the last submission.
--   open_at_end: Whether bytes are left in either balance, which need not be a leak.
--   alloca_device_event_id: The queue-device event that made a queue allocation.
--   dealloca_device_event_id: The one that freed it.
--   device_lifetime_available: Whether both exist, with valid ticks that are in order.
--   device_lifetime_start_tick: When the first began.
--   device_lifetime_end_tick: When the second ended.
--   device_lifetime_duration_ticks: The ticks between.
--   device_lifetime_time_ns_available: Whether there is such a lifetime, and a tick rate.
--   device_lifetime_duration_ns: The lifetime in nanoseconds.
CREATE MACRO iree_memory_allocations(pattern := '*', id := -1) AS TABLE
WITH device_events AS NOT MATERIALIZED (
    SELECT source_id, physical_device_ordinal, queue_ordinal, submission_id, allocation_id,
           'queue_allocation' AS kind, iree_queue_operation_name(type) AS op,
           event_id, start_tick, end_tick,
           _iree_tick_span(start_tick, end_tick) IS NOT NULL AS valid
    FROM _iree_placed('iree_queue_device_events')
    WHERE op IN ('alloca', 'dealloca')
    QUALIFY row_number() OVER (
        PARTITION BY source_id, physical_device_ordinal, queue_ordinal, submission_id,
                     allocation_id, type
        ORDER BY event_id NULLS FIRST) = 1
),
timed AS (
    SELECT allocation.*,
           made.event_id AS alloca_device_event_id, freed.event_id AS dealloca_device_event_id,
           (made.valid AND freed.valid AND made.start_tick <= freed.end_tick) IS TRUE
               AS device_lifetime_available,
           if(device_lifetime_available, made.start_tick, NULL) AS device_lifetime_start_tick,
           if(device_lifetime_available, freed.end_tick, NULL) AS device_lifetime_end_tick,
           device_lifetime_end_tick - device_lifetime_start_tick AS device_lifetime_duration_ticks
    FROM _iree_allocations(pattern, id) AS allocation
    LEFT JOIN (FROM device_events WHERE op = 'alloca') AS made
        ON _iree_same_allocation(allocation, made)
        AND made.queue_ordinal = first_queue_ordinal AND made.submission_id = first_submission_id
    LEFT JOIN (FROM device_events WHERE op = 'dealloca') AS freed
        ON _iree_same_allocation(allocation, freed)
        AND freed.queue_ordinal = last_queue_ordinal AND freed.submission_id = last_submission_id
)
SELECT timed.* EXCLUDE (lifecycle, materialized, first_row),
       _iree_ticks_to_ns(device_lifetime_duration_ticks, rate_ns, rate_ticks)
           AS device_lifetime_duration_ns,
       device_lifetime_duration_ns IS NOT NULL AS device_lifetime_time_ns_available,
       COLUMNS(lifecycle.*) AS 'lifecycle_\0', COLUMNS(materialized.*) AS 'materialized_\0'
FROM timed LEFT JOIN iree_tick_rates USING (source_id, physical_device_ordinal)
ORDER BY source_id, first_row;

-- One row per source, kind, device, allocation and pool: iree-profile's memory_allocation. Its two
-- balances are those of iree_memory_pools.
CREATE VIEW iree_memory_allocations AS FROM iree_memory_allocations();

-- The view of this name, over iree_memory_operations(pattern, id).
--   total_events: Memory events, before any filter.
--   matched_events: Those that pass the filters.
--   truncated_matched_events: Those of them from a chunk that lost events.
--   devices: Rows in iree_memory_devices.
--   pools: Rows in iree_memory_pools.
--   allocation_lifecycles: Rows in iree_memory_allocations.
--   open_allocation_lifecycles: Those that are open at the end.
--   partial_lifecycle_closes: Their closes that found nothing open, or too few bytes.
CREATE MACRO iree_memory_summary(pattern := '*', id := -1) AS TABLE
WITH events AS (
    SELECT source_id, count(*) AS matched_events,
           count(*) FILTER (truncated) AS truncated_matched_events,
           -- Wrapped in a list, so that a NULL ordinal counts as a device.
           count(DISTINCT [event.physical_device_ordinal]) AS devices
    FROM _iree_charged_events(pattern, id) AS event
    JOIN _iree_chunks USING (source_id, source_record_index)
    GROUP BY source_id
),
pools AS (
    SELECT source_id, count(*) AS pools FROM iree_memory_pools(pattern, id) GROUP BY source_id
),
allocations AS (
    SELECT source_id, count(*) AS allocation_lifecycles,
           count(*) FILTER (open_at_end) AS open_allocation_lifecycles,
           sum(lifecycle.partial_close_count + materialized.partial_close_count)
               AS partial_lifecycle_closes
    FROM _iree_allocations(pattern, id)
    GROUP BY source_id
)
SELECT source_id, coalesce(COLUMNS(* EXCLUDE (source_id)), 0)
FROM (SELECT source_id FROM iree_file_headers)
LEFT JOIN _iree_row_counts('iree_memory_events') AS _(source_id, total_events) USING (source_id)
LEFT JOIN events USING (source_id)
JOIN _iree_losses(['memory-events']) USING (source_id)
LEFT JOIN pools USING (source_id)
LEFT JOIN allocations USING (source_id)
ORDER BY source_id;

-- One row per source: iree-profile's memory_summary.
CREATE VIEW iree_memory_summary AS FROM iree_memory_summary();
