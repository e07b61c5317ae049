-- Telling apart the logical devices that share a file: the steps that fill iree_record_devices.
--
-- Each logical device of the amdgpu driver numbers its GPUs from 0, and its executables, command
-- buffers, counter sets and allocations from 1. No chunk says which of them wrote it:
--
--     begin A  devices  code  clock      Each introduces itself,
--     begin B  devices  code  clock
--              new code  events  clock   and then they take turns: A,
--              new code  events  clock   B, ...
--              events  clock  end        They end in reverse order: B,
--              events  clock  end        A.
--
-- Below, a *writer* is named by the position in the file at which it introduced itself.

CREATE VIEW _iree_device_lists AS
SELECT source_id, source_record_index,
       list_sort(list((physical_device_ordinal, physical_device_uuid))) AS devices
FROM iree_devices
GROUP BY ALL;

-- A quick test that spares nearly all captures the rest of this file.
CREATE VIEW _iree_possibly_shared_files AS
SELECT source_id FROM _iree_records GROUP BY source_id
HAVING count(*) FILTER (_iree_is_session_begin(record_type)) > 1
    OR count(DISTINCT physical_device_ordinal) FILTER (content = 'executable-functions') > 1
UNION
SELECT source_id FROM _iree_device_lists GROUP BY source_id HAVING min(devices) <> max(devices)
UNION
SELECT source_id FROM iree_counter_sets GROUP BY source_id, counter_set_id HAVING count(*) > 1
UNION
SELECT source_id FROM iree_command_buffers GROUP BY source_id, command_buffer_id
HAVING count(*) > 1;

-- The file records, each with the writer that last made itself known: by beginning a session, or
-- by listing its devices.
CREATE VIEW _iree_introduced_records AS
WITH records AS (
    SELECT source_id, source_record_index, source_record_index AS position, session_id, content,
           physical_device_ordinal AS header_ordinal, devices,
           _iree_is_session_begin(record_type) AS is_begin,
           _iree_is_session_end(record_type) AS is_end,
           coalesce(max(position) FILTER (is_begin) OVER so_far, 0) AS session
    FROM _iree_records LEFT JOIN _iree_device_lists USING (source_id, source_record_index)
    WINDOW so_far AS (PARTITION BY source_id, session_id ORDER BY source_record_index)
),
introductions AS (
    SELECT *, CASE position
        WHEN min(position) FILTER (devices NOT NULL) OVER (PARTITION BY source_id, session)
            THEN session
        WHEN min(position) OVER (PARTITION BY source_id, devices) THEN position
    END AS introduced
    FROM records
),
named AS (
    SELECT *, CASE
        WHEN is_begin THEN position
        WHEN devices NOT NULL
            THEN max(introduced) OVER (PARTITION BY source_id, devices ORDER BY position)
    END AS named_writer
    FROM introductions
)
SELECT source_id, source_record_index, position, session_id, content, header_ordinal, is_begin,
       is_end, coalesce(last_value(named_writer IGNORE NULLS) OVER so_far, 0) AS writer,
       sum(is_begin::INTEGER - is_end::INTEGER)
           OVER (PARTITION BY source_id ORDER BY position) AS open_sessions
FROM named
WINDOW so_far AS (PARTITION BY source_id, session_id ORDER BY position);

-- The ordinals that each writer lists as its own or, if it lists none, puts on its functions.
CREATE MACRO _iree_claims(records) AS TABLE
SELECT source_id, writer, coalesce(physical_device_ordinal, header_ordinal) AS ordinal,
       physical_device_uuid AS uuid, max(open_sessions) > 1 AS overlaps_another
FROM (
    FROM query_table(records) LEFT JOIN iree_devices USING (source_id, source_record_index)
    QUALIFY content = if(bool_or(content = 'devices') OVER (PARTITION BY source_id, writer),
                         'devices', 'executable-functions'))
GROUP BY ALL;

