-- The sample standard deviation, which iree-profile gives as 0 for a single value.
CREATE MACRO _iree_stddev(value) AS if(count(value) = 1, 0, stddev_samp(value));

-- As much of iree_dispatches as needs no clock.
--   key: The function's name or, if it has none, where it is.
--   duration_ticks: How long it ran; NULL if its ticks are not a valid span.
CREATE VIEW _iree_named_dispatches AS
SELECT event.*,
       _iree_function_key(name, physical_device_ordinal, executable_id, function_ordinal) AS key,
       _iree_tick_span(start_tick, end_tick) AS duration_ticks
FROM _iree_placed('iree_dispatch_events') AS event
LEFT JOIN _iree_function_names USING (source_id, logical_device, executable_id, function_ordinal);

-- One row per kernel run on a device, with its function's name and its times.
--   duration_ns: duration_ticks in nanoseconds; NULL too if the device has no tick rate.
--   start_driver_host_cpu_time_ns: start_tick on the driver's CPU clock; NULL without a clock fit.
--   end_driver_host_cpu_time_ns: end_tick likewise. Its distance from the start can differ from
--     duration_ns by 1, as each is rounded, and by more if the device states its frequency.
CREATE VIEW iree_dispatches AS
SELECT event.*,
       try_cast(_iree_ticks_to_ns(duration_ticks, rate_ns, rate_ticks) AS BIGINT) AS duration_ns,
       try_cast(if(duration_ticks IS NULL, NULL, _iree_tick_to_time_ns(start_tick, fit)) AS BIGINT)
           AS start_driver_host_cpu_time_ns,
       try_cast(if(duration_ticks IS NULL, NULL, _iree_tick_to_time_ns(end_tick, fit)) AS BIGINT)
           AS end_driver_host_cpu_time_ns
FROM _iree_named_dispatches AS event
LEFT JOIN iree_tick_rates USING (source_id, physical_device_ordinal)
LEFT JOIN iree_clock_fits AS fit USING (source_id, physical_device_ordinal);

-- One row per kernel run on the host, with its function's name and its duration.
--   key: The function's name or, if it has none, where it is.
--   duration_ns: How long it ran; NULL if its times are not a valid span.
CREATE VIEW iree_host_dispatches AS
SELECT event.*,
       _iree_function_key(name, physical_device_ordinal, executable_id, function_ordinal) AS key,
       _iree_host_span(start_host_time_ns, end_host_time_ns) AS duration_ns
FROM _iree_placed('iree_host_execution_events') AS event
LEFT JOIN _iree_function_names USING (source_id, logical_device, executable_id, function_ordinal)
WHERE _iree_is_dispatch(type);

