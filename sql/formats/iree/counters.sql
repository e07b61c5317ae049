-- Each counter set once. Of a logical device's records with one key the first wins, as in
-- iree-profile.
CREATE VIEW _iree_counter_sets AS
FROM _iree_placed('iree_counter_sets')
QUALIFY row_number() OVER (
    PARTITION BY source_id, logical_device, counter_set_id ORDER BY row_index) = 1;

-- One row per counter, with its set. Of records with one key the first wins.
--   counter_set: The name of its set.
--   counter: Its name.
--   unit: count, cycles, bytes, none or unknown.
--   set_value_count: Values in each sample of its set.
CREATE VIEW iree_counter_definitions AS
SELECT source_id, counter.row_index, counter_set_id, owner.name AS counter_set,
       counter_ordinal, counter.name AS counter, block, iree_counter_unit_name(unit) AS unit,
       description, sample_value_offset, counter.sample_value_count,
       owner.sample_value_count AS set_value_count, logical_device
FROM _iree_placed('iree_counters') AS counter
JOIN _iree_counter_sets AS owner USING (source_id, logical_device, counter_set_id)
QUALIFY row_number() OVER (
    PARTITION BY source_id, logical_device, counter_set_id, counter_ordinal
    ORDER BY counter.row_index) = 1;

-- Whose set a logical device means by an id: its own or, failing that, the file's first.
CREATE VIEW _iree_set_owners AS
SELECT source_id, coalesce(viewer, 0) AS logical_device, counter_set_id,
       arg_min(sets.logical_device, (sets.logical_device <> coalesce(viewer, 0), row_index))
           AS owner
FROM _iree_placed('iree_counter_sets') AS sets LEFT JOIN _iree_logical_devices USING (source_id)
GROUP BY source_id, viewer, counter_set_id;

-- The counters in the samples of a logical device, set and length. One that does not fit its set
-- has no sound value, and is left to _iree_unusable_samples.
--   first_value: Where its instances start in a sample's values, from 1.
--   place: Where its sum is in iree_counter_sums.
CREATE VIEW _iree_sampled_counters AS
SELECT source_id, viewer.logical_device, counter_set_id, set_value_count AS sample_value_count,
       row_index AS counter_row, counter_set, counter_ordinal, counter, block, unit,
       sample_value_offset::BIGINT + 1 AS first_value, counter.sample_value_count AS instances,
       place
FROM (SELECT * RENAME logical_device AS owner FROM iree_counter_definitions) AS counter
JOIN _iree_set_owners AS viewer USING (source_id, owner, counter_set_id)
JOIN (
    SELECT source_id, row_index,
           row_number() OVER (PARTITION BY source_id, counter_set_id ORDER BY row_index) AS place
    FROM iree_counters
) USING (source_id, row_index)
WHERE sample_value_offset::BIGINT + counter.sample_value_count <= set_value_count;

CREATE MACRO _iree_with_id(samples, id) AS TABLE
FROM _iree_placed(samples)
WHERE _iree_has_id(sample_id, id) OR _iree_has_id(dispatch_event_id, id)
    OR _iree_has_id(submission_id, id) OR _iree_has_id(command_buffer_id, id);

-- For each function that was sampled, its key and the counters to read. So the glob is tried once
-- per function and once per counter, not on every sample or group.
CREATE MACRO _iree_wanted_counters(pattern) AS TABLE
WITH functions AS MATERIALIZED (
    SELECT source_id, logical_device, counter_set_id,
           physical_device_ordinal, executable_id, function_ordinal,
           _iree_function_key(name, physical_device_ordinal, executable_id, function_ordinal)
               AS key,
           _iree_matches(key, pattern) AS key_matches
    FROM (
        SELECT DISTINCT source_id, logical_device, counter_set_id,
               physical_device_ordinal, executable_id, function_ordinal
        FROM _iree_placed('iree_counter_sums'))
    LEFT JOIN _iree_function_names
        USING (source_id, logical_device, executable_id, function_ordinal)
),
counters AS (
    SELECT *, _iree_matches(counter_set, pattern) OR _iree_matches(block, pattern)
              OR _iree_matches(counter, pattern) AS counter_matches
    FROM _iree_sampled_counters
)
SELECT *, row_number() OVER (PARTITION BY source_id)::UINTEGER AS wanted_id
FROM functions JOIN counters USING (source_id, logical_device, counter_set_id)
WHERE counter_matches OR key_matches;

