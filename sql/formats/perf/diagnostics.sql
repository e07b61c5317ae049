-- What the kernel dropped because perf did not keep up.
-- Empty without: perf_lost_records.
CREATE VIEW _perf_losses AS
SELECT source_id, 'warning' AS severity,
       if(record_type = 'LOST', 'lost_records', 'lost_samples') AS code,
       format(
           'its {} records say that {:,} {} were lost while recording',
           record_type, sum(lost), if(record_type = 'LOST', 'records', 'samples')) AS message
FROM perf_lost_records
WHERE lost > 0
GROUP BY source_id, record_type;

-- Nearly every long recording loses a few samples. Up to one in a hundred is less than the noise of
-- sampling itself. The two types of record may tell of the same loss, so the greater counts.
CREATE VIEW _perf_heavy_losses AS
SELECT source_id, 'warning' AS severity, 'heavy_losses' AS code,
       format('its costs are too low, as {:.1f}% of its samples may have been lost',
              100 * max(lost) / (max(lost) + samples)) AS message
FROM (SELECT source_id, sum(lost) AS lost FROM perf_lost_records GROUP BY source_id, record_type)
JOIN perf_recordings USING (source_id)
GROUP BY source_id, samples
HAVING 100 * max(lost) > max(lost) + samples;

-- What an ingest's summary repeats.
CREATE VIEW _perf_warnings AS
FROM _perf_losses
UNION ALL
SELECT source_id, 'warning', 'unread_dwarf', message FROM _perf_unread_dwarf
UNION ALL
SELECT source_id, 'warning', 'matched_by_name',
       format('the names in {} are unverified: for want of a build id, {} was taken on trust',
              path, coalesce(binary_path, debug_path, list_path))
FROM (FROM perf_file_binaries WHERE NOT is_verified)
    JOIN perf_files USING (source_id, file_id)
    JOIN perf_binaries USING (binary_id)
UNION ALL
SELECT source_id, 'warning', 'no_samples', 'the recording has no samples'
FROM perf_recordings
WHERE samples = 0;

CREATE VIEW _perf_diagnostics AS
FROM _perf_warnings
UNION ALL
FROM _perf_heavy_losses
UNION ALL
SELECT source_id, 'info', 'samples_without_binary',
       format('{:,} samples are in no binary that has been read, so have no names', sum(samples))
FROM perf_address_tallies LEFT JOIN perf_file_binaries USING (source_id, file_id)
WHERE samples > 0 AND binary_id IS NULL
GROUP BY source_id;
