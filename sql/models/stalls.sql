-- The file and line of inlined code are its own, which come first. A line may be ? or 0.
CREATE VIEW _located_instruction_samples AS
SELECT * EXCLUDE (location, place), nullif(place.file, '') AS file,
       nullif(try_cast(place.line AS UINTEGER), 0) AS line
FROM (
    SELECT *, regexp_extract(
        split_part(location, ' -> ', 1), '^(.*?)(?::(\d+|\?)(?::\d+)?)?$', ['file', 'line']) AS place
    FROM instruction_samples
);

-- One row per source and GPU instruction: Intel's EU stalls, and AMD's PC samples and thread
-- traces. Where there is no offset, a kernel's equal instructions of one line share a row.
--   file: The source file; NULL without debug information.
--   line: The line in it.
--   reason: What it waited for most, as its vendor names that; NULL if it did not, or if unknown.
CREATE VIEW instruction_costs AS
SELECT source_id, kernel, "offset", instruction, file, line, sum(samples) AS samples,
       sum(stalled) AS stalled, arg_min(reason, (-stalled, reason)) FILTER (stalled > 0) AS reason,
       unit
FROM (
    SELECT * EXCLUDE (samples, stalled), sum(samples) AS samples, sum(stalled) AS stalled
    FROM _located_instruction_samples
    GROUP BY ALL
)
GROUP BY ALL;

CREATE VIEW _stall_reasons AS
SELECT source_id, kernel, reason, stalled AS stalled_samples
FROM instruction_samples
WHERE reason IS NOT NULL;
