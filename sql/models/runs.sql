CREATE VIEW _run_times AS
SELECT run_id,
       coalesce(min(recorded_at), make_timestamp(min(modified_ns) // 1000), min(ingested_at))
           AS recorded_at,
       min(ingested_at) AS ingested_at
FROM sources LEFT JOIN arrivals USING (source_id) LEFT JOIN evidence USING (source_id)
GROUP BY run_id;

-- One row per run: a measured execution, or a set of passes over one, whatever files hold it.
--   run_id: The id that its first source had.
--   recorded_at: The calendar time that the recording holds, else its first file's modification
--     time. In UTC.
--   ingested_at: When its first source went in, in UTC.
--   formats: The formats of its sources.
--   labels: Its labels, as KEY=VALUE.
--   status: complete, or partial if a source that counts was cut short.
--   sources: How many sources it has.
--   path: Where the first of them was.
CREATE VIEW runs AS
WITH spelled_labels AS (
    SELECT run_id, list_sort(list(DISTINCT key || '=' || value)) AS labels
    FROM labels JOIN sources USING (source_id)
    GROUP BY run_id
)
SELECT run_id, recorded_at, ingested_at, list_sort(list(DISTINCT format)) AS formats,
       coalesce(any_value(labels), []) AS labels,
       if(bool_or(status = 'partial' AND original_id IS NULL), 'partial', 'complete') AS status,
       count(*) AS sources, any_value(run_name) AS run_name, arg_min(path, source_id) AS path
FROM sources
JOIN _run_times USING (run_id)
LEFT JOIN _repeated_sources USING (source_id)
LEFT JOIN spelled_labels USING (run_id)
GROUP BY run_id, recorded_at, ingested_at
-- A merge of several runs that are all here is none of its own.
HAVING bool_or(original_id IS NULL);
