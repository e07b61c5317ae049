-- The file records, with the short name of a chunk's content. Builds of April and May 2026 wrote
-- executable-functions as executable-exports.
CREATE VIEW _iree_records AS
SELECT *, _iree_is_truncated(chunk_flags) AS truncated,
       CASE WHEN _iree_is_chunk(record_type) THEN
           regexp_extract(content_type, '^application/vnd\.iree\.hal\.profile\.(.*)$', 1)
               .replace('executable-exports', 'executable-functions')
       END AS content
FROM iree_file_records;

CREATE VIEW _iree_chunks AS FROM _iree_records WHERE _iree_is_chunk(record_type);

-- The records of the table named, each with its logical device, and with an ordinal that no other
-- GPU in its file has. devices.sql works both out.
CREATE MACRO _iree_placed(records) AS TABLE
SELECT record.* REPLACE (
           if(place.source_id IS NULL, physical_device_ordinal, ordinal)
               AS physical_device_ordinal),
       coalesce(logical_device, 0) AS logical_device
FROM query_table(records) AS record LEFT JOIN iree_record_devices AS place
    ON record.source_id = place.source_id
    AND record.source_record_index = place.source_record_index
    AND physical_device_ordinal IS NOT DISTINCT FROM recorded_ordinal;

-- The same for records that name no device.
CREATE MACRO _iree_owned(records) AS TABLE
SELECT record.*, coalesce(logical_device, 0) AS logical_device
FROM query_table(records) AS record
LEFT JOIN iree_record_devices USING (source_id, source_record_index);

-- The logical devices of the files that have several. Those that write nothing are left out.
CREATE VIEW _iree_logical_devices AS
SELECT DISTINCT source_id, logical_device AS viewer, is_known FROM iree_record_devices;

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