-- The records of sessions that take turns unannounced: all began before any had events, and none
-- made itself known again. What follows the last introduction is in a turn, once that introduction
-- has had as many chunks of the content as the first one had.
CREATE MACRO _iree_turn_records(records) AS TABLE
WITH counted AS (
    SELECT *, max(writer) OVER session AS last_writer,
           min(writer) FILTER (content NOT NULL) OVER session AS first_writer,
           min(position) FILTER (content LIKE '%-events' OR content = 'counter-samples' OR is_end)
               OVER session AS first_event,
           row_number() OVER (PARTITION BY source_id, writer, content ORDER BY position) AS nth
    FROM query_table(records)
    WINDOW session AS (PARTITION BY source_id, session_id)
)
SELECT *, writer = last_writer AND (position >= first_event OR nth > count(*)
           FILTER (writer = first_writer) OVER (PARTITION BY source_id, session_id, content))
           AS is_in_turn,
       bool_or(is_end) OVER session AS has_ended
FROM counted
WINDOW session AS (PARTITION BY source_id, session_id)
QUALIFY count(*) FILTER (is_begin) OVER session > 1 AND first_writer < last_writer
    AND first_event > last_writer
    AND max(position) FILTER (writer < last_writer) OVER session < last_writer;

-- The writer of each chunk of clock records among `turns`. A round has a reading from each writer.
-- GPUs' clocks are set apart and keep their distance, so a round's readings are in the order of
-- the first ones. Where the clocks are too close for that, the runtime's order of turns decides.
CREATE MACRO _iree_clock_writers(turns, sole_claims) AS TABLE
WITH readings AS (
    SELECT source_id, session_id, position, writer, is_in_turn, has_ended,
           physical_device_ordinal AS ordinal, device_tick::DOUBLE AS tick,
           host_cpu_timestamp_ns::DOUBLE AS ns,
           host_time_end_ns::DOUBLE - host_time_begin_ns AS uncertainty_ns
    FROM query_table(turns) JOIN iree_clock_correlations USING (source_id, source_record_index)
    QUALIFY row_number() OVER (PARTITION BY source_id, position ORDER BY row_index) = 1
),
firsts AS (
    SELECT source_id, session_id, count(*) AS writers, avg(tick) AS first_tick, avg(ns) AS first_ns,
           max(uncertainty_ns) AS blur_ns, list({writer: writer, tick: tick, ns: ns}) AS firsts
    FROM (
        FROM readings WHERE NOT is_in_turn
        QUALIFY row_number() OVER (PARTITION BY source_id, writer ORDER BY position) = 1)
    GROUP BY ALL
),
rounds AS (
    SELECT *, (row_number() OVER (PARTITION BY source_id, session_id ORDER BY position) - 1)
                  // writers AS round
    FROM readings JOIN firsts USING (source_id, session_id)
    WHERE is_in_turn
),
rated AS (
    SELECT *, (avg(tick) OVER round - first_tick) / (avg(ns) OVER round - first_ns) AS rate,
           count(*) OVER round = writers AS is_whole,
           has_ended AND round = max(round) OVER (PARTITION BY source_id, session_id) AS is_ending,
           row_number() OVER (round ORDER BY position) AS turn
    FROM rounds
    WINDOW round AS (PARTITION BY source_id, session_id, round)
),
ranked AS (
    SELECT *, row_number() OVER (
                  PARTITION BY source_id, session_id, round ORDER BY tick - rate * ns) AS rank,
           list_sort(list_transform(firsts, lambda first:
               {origin: first.tick - rate * first.ns, writer: first.writer})) AS by_origin,
           list_min(list_transform(range(1, writers), lambda i:
               by_origin[i + 1].origin - by_origin[i].origin)) > rate * blur_ns AS are_apart
    FROM rated
)
SELECT source_id, position, coalesce(claim.writer, if(
    is_whole AND isfinite(rate) AND are_apart,
    by_origin[rank].writer, list_sort(firsts)[if(is_ending, -turn, turn)].writer)) AS writer
FROM ranked LEFT JOIN query_table(sole_claims) AS claim USING (source_id, ordinal)
UNION ALL
SELECT source_id, position, writer FROM readings WHERE NOT is_in_turn;

