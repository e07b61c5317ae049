-- The kernel's offsets are in its vmlinux, as a program's are in its file.
CREATE VIEW _autofdo_files AS
SELECT source_id, file_id, build_id, false AS is_kernel, false AS has_own_symbols,
       if(starts_with(path, '[kernel.kallsyms]'), 'vmlinux', coalesce(path, '[unknown]')) AS path
FROM autofdo_binaries;

-- Newer tools write offsets in the binary's file. Older ones write addresses less that of the first
-- segment, and a file does not say which. The two differ if the linker skips a page before the
-- code, as lld does, or before the first segment, as in Arm's vmlinux: by one of these.
CREATE MACRO _autofdo_shifts() AS [0, 4096, 16384, 65536, -65536];

-- A binary's first segment is at a multiple of this.
CREATE MACRO _autofdo_image_alignment() AS 2097152;

CREATE VIEW _autofdo_places AS
SELECT source_id, file_id, begin_offset AS file_offset, end_offset, count FROM autofdo_ranges
UNION ALL
SELECT source_id, file_id, file_offset, file_offset, count FROM autofdo_addresses;

CREATE VIEW _autofdo_hits AS
FROM (
    SELECT source_id, file_id, try_cast(file_offset::HUGEINT - shift AS UBIGINT) AS file_offset,
           if(shift = 0, count, 0) AS samples
    FROM _autofdo_places, unnest(_autofdo_shifts()) AS shifts(shift))
WHERE file_offset IS NOT NULL;

-- What to take from each binary's offsets for those in its file. Of the two readings, the right one
-- has its ranges within functions, and more of them at their starts.
CREATE VIEW _autofdo_readings AS
WITH readings AS (
    SELECT DISTINCT source_id, file_id, binary_id, shift,
           address::HUGEINT - segment.file_offset - shift AS to_address
    FROM autofdo_binaries
        JOIN perf_file_binaries USING (source_id, file_id)
        JOIN perf_segments AS segment USING (binary_id),
        unnest(_autofdo_shifts()) AS shifts(shift)
    WHERE shift = 0 OR to_address % _autofdo_image_alignment() = 0
),
placed AS (
    SELECT source_id, file_id, binary_id, shift, end_offset + to_address AS last_address,
           try_cast(file_offset + to_address AS UBIGINT) AS address
    FROM _autofdo_places JOIN readings USING (source_id, file_id)
),
fits AS (
    SELECT source_id, file_id, shift,
           countif(last_address < function_end) + countif(address = function_start) AS fit
    FROM placed ASOF JOIN _perf_compiled_functions AS own
        ON placed.binary_id = own.binary_id AND address >= function_start
    GROUP BY ALL
)
SELECT source_id, file_id, coalesce(first(shift ORDER BY fit DESC, abs(shift)), 0) AS shift
FROM autofdo_binaries LEFT JOIN fits USING (source_id, file_id)
GROUP BY ALL;

CREATE MACRO _autofdo_in_file(written, shift) AS try_cast(written::HUGEINT - shift AS UBIGINT);

CREATE VIEW _autofdo_sampled_code AS
SELECT source_id, 0 AS event_index, 'autofdo' AS event, file_id,
       _autofdo_in_file(file_offset, shift) AS file_offset, count AS samples
FROM autofdo_addresses JOIN _autofdo_readings USING (source_id, file_id);

CREATE VIEW _autofdo_taken_branches AS
SELECT source_id, 0 AS event_index, 'autofdo' AS event, from_file_id,
       _autofdo_in_file(from_offset, shift) AS from_offset,
       if(to_offset IS NULL, NULL, file_id) AS to_file_id,
       _autofdo_in_file(to_offset, shift) AS to_offset,
       _autofdo_in_file(end_offset, shift) AS end_offset, coalesce(branches, 0) AS branches,
       0 AS mispredicted, coalesce(ranges, 0) AS ranges, true AS is_sound
FROM (
    SELECT * RENAME (begin_offset AS to_offset, count AS ranges) FROM autofdo_ranges
    WHERE begin_offset <= end_offset
    UNION ALL BY NAME
    SELECT * RENAME (count AS branches), file_id AS from_file_id FROM autofdo_branches
) JOIN _autofdo_readings USING (source_id, file_id);
