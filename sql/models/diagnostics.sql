-- One row per thing that was skipped, cut off, dropped by its producer, suspect or unreadable.
--   source_id: The source concerned; NULL for a file that failed, which is no source.
CREATE VIEW diagnostics AS
SELECT source_id, path, severity, code, byte_offset, message
FROM (
    FROM reader_diagnostics
    UNION ALL
    FROM _query_diagnostics
    UNION ALL
    SELECT source_id, 'info', 'same_capture', NULL,
           format('source {} holds the same measurements, so this is not counted', original_id)
    FROM _repeated_sources
) JOIN sources USING (source_id)
UNION ALL
SELECT NULL, path, 'error', code, byte_offset, message FROM failures;
