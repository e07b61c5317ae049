-- One row per kind and name of span over all runs, the longest in all first: rocprofv3's --stats.
-- With by_run, each run has its own rows. Without by_name, a row is a whole category. Only the
-- names that match the glob `pattern` count.
--   run_id: With by_run, the run.
--   kind: kernel, copy, api, operator, range or allocation.
--   calls: How many spans.
--   total_ns: Their time. Spans that overlap or nest each count in full.
--   percent: Their part in the time of their category or, without by_name, of all, 0 to 100.
--   mean_ns: The mean.
--   median_ns: The median; NULL for a category, or if some are known only from a statistics file.
--   min_ns: The shortest; NULL if a statistics file does not say.
--   max_ns: The longest, likewise.
--   stddev_ns: The sample standard deviation, likewise; 0 for a single span.
CREATE MACRO span_stats(by_run := false, by_name := true, pattern := '*') AS TABLE
WITH named AS (
    SELECT if(by_run, run_id, NULL) AS run_id, kind, category, name, count(*) AS calls,
           sum(duration_ns) AS total_ns, median(duration_ns) AS median_ns,
           min(duration_ns) AS min_ns, max(duration_ns) AS max_ns,
           stddev_samp(duration_ns) AS stddev_ns
    FROM _spans
    GROUP BY 1, 2, 3, 4
    UNION ALL BY NAME
    SELECT summary.* EXCLUDE (source_id) REPLACE (coalesce(name, category) AS name),
           if(by_run, run_id, NULL) AS run_id
    FROM _span_summaries AS summary JOIN sources USING (source_id)
),
matching AS (
    SELECT *, if(by_name, category, NULL) AS whole,
           sum(total_ns) OVER (PARTITION BY run_id, whole) AS whole_ns
    FROM named
    QUALIFY pattern = '*' OR matches_glob(name, pattern)
),
-- The groups that make up a row are combined by their squared distances from the row's mean.
parts AS (
    SELECT * REPLACE (if(by_name, name, NULL) AS name, if(by_name, median_ns, NULL) AS median_ns),
           sum(total_ns) OVER one_row / sum(calls) OVER one_row AS mean_ns,
           if(calls = 1, 0, (calls - 1) * stddev_ns ** 2)
               + calls * (total_ns / calls - mean_ns) ** 2 AS squares
    FROM matching
    WINDOW one_row AS (PARTITION BY run_id, kind, category, if(by_name, name, NULL))
)
SELECT run_id, kind, category, name, sum(calls) AS calls, sum(total_ns) AS total_ns,
       100 * sum(parts.total_ns) / nullif(any_value(whole_ns), 0) AS percent,
       any_value(mean_ns) AS mean_ns,
       if(count(*) = 1, any_value(median_ns), NULL) AS median_ns,
       if(count(min_ns) = count(*), min(min_ns), NULL) AS min_ns,
       if(count(max_ns) = count(*), max(max_ns), NULL) AS max_ns,
       if(count(squares) = count(*), sqrt(sum(squares) / greatest(sum(parts.calls) - 1, 1)), NULL)
           AS stddev_ns
FROM parts
GROUP BY run_id, kind, category, name, whole
ORDER BY run_id, list_position(['kernel', 'copy', 'operator', 'range', 'api'], kind),
         whole, total_ns DESC, name;

-- One row per run, device and pool of memory_usage.
--   run_id: The run; see runs.
--   peak_bytes: The most that was in use at once.
--   peak_at_ns: When that was first reached, on the clock of the spans.
--   final_bytes: What was in use when the trace ended.
--   changes: How often the amount changed.
CREATE VIEW peak_memory AS
SELECT run_id, rank, device, pool, max(used_bytes) AS peak_bytes,
       arg_min(time_ns, (-used_bytes, sequence)) AS peak_at_ns,
       arg_max(used_bytes, sequence) AS final_bytes, count(*) AS changes
FROM memory_usage JOIN sources USING (source_id)
GROUP BY run_id, rank, device, pool
ORDER BY run_id, rank, device, pool;