-- The writer of each chunk of dispatches or samples whose ticks only one writer's clock has passed.
CREATE MACRO _iree_tick_writers(clock_writers) AS TABLE
WITH ranges AS (
    SELECT source_id, writer, physical_device_ordinal,
           min(device_tick) AS first_tick, max(device_tick) AS last_tick
    FROM query_table(clock_writers) JOIN (
        SELECT *, source_record_index AS position FROM iree_clock_correlations
    ) USING (source_id, position)
    GROUP BY ALL
),
chunks AS (
    SELECT source_id, source_record_index AS position, physical_device_ordinal,
           min(start_tick) AS start_tick, max(end_tick) AS end_tick
    FROM (FROM iree_dispatch_events UNION ALL BY NAME FROM iree_counter_samples)
    WHERE _iree_tick_span(start_tick, end_tick) NOT NULL
    GROUP BY ALL
)
SELECT source_id, position, min(writer) AS writer
FROM chunks JOIN ranges USING (source_id, physical_device_ordinal)
WHERE first_tick <= start_tick AND end_tick <= last_tick
GROUP BY source_id, position
HAVING min(writer) = max(writer);

-- The writer of each record among `turns`; NULL if nothing tells. A turn is known by the clock
-- records that close it, which only sensor readings follow.
CREATE MACRO _iree_turn_writers(turns, sole_claims) AS TABLE
WITH clocks AS MATERIALIZED (FROM _iree_clock_writers(turns, sole_claims)),
anchored AS (
    SELECT record.source_id, position, session_id, content,
           if(is_in_turn, coalesce(clocks.writer, claim.writer, ticks.writer), record.writer)
               AS anchor
    FROM query_table(turns) AS record
    LEFT JOIN clocks USING (source_id, position)
    LEFT JOIN _iree_tick_writers('clocks') AS ticks USING (source_id, position)
    LEFT JOIN query_table(sole_claims) AS claim
        ON claim.source_id = record.source_id
        AND claim.ordinal = if(content = 'dispatch-events', header_ordinal, NULL)
)
SELECT source_id, position, if(
    content = 'device-metric-samples',
    last_value(anchor IGNORE NULLS) OVER (session ORDER BY position),
    last_value(anchor IGNORE NULLS) OVER (session ORDER BY position DESC)) AS writer
FROM anchored
WINDOW session AS (PARTITION BY source_id, session_id);

-- The ordinals in each chunk that the views read. Code and commands name none.
CREATE VIEW _iree_recorded_ordinals AS
SELECT DISTINCT source_id, source_record_index, physical_device_ordinal AS recorded_ordinal
FROM query_table([
    'iree_devices', 'iree_queues', 'iree_executables', 'iree_executable_functions',
    'iree_command_buffers', 'iree_command_operations', 'iree_counter_sets', 'iree_counters',
    'iree_clock_correlations', 'iree_dispatch_events', 'iree_queue_events',
    'iree_queue_device_events', 'iree_host_execution_events', 'iree_memory_events',
    'iree_counter_samples', 'iree_device_metric_samples'], true)
UNION
SELECT source_id, source_record_index, physical_device_ordinal
FROM _iree_chunks
WHERE content = 'dispatch-events';

-- The logical device behind each chunk and ordinal. That is its writer, or each of the writer's
-- GPUs if the file has no other writer, or if it says which GPU its functions are for.
CREATE MACRO _iree_record_owners(records, claims) AS TABLE
WITH sole_claims AS MATERIALIZED (
    SELECT source_id, ordinal, min(writer) AS writer
    FROM query_table(claims)
    GROUP BY ALL
    HAVING min(writer) = max(writer)
),
turns AS MATERIALIZED (FROM _iree_turn_records(records)),
files AS (
    SELECT source_id, count(DISTINCT writer) FILTER (content NOT NULL) = 1
        OR count(DISTINCT header_ordinal) FILTER (content = 'executable-functions') > 1 AS is_by_gpu
    FROM query_table(records)
    GROUP BY source_id
),
chunks AS (
    SELECT source_id, source_record_index, recorded_ordinal, is_by_gpu,
           coalesce(recorded_ordinal, if(is_by_gpu, header_ordinal, NULL)) AS ordinal,
           if(turn.position IS NULL, record.writer, turn.writer) AS chunk_writer
    FROM _iree_recorded_ordinals
    JOIN query_table(records) AS record USING (source_id, source_record_index)
    JOIN files USING (source_id)
    LEFT JOIN _iree_turn_writers('turns', 'sole_claims') AS turn USING (source_id, position)
),
written AS (
    SELECT chunks.*, coalesce(writer, chunk_writer) AS writer
    FROM chunks LEFT JOIN sole_claims USING (source_id, ordinal)
)
SELECT source_id, source_record_index, recorded_ordinal, writer,
       dense_rank() OVER (PARTITION BY source_id ORDER BY writer, if(is_by_gpu, ordinal, NULL)) - 1
           AS logical_device
