-- The demangler shows a suffix such as .cold in brackets, which _perf_canonical_name leaves empty.
CREATE MACRO _perf_without_suffix(demangled) AS
    regexp_replace(_perf_canonical_name(demangled), '(\S) \(\)$', '\1');

-- A location as a sample profile spells it.
CREATE MACRO _perf_site_text(site) AS
    concat(site.line_offset, '.' || nullif(site.discriminator, 0));

-- One row per recording, call site and target: the branches to the start of a function of the same
-- binary. Tail calls count, and calls through the PLT do not.
--   caller: The function that holds the call, under its name in a sample profile.
--   site: Line offset and discriminator, then the same in each inlined function, as `3 @ apply:1`.
--         Without DWARF, the branch's offset in the caller, as `+0x1a`.
--   source_file: The file that holds the call; NULL without DWARF.
--   line: The call's line; NULL without DWARF.
--   target: The function called, under its name in a sample profile.
--   count: How often the call was seen.
--   caller_demangled: The caller, for people to read.
--   target_demangled: The target, for people to read.
CREATE VIEW perf_calls AS
WITH branches AS MATERIALIZED (
    SELECT source_id, file_id, from_offset AS file_offset, to_offset, sum(count) AS count,
           NULL::UBIGINT AS time_ns
    FROM perf_branch_counts
    GROUP BY ALL
),
ends AS (SELECT DISTINCT source_id, file_id, to_offset AS file_offset, time_ns FROM branches),
targets AS (
    SELECT source_id, file_id, file_offset AS to_offset,
           _perf_canonical_name(name) AS target, demangled AS target_demangled
    FROM _perf_symbolize('ends', functions := '_perf_compiled_functions')
    WHERE address = function_start
),
calls AS (
    SELECT *, if(is_flow_sensitive, 'flow_sensitive', 'decoded') AS mode
    FROM _perf_symbolize('branches', functions := '_perf_compiled_functions')
        JOIN targets USING (source_id, file_id, to_offset)
        JOIN perf_binaries USING (binary_id)
    WHERE name IS NOT NULL
)
SELECT source_id, _perf_canonical_name(name) AS caller,
       coalesce(
           array_to_string(list_transform(range(len(lines), 0, -1), lambda i: concat(
               if(i < len(lines), functions[i] || ':', ''),
               coalesce(nullif(_perf_site_text(
                   _fdo_location(lines[i], start_lines[i], discriminators[i], mode)), ''), '?'))),
               ' @ '),
           printf('+0x%x', address - function_start)) AS site,
       source_files[1] AS source_file, lines[1] AS line, target, sum(count) AS count,
       _perf_without_suffix(demangled) AS caller_demangled,
       _perf_without_suffix(target_demangled) AS target_demangled
FROM _perf_with_frames('calls')
GROUP BY ALL;

-- Empty without: perf_branch_tallies.
CREATE VIEW _perf_call_targets AS
SELECT source_id, 'sampled' AS kind, caller, site, target, sum(count) AS count,
       caller_demangled, target_demangled
FROM perf_calls
GROUP BY ALL;