-- The view of this name, kept to the functions that match pattern and the events with this id.
--   count: Dispatches.
--   valid: Those with a valid span. The statistics are over these; without any, totals are 0
--     and the others NULL.
--   invalid: The others.
--   min_ticks: The shortest.
--   avg_ticks: The mean.
--   stddev_ticks: The sample standard deviation.
--   max_ticks: The longest.
--   total_ticks: The sum.
--   time_ns_available: Whether any is valid and the device has a tick rate. Without a rate, the
--     nanoseconds are NULL.
--   min_ns: The shortest, in nanoseconds.
--   avg_ns: The mean, in nanoseconds.
--   stddev_ns: The sample standard deviation, in nanoseconds.
--   max_ns: The longest, in nanoseconds.
--   total_ns: The sum, in nanoseconds: rounded once, not per dispatch.
--   last_workgroup_count: workgroup_count of the last dispatch.
--   last_workgroup_size: workgroup_size of the last dispatch.
--   first_row_index: row_index of the first dispatch.
--   key: The function's name or, if it has none, where it is.
CREATE MACRO iree_dispatch_groups(pattern := '*', id := -1) AS TABLE
WITH groups AS (
    SELECT source_id, logical_device, physical_device_ordinal, executable_id, function_ordinal,
           min(row_index) AS first_row_index,
           count(*) AS count,
           count(ticks) AS valid,
           min(ticks) AS min_ticks,
           avg(ticks) AS avg_ticks,
           _iree_stddev(ticks) AS stddev_ticks,
           max(ticks) AS max_ticks,
           coalesce(sum(ticks), 0) AS total_ticks,
           arg_max(workgroup_count, row_index) AS last_workgroup_count,
           arg_max(workgroup_size, row_index) AS last_workgroup_size
    FROM (
        SELECT *, _iree_tick_span(start_tick, end_tick) AS ticks
        FROM _iree_placed('iree_dispatch_events'))
    WHERE _iree_has_id(event_id, id)
    GROUP BY source_id, logical_device, physical_device_ordinal, executable_id, function_ordinal
)
SELECT source_id, physical_device_ordinal, executable_id, function_ordinal,
       _iree_function_key(name, physical_device_ordinal, executable_id, function_ordinal) AS key,
       count, valid, count - valid AS invalid,
       min_ticks, avg_ticks, stddev_ticks, max_ticks, total_ticks,
       coalesce(rate.clock_fit_available, false) AS clock_fit_available,
       rate_ns IS NOT NULL AND valid > 0 AS time_ns_available,
       _iree_ticks_to_ns(min_ticks, rate_ns, rate_ticks) AS min_ns,
       avg_ticks * (rate_ns / rate_ticks) AS avg_ns,
       stddev_ticks * (rate_ns / rate_ticks) AS stddev_ns,
       _iree_ticks_to_ns(max_ticks, rate_ns, rate_ticks) AS max_ns,
       _iree_ticks_to_ns(total_ticks, rate_ns, rate_ticks) AS total_ns,
       last_workgroup_count, last_workgroup_size, first_row_index, logical_device
FROM groups
LEFT JOIN _iree_function_names USING (source_id, logical_device, executable_id, function_ordinal)
LEFT JOIN iree_tick_rates AS rate USING (source_id, physical_device_ordinal)
WHERE _iree_matches(key, pattern)
ORDER BY source_id, first_row_index;

-- One row per source, device and function: iree-profile's dispatch_group.
CREATE VIEW iree_dispatch_groups AS FROM iree_dispatch_groups();

-- The view of this name, kept to the functions that match pattern and the events with this id.
--   count: Dispatches.
--   valid: Those with a valid span. The statistics are over these; without any, totals are 0
--     and the others NULL.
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
--   first_row_index: row_index of the first dispatch.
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
       arg_max(workgroup_size, row_index) AS last_workgroup_size,
       min(row_index) AS first_row_index, logical_device
FROM iree_host_dispatches
WHERE _iree_has_id(event_id, id) AND _iree_matches(key, pattern)
GROUP BY source_id, logical_device, physical_device_ordinal, executable_id, function_ordinal, key
ORDER BY source_id, first_row_index;

-- One row per source, device and function: iree-profile's host_dispatch_group.
CREATE VIEW iree_host_dispatch_groups AS FROM iree_host_dispatch_groups();

-- Per source, the dispatches whose function matches pattern and whose id_column has this id.
--   matched_dispatches: Device dispatches that pass the filters.
--   valid_dispatches: Those with a valid span.
--   invalid_dispatches: The others.
--   matched_host_dispatches: Host dispatches that pass the filters.
--   valid_host_dispatches: Those with a valid span.
--   invalid_host_dispatches: The others.
CREATE MACRO _iree_dispatch_counts(pattern, id, id_column) AS TABLE
WITH device AS (
    SELECT source_id, count(*) AS matched_dispatches, count(duration_ticks) AS valid_dispatches,
           matched_dispatches - valid_dispatches AS invalid_dispatches
    FROM _iree_named_dispatches
    WHERE _iree_matches(key, pattern) AND _iree_has_id(id_column, id)
    GROUP BY source_id
),
host AS (
    SELECT source_id, count(*) AS matched_host_dispatches,
           count(duration_ns) AS valid_host_dispatches,
           matched_host_dispatches - valid_host_dispatches AS invalid_host_dispatches
    FROM iree_host_dispatches
    WHERE _iree_matches(key, pattern) AND _iree_has_id(id_column, id)
    GROUP BY source_id
)
SELECT source_id, coalesce(COLUMNS('_dispatches$'), 0)
FROM iree_file_headers LEFT JOIN device USING (source_id) LEFT JOIN host USING (source_id);
