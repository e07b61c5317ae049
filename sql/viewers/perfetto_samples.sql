-- The samples of a trace, from the tables of places.sql. Each metric is a sequence of packets,
-- which has its own copy of the names and call stacks.

CREATE OR REPLACE TEMP TABLE _trace_samples AS
SELECT source_id, stack_id, metric, coalesce(pid, tid) AS pid, tid, thread, process,
       time_ns - if(getvariable('recorded_times'), 0, min(time_ns) OVER (PARTITION BY source_id))
           AS time_ns
FROM stack_samples
WHERE time_ns IS NOT NULL AND tid >= 0 AND coalesce(pid, tid) >= 0;

CREATE OR REPLACE TEMP TABLE _trace_sequences AS
SELECT metric, getvariable('first_sequence') + row_number() OVER (ORDER BY metric) - 1 AS sequence
FROM _trace_samples
GROUP BY metric;

-- Two sources may have one process or thread id. All but the first then get one that Linux cannot
-- give, from PID_MAX_LIMIT on, as do ids that large. Perfetto has no thread 0, the idle one.
CREATE OR REPLACE TEMP TABLE _trace_ids AS
SELECT source_id, id,
       if(id BETWEEN 1 AND (1 << 22) - 1 AND source_id = min(source_id) OVER (PARTITION BY id),
          id, (1 << 22) + row_number() OVER (ORDER BY source_id, id)) AS shown_id
FROM (SELECT DISTINCT source_id, unnest([pid, tid]) AS id FROM _trace_samples);

CREATE OR REPLACE TEMP TABLE _trace_threads AS
SELECT threads.*, process_id.shown_id AS shown_pid, thread_id.shown_id AS shown_tid,
       concat_ws(' ', arg_max(process, last_ns) OVER (PARTITION BY threads.source_id, pid),
                 format('(source {})', threads.source_id)) AS process_name,
       parse_filename(path) AS file_name
FROM (
    SELECT source_id, pid, tid, arg_max(thread, time_ns) AS thread,
           arg_max(process, time_ns) AS process, max(time_ns) AS last_ns
    FROM _trace_samples
    GROUP BY ALL) AS threads
JOIN sources USING (source_id)
JOIN _trace_ids AS process_id ON (process_id.source_id, process_id.id) = (threads.source_id, pid)
JOIN _trace_ids AS thread_id ON (thread_id.source_id, thread_id.id) = (threads.source_id, tid);

CREATE OR REPLACE TEMP TABLE _trace_stacks AS
SELECT *, dense_rank() OVER (ORDER BY place_ids) AS callstack_iid
FROM _viewer_placed_stacks() SEMI JOIN _trace_samples USING (source_id, stack_id);

CREATE OR REPLACE TEMP TABLE _trace_callstacks AS
SELECT sequence, callstack_iid, _viewer_site_ids(place_ids) AS site_ids
FROM (
    SELECT DISTINCT sequence, callstack_iid, place_ids
    FROM (SELECT DISTINCT source_id, stack_id, metric FROM _trace_samples)
    JOIN _trace_sequences USING (metric) JOIN _trace_stacks USING (source_id, stack_id))
ORDER BY sequence, callstack_iid;

CREATE OR REPLACE TEMP TABLE _trace_frames AS
SELECT sequence, site_id, symbol, coalesce("binary", '[unknown]') AS mapping,
       dense_rank() OVER (ORDER BY mapping) AS mapping_iid
FROM (SELECT DISTINCT sequence, unnest(site_ids) AS site_id FROM _trace_callstacks)
JOIN (SELECT DISTINCT site_id, symbol, "binary" FROM _viewer_sites) USING (site_id)
ORDER BY sequence, site_id;

CREATE OR REPLACE TEMP VIEW _trace_sample_packets AS
SELECT sequence, time_ns, shown_pid, shown_tid, callstack_iid
FROM _trace_samples
JOIN _trace_sequences USING (metric)
JOIN _trace_stacks USING (source_id, stack_id)
JOIN _trace_threads USING (source_id, pid, tid)
ORDER BY ALL;
