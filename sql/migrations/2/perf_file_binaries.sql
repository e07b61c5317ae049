-- A binary was matched by its name unless the recording has its build id, which may be padded.
WITH recorded AS (
    SELECT source_id, rpad(build_id, 40, '0') AS padded FROM old.perf_build_ids
    UNION
    SELECT source_id, rpad(build_id, 40, '0') FROM old.perf_mappings
)
SELECT link.*, padded IS NOT NULL AS is_verified, 0 AS base_offset
FROM old.perf_file_binaries AS link
    LEFT JOIN old.perf_binaries USING (binary_id)
    LEFT JOIN recorded ON recorded.source_id = link.source_id AND padded = rpad(build_id, 40, '0');
