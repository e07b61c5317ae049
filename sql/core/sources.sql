-- One row per source that is not counted, since a source that holds the same measurements is here.
-- Under --select, that is only so if the other is selected too.
--   original_id: The first such source.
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

-- One row per file that held the content of a source at another path, and was not counted again.
--   source_id: The source that it is a copy of, or of the start of.
--   original_path: Where that source was first found.
CREATE VIEW copies AS
SELECT DISTINCT source_id, inputs.path, sources.path AS original_path
FROM inputs JOIN sources USING (source_id)
WHERE inputs.path <> sources.path;