CREATE MACRO _iree_is_wanted(own, wanted) AS
    own.source_id = wanted.source_id
    AND own.logical_device = wanted.logical_device
    AND own.counter_set_id = wanted.counter_set_id
    AND own.sample_value_count = wanted.sample_value_count
    AND own.physical_device_ordinal IS NOT DISTINCT FROM wanted.physical_device_ordinal
    AND own.executable_id IS NOT DISTINCT FROM wanted.executable_id
    AND own.function_ordinal IS NOT DISTINCT FROM wanted.function_ordinal;

CREATE MACRO _iree_sum_of_four(items, first) AS
    items[first] + items[first + 1] + items[first + 2] + items[first + 3];

-- The exact sum of a counter's instances. Making a slice costs DuckDB more than picking out eight
-- items does, so the short ones that GPUs have are added in place, unless that overflows.
CREATE MACRO _iree_counter_sum(items, first, instances) AS coalesce(
    try(CASE instances
        WHEN 8 THEN _iree_sum_of_four(items, first) + _iree_sum_of_four(items, first + 4)
        WHEN 4 THEN _iree_sum_of_four(items, first)
        WHEN 2 THEN items[first] + items[first + 1]
        WHEN 1 THEN items[first]
    END),
    list_sum(items[first:first + instances - 1]),
    0);

-- The view of this name, kept to the pairs whose function, set, block or counter matches pattern,
-- and to the samples that have this id, or whose dispatch, submission or command buffer has.
--   row_index: The sample's place among the file's samples, from 0.
--   scope: What was measured: dispatch, command_operation or device_time_range.
--   scope_value: The scope as a number.
--   key: The function's name, where it is if it has none, or unattributed.
--   duration_ticks: Length of the tick range; NULL if the sample has no valid one.
--   truncated: Whether the producer lost events from the sample's chunk.
--   value: The exact sum of values.
--   values: The counter's value on each hardware instance.
--   instances: How many those are.
--   flags: Flag bits. 1 dispatch_event_id, 2 command buffer and index, and 4 ticks valid.
CREATE MACRO iree_counter_values(pattern := '*', id := -1) AS TABLE
WITH wanted AS MATERIALIZED (FROM _iree_wanted_counters(pattern))
SELECT sample.source_id, row_index, sample_id, sample.counter_set_id, counter_set, counter_ordinal,
       counter, block, unit, iree_scope_name(sample.scope) AS scope, sample.scope AS scope_value,
       dispatch_event_id, submission_id, command_buffer_id, command_index, sample.executable_id,
       sample.function_ordinal, key, sample.physical_device_ordinal, queue_ordinal, stream_id,
       flags, start_tick, end_tick,
       if(_iree_has_device_tick_range(flags), _iree_tick_span(start_tick, end_tick), NULL)
           AS duration_ticks,
       chunk.truncated IS TRUE AS truncated,
       _iree_counter_sum(sample."values", first_value, instances) AS value,
       sample."values"[first_value:first_value + instances - 1] AS "values", instances
FROM _iree_with_id('iree_counter_samples', id) AS sample
JOIN wanted ON _iree_is_wanted(sample, wanted)
LEFT JOIN (
    SELECT source_id, source_record_index, truncated FROM _iree_chunks WHERE truncated
) AS chunk
    ON sample.source_id = chunk.source_id
    AND sample.source_record_index = chunk.source_record_index;

-- The counter join: one row per sample and counter, with its set and function.
CREATE VIEW iree_counter_values AS FROM iree_counter_values();

-- An id below its place in one number: arg_min and arg_max are several times as slow.
CREATE MACRO _iree_placed_id(place, id) AS place::UHUGEINT << 64 | id::UHUGEINT;
CREATE MACRO _iree_id_of(placed_id) AS
    nullif((placed_id & _iree_uint64_max()::UHUGEINT)::UBIGINT, 0);

