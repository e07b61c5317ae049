-- One row per source that is not counted, since a source that holds the same measurements is here.
-- Under --select, that is only so if the other is selected too.
--   original_id: The first such source.
-- Empty without: repeats, twins.
CREATE VIEW _repeated_sources AS
SELECT source_id, min(original_id) AS original_id
FROM (
    FROM repeats WHERE original_id IN (SELECT source_id FROM sources)
    UNION ALL
    SELECT source_id,
           first_value(source_id) OVER (PARTITION BY capture ORDER BY detail DESC, source_id)
               AS original_id
    FROM twins
    QUALIFY original_id <> source_id
)
GROUP BY source_id;

-- The sources that figures count: each capture once, whatever files and formats hold it.
CREATE VIEW counted_sources AS FROM sources ANTI JOIN _repeated_sources USING (source_id);

-- One row per source, with all of its labels, so that one join serves every key.
--   label: Values by key, as in label.branch or label['gpu-model']; NULL for a key that it lacks.
--     Several values of a key are sorted, and joined by commas.
CREATE VIEW source_labels AS
WITH by_key AS (
    SELECT source_id, key, string_agg(value, ',' ORDER BY value) AS value FROM labels GROUP BY ALL
)
SELECT source_id,
       map_from_entries(coalesce(list((key, value) ORDER BY key) FILTER (key IS NOT NULL), []))
           AS label
FROM sources LEFT JOIN by_key USING (source_id)
GROUP BY source_id;

-- One row per run, with all of its labels, for joining to what has a run_id.
CREATE VIEW run_labels AS
SELECT run_id, arg_min(label, source_id) AS label
FROM source_labels JOIN sources USING (source_id)
GROUP BY run_id;

-- One row per file that held the content of a source at another path, and was not counted again.
--   source_id: The source that it is a copy of, or of the start of.
--   original_path: Where that source was first found.
CREATE VIEW copies AS
SELECT DISTINCT source_id, inputs.path, sources.path AS original_path
FROM inputs JOIN sources USING (source_id)
WHERE inputs.path <> sources.path;
