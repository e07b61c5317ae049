CREATE VIEW _perf_user_files AS FROM perf_files WHERE NOT is_kernel;

-- The last part of a path. What is in brackets, such as [vdso], is no path.
CREATE MACRO _perf_binary_name(path) AS coalesce(
    nullif(regexp_extract(path, '^\[[^]]*\]'), ''),
    parse_filename(regexp_replace(path, ' \(deleted\)$', ''), 'forward_slash'));

-- What code without a symbol is called: its file, in brackets.
CREATE MACRO _perf_label(demangled, path) AS coalesce(
    demangled,
    if(starts_with(path, '['), _perf_binary_name(path), '[' || _perf_binary_name(path) || ']'),
    '[unknown]');

-- One row per recording, event and address at which samples fell, with the names known for it.
--   path: The file that was mapped there; NULL if there was none.
--   binary_id: Its binary; NULL if that has not been read.
--   address: The link-time address; NULL without the binary.
--   function: The symbol that covers it, demangled; failing that, the file's name in brackets.
CREATE VIEW perf_sampled_addresses AS
WITH places AS (
    SELECT source_id, event, file_id, file_offset, sum(samples) AS samples, sum(period) AS period
    FROM perf_address_tallies JOIN perf_events USING (source_id, event_index)
    WHERE samples > 0
    GROUP BY ALL
)
SELECT source_id, event, path, file_offset, binary_id, address,
       _perf_label(demangled, path) AS function, samples, period
FROM _perf_symbolize('places') LEFT JOIN perf_files USING (source_id, file_id);
