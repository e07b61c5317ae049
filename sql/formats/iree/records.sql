-- The file records that are chunks, with the short name of their content. Builds of April and May
-- 2026 wrote executable-functions as executable-exports.
CREATE VIEW _iree_chunks AS
SELECT *, chunk_flags & 1 = 1 AS truncated,
       regexp_extract(content_type, '^application/vnd\.iree\.hal\.profile\.(.*)$', 1)
           .replace('executable-exports', 'executable-functions') AS content
FROM iree_file_records
WHERE record_type = 2;

-- Per source that has any, its rows in the table or view named. Summaries join these, since a
-- condition on source_id would not reach the scans through a correlated subquery.
CREATE MACRO _iree_row_counts(name) AS TABLE
SELECT source_id, count(*) FROM query_table(name) GROUP BY source_id;

-- Per source, what the producer lost of the contents listed, or of all if that is NULL.
--   truncated_chunks: Chunks that lost events.
--   dropped_records: How many they say they lost.
CREATE MACRO _iree_losses(contents) AS TABLE
SELECT source_id, count(truncated) AS truncated_chunks,
       coalesce(sum(dropped_record_count), 0) AS dropped_records
FROM iree_file_headers
LEFT JOIN (
    FROM _iree_chunks WHERE truncated AND coalesce(list_contains(contents, content), true)
) USING (source_id)
GROUP BY source_id;
