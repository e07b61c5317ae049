-- Each counter set once: of records with one key the first wins, as in iree-profile.
CREATE VIEW _iree_counter_sets AS
FROM iree_counter_sets
QUALIFY row_number() OVER (PARTITION BY source_id, counter_set_id ORDER BY row_index) = 1;

-- One row per counter, with its set. Of records with one key the first wins.
--   counter_set: The name of its set.
--   counter: Its name.
--   unit: count, cycles, bytes, none or unknown.
--   set_value_count: Values in each sample of its set.
CREATE VIEW iree_counter_definitions AS
SELECT source_id, counter.row_index, counter_set_id, owner.name AS counter_set,
       counter_ordinal, counter.name AS counter, block, iree_counter_unit_name(unit) AS unit,
       description, sample_value_offset, counter.sample_value_count,
       owner.sample_value_count AS set_value_count
FROM iree_counters AS counter JOIN _iree_counter_sets AS owner USING (source_id, counter_set_id)
QUALIFY row_number() OVER (
    PARTITION BY source_id, counter_set_id, counter_ordinal ORDER BY counter.row_index) = 1;

-- For each function that was sampled, the counters to read. So the glob is tried once per function
-- and counter, not once per sample. A counter that does not fit its set has no sound value, and is
-- left to _iree_unusable_samples.
--   wanted_id: Stands for the row, within its source.
--   place: Where in a sample's _counter_sums the counter is.
--   is_summed: Whether all of these samples have it there.
CREATE MACRO _iree_wanted_counters(pattern) AS TABLE
WITH counters AS (
    SELECT *, _iree_matches(counter_set, pattern) OR _iree_matches(block, pattern)
              OR _iree_matches(counter, pattern) AS matches
    FROM iree_counter_definitions
    JOIN (
        SELECT source_id, row_index,
               row_number() OVER (
                   PARTITION BY source_id, counter_set_id ORDER BY row_index) AS place
        FROM iree_counters
    ) USING (source_id, row_index)
    WHERE sample_value_offset::BIGINT + sample_value_count <= set_value_count
),
sampled AS (
    SELECT source_id, counter_set_id, physical_device_ordinal, executable_id, function_ordinal,
           min(_summed_counters) AS summed
    FROM iree_counter_samples
    GROUP BY ALL
),
named AS (
    SELECT sampled.*,
           _iree_function_key(name, physical_device_ordinal, executable_id, function_ordinal)
               AS key,
           _iree_matches(key, pattern) AS key_matches
    FROM sampled LEFT JOIN iree_functions USING (source_id, executable_id, function_ordinal)
)
SELECT source_id, counter_set_id, physical_device_ordinal, executable_id, function_ordinal, key,
       counter_set, counter_ordinal, counter, block, unit, row_index AS counter_row,
       sample_value_count, set_value_count, place, place <= summed AS is_summed,
       row_number() OVER (PARTITION BY source_id)::UINTEGER AS wanted_id,
       sample_value_offset + 1 AS first_value,
       sample_value_offset + sample_value_count AS last_value
FROM named JOIN counters USING (source_id, counter_set_id)
WHERE matches OR key_matches;

-- The join itself, kept narrow so that groups can be made before names are attached. It is made
-- twice, since an engine reads a column that any row may need: the second finds nothing to join,
-- and so reads no values, unless some sums are missing.
CREATE MACRO _iree_counter_pairs(wanted_counters, id) AS TABLE
WITH pairs AS NOT MATERIALIZED (
    SELECT sample.*, wanted_id, key, counter_ordinal, place, is_summed,
           "values"[first_value:last_value] AS counter_values
    FROM iree_counter_samples AS sample
    JOIN query_table(wanted_counters) AS wanted
        ON sample.source_id = wanted.source_id
        AND sample.counter_set_id = wanted.counter_set_id
        AND sample.sample_value_count = wanted.set_value_count
        AND sample.physical_device_ordinal IS NOT DISTINCT FROM wanted.physical_device_ordinal
        AND sample.executable_id IS NOT DISTINCT FROM wanted.executable_id
        AND sample.function_ordinal IS NOT DISTINCT FROM wanted.function_ordinal
    WHERE _iree_has_id(sample_id, id) OR _iree_has_id(dispatch_event_id, id)
        OR _iree_has_id(submission_id, id) OR _iree_has_id(command_buffer_id, id)
)
SELECT *, _counter_sums[place] AS value FROM pairs WHERE is_summed
UNION ALL
SELECT *, coalesce(list_sum(counter_values), 0) FROM pairs WHERE NOT is_summed;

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
--   flags: Flag bits. 1 dispatch_event_id, 2 command buffer and index, and 4 ticks valid.
CREATE MACRO iree_counter_values(pattern := '*', id := -1) AS TABLE
WITH wanted AS MATERIALIZED (FROM _iree_wanted_counters(pattern))
SELECT source_id, pair.row_index, sample_id, counter_set_id, counter_set, counter_ordinal, counter,
       block, unit, iree_scope_name(pair.scope) AS scope, pair.scope AS scope_value,
       dispatch_event_id, submission_id, command_buffer_id, command_index,
       executable_id, function_ordinal, key, physical_device_ordinal, queue_ordinal, stream_id,
       flags, start_tick, end_tick,
       if(flags & 4 = 4, _iree_tick_span(start_tick, end_tick), NULL) AS duration_ticks,
       chunk.truncated, value, counter_values AS "values"
FROM iree_counter_definitions
JOIN _iree_counter_pairs('wanted', id) AS pair USING (source_id, counter_set_id, counter_ordinal)
JOIN (SELECT source_id, source_record_index, truncated FROM _iree_chunks) AS chunk
    USING (source_id, source_record_index);

-- The counter join: one row per sample and counter, with its set and function.
CREATE VIEW iree_counter_values AS FROM iree_counter_values();

CREATE MACRO _iree_low_id(packed) AS nullif(packed & 18446744073709551615::UHUGEINT, 0)::UBIGINT;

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
groups AS (
    SELECT source_id, wanted_id, queue_ordinal, stream_id, scope AS scope_value, command_buffer_id,
           min(row_index) AS first_row,
           count(*) AS samples,
           min(value) AS min, stddev_samp(value) AS stddev, max(value) AS max, sum(value) AS sum,
           -- An id below its place in one number: arg_min and arg_max are several times as slow.
           min(row_index::UHUGEINT << 64 | sample_id::UHUGEINT) AS first_sample,
           max(row_index::UHUGEINT << 64 | coalesce(sample_id, 0)::UHUGEINT) AS last_sample
    FROM _iree_counter_pairs('wanted', id)
    GROUP BY ALL
)
SELECT source_id, physical_device_ordinal, queue_ordinal, stream_id,
       iree_scope_name(scope_value) AS scope, scope_value,
       counter_set_id, counter_set, counter_ordinal, counter, block, unit,
       command_buffer_id, executable_id, function_ordinal, key,
       samples, samples * sample_value_count AS raw_values,
       min, sum / samples AS avg, coalesce(stddev, 0) AS stddev, max, sum,
       _iree_low_id(first_sample) AS first_sample_id, _iree_low_id(last_sample) AS last_sample_id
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
