-- One row per symbol that a recording holds: the kernel's generated code, and simpleperf's, which
-- are placed as its Dso::IpToVaddrInFile does.
CREATE VIEW _perf_recorded_symbols AS
WITH files AS (
    SELECT file.source_id, file_id, embedded.path,
           CASE WHEN _perf_is_elf_dso(dso_type) OR _perf_is_module_dso(dso_type)
               THEN coalesce(file_offset_of_min_vaddr, lowest_offset)::HUGEINT - min_vaddr
               ELSE 0 END AS shift
    FROM perf_files AS file JOIN perf_embedded_files AS embedded
        ON file.source_id = embedded.source_id AND embedded.path = _perf_listed_path(file.path)
)
SELECT source_id, file_id, try_cast(address + shift AS UBIGINT) AS file_offset, size_bytes, name
FROM perf_embedded_symbols JOIN files USING (source_id, path)
WHERE file_offset IS NOT NULL
UNION
SELECT source_id, file_id, file_offset, size_bytes, path
FROM _perf_kernel_symbols JOIN (SELECT source_id, file_id, path FROM perf_files)
    USING (source_id, path);

-- How far up a process's generated code is looked for. Pids recur, so parents may form a circle.
CREATE MACRO _perf_most_generations() AS 8;

-- One row per process with generated code, with its ancestors' pids and its own, oldest first.
CREATE VIEW _perf_generating_processes AS
WITH RECURSIVE lineage AS (
    SELECT DISTINCT source_id, generating_pid, generating_pid AS pid, 0 AS generation
    FROM _perf_files
    WHERE generating_pid IS NOT NULL
    UNION
    SELECT source_id, generating_pid, parent_pid, generation + 1
    FROM lineage JOIN (
        -- After an exec, nothing is inherited.
        SELECT source_id, pid, max(parent_pid) FILTER (parent_pid <> pid) AS parent_pid
        FROM perf_process_records
        GROUP BY ALL
        HAVING NOT bool_or(is_exec AND record_type = 'COMM')) USING (source_id, pid)
    WHERE parent_pid IS NOT NULL AND generation < _perf_most_generations()
),
dumps AS (
    SELECT source_id, pid, arg_max(path, record_index) AS dump
    FROM perf_mappings
    WHERE _perf_is_jit_dump(path)
    GROUP BY ALL
)
SELECT source_id, generating_pid, list(pid ORDER BY generation DESC) AS pids,
       list(dump ORDER BY generation DESC) AS jit_dumps
FROM lineage LEFT JOIN dumps USING (source_id, pid)
GROUP BY ALL;

CREATE VIEW _perf_files_to_name AS
WITH machines AS (
    SELECT source_id, max(value) FILTER (name = 'hostname') AS hostname,
           max(value) FILTER (name = 'osrelease') AS os_release
    FROM perf_features
    GROUP BY ALL
)
SELECT *, (source_id, _perf_listed_path(path)) IN (
           SELECT (source_id, path) FROM perf_embedded_files
           UNION ALL
           SELECT (source_id, path) FROM _perf_kernel_symbols) AS has_own_symbols
FROM _perf_files
    LEFT JOIN machines USING (source_id)
    LEFT JOIN _perf_generating_processes USING (source_id, generating_pid);

-- The places in files at which a recording has a sample, a caller or an end of a branch. A place
-- may have several rows.
CREATE VIEW _perf_hits AS
SELECT source_id, file_id, file_offset, time_ns, samples FROM perf_address_tallies
UNION ALL
SELECT source_id, from_file_id, from_offset, NULL, 0 FROM perf_branch_tallies
UNION ALL
SELECT source_id, to_file_id, to_offset, NULL, 0 FROM perf_branch_tallies;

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
--   namesake: As in perf_symbols: what tells it from other functions that have its name.
CREATE VIEW perf_sampled_addresses AS
WITH places AS (
    SELECT source_id, event, file_id, file_offset, time_ns,
           sum(samples) AS samples, sum(period) AS period
    FROM perf_address_tallies JOIN perf_events USING (source_id, event_index)
    WHERE samples > 0
    GROUP BY ALL
)
SELECT source_id, event, path, file_offset, binary_id, address,
       _perf_label(demangled, path) AS function, sum(samples) AS samples, sum(period) AS period,
       namesake
FROM _perf_symbolize('places') LEFT JOIN perf_files USING (source_id, file_id)
GROUP BY ALL;
