-- An IP is in units of 8 bytes.
CREATE MACRO _eu_stall_address(ip) AS ip * 8;

-- An address among those of all sources. The end of a kernel, a base plus a size, may take 65 bits.
CREATE MACRO _eu_stall_place(source_id, address) AS (source_id::HUGEINT << 65) + address;

-- The sums per IP of raw reports, each in the kernel that holds its address. As in unitrace, the
-- highest base wins where kernels overlap, then the first record, and IP 0 is in no kernel.
CREATE VIEW _eu_stall_placed_sums AS
-- With the source in the high half of each address, the join has only inequalities. DuckDB then
-- sorts both sides, where it would otherwise try every IP against every kernel of its source.
WITH sums AS (
    SELECT *, _eu_stall_address(ip) AS address, _eu_stall_place(source_id, address) AS place
    FROM eu_stall_device_sums
),
kernels AS (
    SELECT * EXCLUDE (source_id, module_id),
           _eu_stall_place(source_id, greatest(base_address, 1)) AS first_place,
           _eu_stall_place(source_id, base_address) + size_bytes AS end_place
    FROM eu_stall_kernel_properties
)
SELECT source_id, device, kernel, address - coalesce(base_address, 0) AS kernel_offset,
       address, pid, kernel_id, COLUMNS('^Active$|Stall$')
FROM sums
LEFT JOIN kernels ON first_place <= place AND place < end_place
JOIN eu_stall_streams USING (source_id)
QUALIFY row_number() OVER (
    PARTITION BY source_id, address ORDER BY base_address DESC, kernel_index) = 1;

-- The rows of a relation that has the counters, with what they add up to.
--   samples: All samples, active or stalled; NULL if Active was not recorded.
--   stalled_samples: The sum of the stall counters that were recorded.
--   stall_share: Fraction of the samples that were stalled, 0 to 1; NULL if there were none.
--   leading_reason: The highest stall counter, the first in the group's order if several are
--     equal; NULL if nothing stalled.
--   leading_share: Fraction of the stalled samples that had the leading reason, 0 to 1.
CREATE MACRO _eu_stall_with_shares(relation) AS TABLE
WITH totals AS (
    SELECT *, [*COLUMNS('Stall$')] AS stalls, coalesce(list_sum(stalls), 0) AS stalled_samples,
           nullif(list_max(stalls), 0) AS most
    FROM query_table(relation)
)
SELECT * EXCLUDE (stalls, stalled_samples, most),
       Active + stalled_samples AS samples, stalled_samples,
       stalled_samples / nullif(samples, 0) AS stall_share,
       CASE WHEN most > 0 THEN _eu_stall_reason_names()[list_position(stalls, most)] END
           AS leading_reason,
       most / stalled_samples AS leading_share
FROM totals;

CREATE VIEW _eu_stall_instruction_counts AS
FROM _eu_stall_placed_sums UNION ALL BY NAME FROM eu_stall_csv_rows;

-- One row per sampled instruction, from raw reports and unitrace's CSV alike, summed over tiles.
--   kernel: The kernel's name, which need not be unique; NULL if the samples are in no kernel.
--   kernel_offset: Where the instruction is in its kernel or, if in none, its address, in bytes.
--   address: The instruction's byte address, ip * 8; NULL for a CSV, which has none.
--   csv_line: Its line in the CSV file, from 1; NULL for raw reports.
CREATE VIEW eu_stall_instructions AS
FROM _eu_stall_with_shares('_eu_stall_instruction_counts');

CREATE VIEW _eu_stall_kernel_counts AS
SELECT source_id, device, kernel, count(*) AS instructions, sum(COLUMNS('^Active$|Stall$'))
FROM _eu_stall_instruction_counts
GROUP BY source_id, device, kernel;

-- One row per source, device and kernel name.
--   kernel: The kernel's name; NULL for the samples that are in no kernel.
--   instructions: How many of its instructions were sampled.
CREATE VIEW eu_stall_kernels AS
FROM _eu_stall_with_shares('_eu_stall_kernel_counts');

-- One row per source, device, kernel name and stall reason that was recorded, even if as 0.
--   reason: The name of a stall counter. Active is not one.
--   stalled_samples: Samples that were stalled for this reason.
--   share: Fraction of all the kernel's samples, 0 to 1. A kernel's add up to its stall_share.
CREATE VIEW eu_stall_reasons AS
SELECT source_id, device, kernel, reason, stalls AS stalled_samples,
       stalls / nullif(samples, 0) AS share
FROM eu_stall_kernels UNPIVOT (stalls FOR reason IN (COLUMNS('Stall$')));

CREATE VIEW _eu_stall_hotspots AS
SELECT source_id, coalesce(kernel, 'unattributed') AS symbol, metric, 'samples' AS unit,
       sum(value) AS value, sum(value) AS samples
FROM eu_stall_kernels
UNPIVOT (value FOR metric IN (samples AS eu_samples, stalled_samples AS eu_stalled_samples))
GROUP BY source_id, symbol, metric;

-- Without Active, the stalls are only a part of the samples, which are then unknown.
CREATE VIEW _eu_stall_instruction_samples AS
SELECT source_id, kernel, kernel_offset AS "offset", instruction, source_location AS location,
       nullif(counter, 'Active') AS reason, if(has_active, events, NULL) AS samples,
       if(counter = 'Active', 0, events) AS stalled, 'samples' AS unit
FROM (SELECT *, Active IS NOT NULL AS has_active FROM _eu_stall_instruction_counts)
UNPIVOT (events FOR counter IN (COLUMNS('^Active$|Stall$')))
WHERE events > 0 OR counter = 'Active';
