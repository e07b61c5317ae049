-- The files that were mapped, and what their paths tell.

-- The kernel's path ends in the name of a symbol, whose address is the mapping's file_offset.
CREATE MACRO _perf_is_kernel_image(path) AS starts_with(path, '[kernel.kallsyms]');

-- The path under which a recording's header tells of a mapped file.
CREATE MACRO _perf_listed_path(path) AS if(_perf_is_kernel_image(path), '[kernel.kallsyms]', path);

-- Memory that no file backs, as in is_anon_memory and is_no_dso_memory of tools/perf/util/map.h.
CREATE MACRO _perf_is_anonymous(path) AS regexp_matches(
    path, '^(//anon|/dev/zero|/anon_hugepage|/SYSV|/memfd:|\[(stack|heap|anon[:_]))');

-- A JIT compiler maps its dump as code, only so that the recording has the path.
CREATE MACRO _perf_is_jit_dump(path) AS regexp_matches(path, '/jit-\d+[^/]*\.dump$');

-- The build id that a recording lists for each path.
CREATE VIEW _perf_listed_builds AS
SELECT source_id, min(build_id) AS build_id,
       -- perf lists the kernel under the path of its vmlinux, if it found one.
       if(_perf_is_kernel(_perf_cpu_mode(misc)) AND regexp_matches(path, 'vmlinux[^/]*$'),
          '[kernel.kallsyms]', path) AS listed_path
FROM perf_build_ids
WHERE NOT _perf_is_guest(_perf_cpu_mode(misc)) AND trim(build_id, '0') <> ''
GROUP BY ALL
-- If the file was replaced during the recording, there is no telling which id is whose.
HAVING min(build_id) = max(build_id);

-- Code that the kernel generated, such as a BPF program, as a mapping of a file of its own name. A
-- KSYMBOL record has a u64 address, a u32 length, a u16 type, u16 flags and the name.
CREATE VIEW _perf_kernel_symbols AS
SELECT source_id, record_index, misc, _perf_host_kernel_id() AS pid,
       _perf_u64(body[1:8]) AS start_address, _perf_u64(body[9:12]) AS size_bytes,
       0::UBIGINT AS file_offset, regexp_extract(body[17:]::VARCHAR, '^[\w.$]+') AS path
FROM perf_other_records
WHERE _perf_is_ksymbol(type) AND octet_length(body) > 16;

-- One row per mapping, with the file that it is of. A process's generated code counts as one file.
CREATE VIEW _perf_mapped_files AS
SELECT mapping.* EXCLUDE (build_id), coalesce(mapping.build_id, listed.build_id) AS known_id,
       known_id IS NULL AND _perf_is_anonymous(path) AND NOT _perf_is_data_mapping(misc)
           AS is_generated,
       min(record_index) OVER (
           -- Without build ids, only the inode tells a file from the one that replaced it.
           PARTITION BY mapping.source_id, path, known_id,
                        CASE WHEN is_generated THEN pid WHEN known_id IS NULL THEN inode END
       ) AS file_id
FROM (FROM perf_mappings UNION ALL BY NAME FROM _perf_kernel_symbols) AS mapping
    LEFT JOIN _perf_listed_builds AS listed
        ON mapping.source_id = listed.source_id AND listed_path = _perf_listed_path(path);

-- The rows of perf_files, with what else helps to find their names.
CREATE VIEW _perf_files AS
SELECT source_id, file_id, path, known_id AS build_id,
       bool_or(pid = _perf_host_kernel_id()) AS is_kernel,
       min(file_offset) FILTER (NOT _perf_is_data_mapping(misc)) AS lowest_offset,
       max(size_bytes) AS size_bytes, min(inode) AS inode,
       -- perf cannot know it for the mappings that it makes up, which have no time.
       max(inode_generation) FILTER (time_ns > 0) AS inode_generation,
       min(pid) FILTER (is_generated) AS generating_pid
FROM _perf_mapped_files
GROUP BY ALL
UNION ALL BY NAME
-- A child that runs generated code in memory that it inherited has names of its own for that.
SELECT source_id, record_index AS file_id, '//anon' AS path, false AS is_kernel,
       pid AS generating_pid
FROM perf_process_records AS fork SEMI JOIN perf_address_tallies AS tally
    ON fork.source_id = tally.source_id AND record_index = file_id;

-- One row per recording and file that was mapped in it. The code that a process generated, as a JIT
-- compiler does, counts as a file, in which an address is its own offset.
--   source_id: The profile that the row is from; see sources.
--   path: The file, as named on the recorded machine.
--   file_id: The record_index of its first mapping.
--   build_id: Its GNU build id, from the mapping or the recording's list; NULL if in neither.
--   is_kernel: Whether it is the kernel or a module.
--   lowest_offset: The lowest file_offset at which it was mapped as code.
CREATE VIEW perf_files AS
SELECT source_id, file_id, path, build_id, is_kernel, lowest_offset FROM _perf_files;