-- The view of this name, over iree_counter_values(pattern, id).
--   scope: What was measured: dispatch, command_operation or device_time_range.
--   scope_value: The scope as a number.
--   key: The function's name, where it is if it has none, or unattributed.
--   samples: Samples in the group.
--   raw_values: Instance values that were added up.
--   min: The least value of a sample.
--   avg: The mean.
--   stddev: The sample standard deviation.
--   max: The greatest.
--   sum: The exact sum.
--   first_sample_id: Id of the first sample that has one.
--   last_sample_id: Id of the last sample.
CREATE MACRO iree_counter_groups(pattern := '*', id := -1) AS TABLE
WITH wanted AS MATERIALIZED (FROM _iree_wanted_counters(pattern)),
pairs AS (
    SELECT sample.*, wanted_id,
           if(carries IS NULL, sums[place], (carries[place]::HUGEINT << 64) + sums[place]) AS value
    FROM _iree_with_id('iree_counter_sums', id) AS sample
    JOIN wanted ON _iree_is_wanted(sample, wanted)
),
groups AS (
    SELECT source_id, wanted_id, queue_ordinal, stream_id, scope AS scope_value, command_buffer_id,
           min(row_index) AS first_row, count(*) AS samples,
           min(value) AS min, stddev_samp(value) AS stddev, max(value) AS max, sum(value) AS sum,
           min(_iree_placed_id(row_index, sample_id)) AS first_sample,
           max(_iree_placed_id(row_index, coalesce(sample_id, 0))) AS last_sample
    FROM pairs
    GROUP BY ALL
)
SELECT source_id, physical_device_ordinal, queue_ordinal, stream_id,
       iree_scope_name(scope_value) AS scope, scope_value,
       counter_set_id, counter_set, counter_ordinal, counter, block, unit,
       command_buffer_id, executable_id, function_ordinal, key,
       samples, samples * instances AS raw_values,
       min, sum / samples AS avg, coalesce(stddev, 0) AS stddev, max, sum,
       _iree_id_of(first_sample) AS first_sample_id, _iree_id_of(last_sample) AS last_sample_id
FROM groups JOIN wanted USING (source_id, wanted_id)
ORDER BY source_id, first_row, counter_row;

-- One row per source, queue, scope, counter, command buffer and function: iree-profile's
-- counter_group.
CREATE VIEW iree_counter_groups AS FROM iree_counter_groups();

-- The view of this name, with the filters of iree_counter_values(pattern, id).
--   total_samples: Samples, before any filter.
--   matched_samples: Those with a counter that passes the filters.
--   truncated_matched_samples: Those of them from a chunk that lost events.
--   counter_sets: Distinct counter sets.
--   counters: Distinct counters.
--   aggregate_groups: Rows in iree_counter_groups.
CREATE MACRO iree_counter_summary(pattern := '*', id := -1) AS TABLE
WITH samples AS (
    SELECT DISTINCT source_id, row_index, truncated
    FROM iree_counter_values(pattern := pattern, id := id)
),
matched AS (
    SELECT source_id, count(*) AS matched_samples,
           count(*) FILTER (truncated) AS truncated_matched_samples
    FROM samples
    GROUP BY source_id
),
groups AS (FROM iree_counter_groups(pattern := pattern, id := id))
SELECT source_id, coalesce(COLUMNS(* EXCLUDE (source_id)), 0)
FROM (SELECT source_id FROM iree_file_headers)
LEFT JOIN _iree_row_counts('iree_counter_samples') AS _(source_id, total_samples) USING (source_id)
LEFT JOIN matched USING (source_id)
LEFT JOIN _iree_row_counts('_iree_counter_sets') AS _(source_id, counter_sets) USING (source_id)
LEFT JOIN _iree_row_counts('iree_counter_definitions') AS _(source_id, counters) USING (source_id)
LEFT JOIN _iree_row_counts('groups') AS _(source_id, aggregate_groups) USING (source_id)
ORDER BY source_id;

-- One row per source: iree-profile's counter_summary.
CREATE VIEW iree_counter_summary AS FROM iree_counter_summary();