FROM written;

-- The sources in which one id means different things to different logical devices.
CREATE MACRO _iree_clashing_sources(owners, claims) AS TABLE
WITH definitions AS (
    SELECT source_id, source_record_index, NULL AS recorded_ordinal,
           concat('function ', executable_id, '#', function_ordinal) AS id,
           concat(name, function_hash) AS meaning
    FROM iree_executable_functions
    UNION ALL
    SELECT source_id, source_record_index, physical_device_ordinal,
           concat('command buffer ', command_buffer_id), concat(physical_device_ordinal)
    FROM iree_command_buffers
    UNION ALL
    SELECT source_id, source_record_index, physical_device_ordinal,
           concat('counter ', counter_set_id, '#', counter_ordinal),
           concat_ws(' ', name, sample_value_offset, sample_value_count, physical_device_ordinal)
    FROM iree_counters
)
SELECT source_id
FROM definitions JOIN query_table(owners) AS owner USING (source_id, source_record_index)
WHERE definitions.recorded_ordinal IS NOT DISTINCT FROM owner.recorded_ordinal
GROUP BY source_id, id
HAVING min(meaning) <> max(meaning)
    AND (min(logical_device) <> max(logical_device) OR bool_or(writer IS NULL))
UNION
SELECT source_id
FROM query_table(claims)
WHERE ordinal NOT NULL
GROUP BY source_id, ordinal
HAVING min(writer) <> max(writer) AND (min(uuid) <> max(uuid) OR bool_or(overlaps_another));

-- The rows of iree_record_devices. A GPU keeps its ordinal unless an earlier one has that, and
-- then takes the next that is free, much as the other drivers number theirs.
CREATE VIEW _iree_record_devices AS
WITH records AS MATERIALIZED (FROM _iree_introduced_records),
claims AS MATERIALIZED (FROM _iree_claims('records')),
owners AS MATERIALIZED (FROM _iree_record_owners('records', 'claims')),
gpus AS (
    SELECT source_id, recorded_ordinal, list(DISTINCT writer) AS writers,
           min(writer) AS first_writer
    FROM owners LEFT JOIN (
        SELECT source_id, writer, ordinal AS recorded_ordinal, min(uuid) AS uuid
        FROM claims
        GROUP BY ALL
    ) USING (source_id, writer, recorded_ordinal)
    WHERE writer NOT NULL AND recorded_ordinal NOT NULL
    GROUP BY source_id, recorded_ordinal, coalesce(uuid, writer::VARCHAR)
),
ordinals AS (
    SELECT source_id, recorded_ordinal, unnest(writers) AS writer, ordinal
    FROM (
        SELECT *, if(is_taken, max(recorded_ordinal) OVER source + row_number() OVER (
            PARTITION BY source_id, is_taken ORDER BY first_writer, recorded_ordinal),
            recorded_ordinal) AS ordinal
        FROM (
            SELECT *, first_writer > min(first_writer) OVER (
                PARTITION BY source_id, recorded_ordinal) AS is_taken
            FROM gpus)
        WINDOW source AS (PARTITION BY source_id))
)
SELECT source_id, source_record_index, recorded_ordinal, try_cast(ordinal AS UINTEGER) AS ordinal,
       logical_device, writer NOT NULL AS is_known
FROM owners
SEMI JOIN _iree_clashing_sources('owners', 'claims') USING (source_id)
LEFT JOIN ordinals USING (source_id, writer, recorded_ordinal);
