-- Statistics files. One with the totals of a trace is a repeat, and any other adds only what the
-- trace of its run lacks.

CREATE MACRO _rocprof_name(category, name) AS
    if(category = 'KERNEL_DISPATCH', _rocprof_kernel(name), name);

-- The lines of statistics files, each with its category. A file that was renamed has only the
-- names in it to tell by. A line for a whole category has no name.
-- Empty without: rocprof_statistics.
CREATE VIEW _rocprof_statistics AS
WITH lines AS (
    SELECT *, coalesce(domain, CASE
        WHEN bool_and(regexp_full_match(
            name, 'KERNEL_DISPATCH|MEMORY_(COPY|ALLOCATION)|SCRATCH_MEMORY|[A-Z]+_API')) OVER file
            THEN 'DOMAIN'
        WHEN bool_and(regexp_full_match(name, '_*hip[A-Z]\w*')) OVER file THEN 'HIP_API'
        WHEN bool_and(regexp_full_match(name, 'hsa_\w+')) OVER file THEN 'HSA_API'
        WHEN bool_and(regexp_full_match(name, 'MEMORY_COPY_\w+|async-copy|Copy\w+To\w+')) OVER file
            THEN 'MEMORY_COPY'
        ELSE 'KERNEL_DISPATCH'
    END) AS subject
    FROM (
        -- Less a row of totals that somebody added.
        FROM rocprof_statistics
        QUALIFY NOT coalesce(
            name ILIKE '%total%' AND calls::HUGEINT * 2 = sum(calls) OVER (PARTITION BY source_id)
                AND total_duration_ns::HUGEINT * 2
                    = sum(total_duration_ns) OVER (PARTITION BY source_id), false)
    )
    WINDOW file AS (PARTITION BY source_id)
)
SELECT * REPLACE (if(subject = 'DOMAIN', NULL, _rocprof_name(subject, name)) AS name),
       if(subject = 'DOMAIN', upper(name), subject) AS category
FROM lines
WHERE calls > 0 AND total_duration_ns IS NOT NULL AND name IS DISTINCT FROM '<barrier packet>';

-- A run takes each category from one file, though it has several passes. A file by name goes
-- before one by category.
CREATE VIEW _rocprof_run_statistics AS
SELECT line.*, run_id
FROM _rocprof_statistics AS line JOIN counted_sources USING (source_id)
QUALIFY rank() OVER (PARTITION BY run_id, category ORDER BY name IS NULL, source_id) = 1;

CREATE VIEW _rocprof_traced_categories AS
SELECT run_id, category, min(source_id) AS trace_id, sum(records) AS records,
       min(source_id) = max(source_id) AS is_traced_once
FROM rocprof_contents JOIN counted_sources USING (source_id)
WHERE began_ns IS NOT NULL
GROUP BY ALL;

-- The calls that statistics count and no trace holds: all of them if there is no trace, and the
-- rest if it was cut short. A trace that does not fit the statistics is of another execution.
-- Empty without: rocprof_statistics.
CREATE VIEW _rocprof_untraced_statistics AS
WITH lines AS MATERIALIZED (
    SELECT *, sum(calls) OVER (PARTITION BY run_id, category) AS all_calls
    FROM _rocprof_run_statistics LEFT JOIN _rocprof_traced_categories USING (run_id, category)
    QUALIFY trace_id IS NULL OR (is_traced_once AND name IS NOT NULL AND records < all_calls)
),
traced AS (
    SELECT source_id AS trace_id, category, _rocprof_name(category, name) AS name,
           count(*) AS calls, sum(duration_ns) AS total_ns, sum(duration_ns ** 2) AS squares,
           min(duration_ns) AS min_ns, max(duration_ns) AS max_ns
    FROM (
        SELECT *, _rocprof_duration(start_timestamp, end_timestamp) AS duration_ns
        FROM _rocprof_timed_records
        SEMI JOIN (SELECT trace_id AS source_id, category FROM lines) USING (source_id, category)
    )
    WHERE duration_ns IS NOT NULL
    GROUP BY 1, 2, 3
),
rests AS (
    SELECT source_id, trace_id, category, name, line.min_ns, line.max_ns,
           line.calls::HUGEINT - coalesce(traced.calls, 0) AS rest_calls,
           total_duration_ns::HUGEINT - coalesce(total_ns, 0) AS rest_ns,
           (line.calls - 1) * std_dev ** 2 + total_duration_ns ** 2 / line.calls
               - squares - rest_ns ** 2 / rest_calls AS rest_squares,
           CASE
               WHEN traced.calls IS NULL THEN std_dev
               WHEN std_dev IS NOT NULL THEN sqrt(greatest(rest_squares / (rest_calls - 1), 0))
           END AS stddev_ns,
           coalesce(rest_ns >= 0 AND (rest_calls > 0 OR (rest_calls, rest_ns) = (0, 0)), false)
               AND coalesce(line.min_ns <= traced.min_ns AND traced.max_ns <= line.max_ns, true)
               AS fits
    FROM lines AS line FULL JOIN traced USING (trace_id, category, name)
    QUALIFY bool_and(fits) OVER (PARTITION BY trace_id, category)
)
SELECT source_id, trace_id, category, name, rest_calls::UBIGINT AS calls, rest_ns AS total_ns,
       try_cast(min_ns AS BIGINT) AS min_ns, try_cast(max_ns AS BIGINT) AS max_ns,
       if(rest_calls > 1, stddev_ns, 0) AS stddev_ns
FROM rests
WHERE rest_calls > 0;
