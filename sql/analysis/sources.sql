-- One row per file that held the content of a source at another path, and was not counted again.
--   source_id: The source that it is a copy of.
--   original_path: Where that source was first found.
CREATE VIEW copies AS
SELECT DISTINCT source_id, inputs.path, sources.path AS original_path
FROM inputs JOIN sources USING (source_id)
WHERE inputs.path <> sources.path;

-- One row per thing that was skipped, cut off, dropped by its producer, suspect or unreadable.
--   source_id: The source concerned; NULL for a file that failed, which is no source.
CREATE VIEW diagnostics AS
SELECT source_id, path, severity, code, byte_offset, message
FROM (FROM reader_diagnostics UNION ALL FROM _query_diagnostics) JOIN sources USING (source_id)
UNION ALL
SELECT NULL, path, 'error', code, byte_offset, message FROM failures;
