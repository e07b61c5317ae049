CREATE MACRO _eu_stall_worst_kernels(pattern, per_source) AS TABLE
SELECT source_id, device, kernel, samples, stalled_samples, round(stall_share, 4) AS stall_share,
       leading_reason, round(leading_share, 4) AS leading_share
FROM eu_stall_kernels
WHERE matches_glob(coalesce(kernel, ''), pattern)
QUALIFY per_source = 0 OR row_number() OVER (
    PARTITION BY source_id ORDER BY stalled_samples DESC, device, kernel) <= per_source
ORDER BY source_id, stalled_samples DESC, device, kernel;

-- Offsets are in hexadecimal here, as in a disassembly.
CREATE MACRO _eu_stall_worst_instructions(pattern, per_source) AS TABLE
SELECT source_id, device, kernel, printf('0x%x', kernel_offset) AS offset_hex,
       samples, stalled_samples, round(stall_share, 4) AS stall_share,
       leading_reason, round(leading_share, 4) AS leading_share, source_location, instruction
FROM eu_stall_instructions
WHERE matches_glob(coalesce(kernel, ''), pattern)
QUALIFY per_source = 0 OR row_number() OVER (
    PARTITION BY source_id ORDER BY stalled_samples DESC, csv_line, address) <= per_source
ORDER BY source_id, stalled_samples DESC, csv_line, address;

-- What was found at ingest that bears on every figure of a source.
CREATE VIEW _eu_stall_caveats AS
FROM reader_diagnostics SEMI JOIN (FROM sources WHERE format = 'eu_stall') USING (source_id)
WHERE code NOT IN ('cut_short', 'skipped_text');

-- A file that the lake has is not read again, so another choice of options would go unheeded.
CREATE VIEW _eu_stall_kept_decodings AS
SELECT source_id, 'warning' AS severity, 'kept_decoding' AS code,
       format('it stays in the lake as {}, {}; to decode it again, add --replace',
              generation, container) AS message
FROM eu_stall_streams
WHERE generation <> _ingest_option('intel_gpu')
    OR (_ingest_option('intel_gpu') IS NOT NULL AND container <> _ingest_option('intel_container'));
