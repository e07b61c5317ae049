-- From an address in a process to an offset in a file.
--
-- Every mapping, fork and exec is a *step*, numbered in time order within its recording. A *space*
-- is the life of one address space, from a fork or an exec to the next, and is named by its first
-- step. A sample is placed after the last step of its process; step 0 is before them all.

-- What orders a recording's records.
CREATE MACRO _perf_moment(is_timed, time_ns, record_index) AS if(is_timed, time_ns, record_index);

-- One row per mapping, with the file that it is of.
CREATE VIEW _perf_mapped_files AS
WITH listed AS (
    SELECT source_id, path, min(build_id) AS build_id
    FROM perf_build_ids
    WHERE misc & 7 NOT IN (4, 5) AND trim(build_id, '0') <> ''
    GROUP BY ALL
    -- If the file was replaced during the recording, there is no telling which id is whose.
    HAVING count(DISTINCT build_id) = 1
)
SELECT mapping.* EXCLUDE (build_id), coalesce(mapping.build_id, listed.build_id) AS known_id,
       min(record_index) OVER (PARTITION BY source_id, path, known_id) AS file_id
FROM perf_mappings AS mapping LEFT JOIN listed USING (source_id, path);

-- One row per recording and file that was mapped in it.
--   file_id: The record_index of its first mapping.
--   build_id: Its GNU build id, from the mapping or the recording's list; NULL if in neither.
--   is_kernel: Whether it is the kernel or a module.
--   lowest_offset: The lowest file_offset at which it was mapped as code.
CREATE VIEW perf_files AS
SELECT source_id, file_id, path, known_id AS build_id, bool_or(pid = -1) AS is_kernel,
       min(file_offset) FILTER (misc & 8192 = 0) AS lowest_offset
FROM _perf_mapped_files
GROUP BY ALL;

-- One row per step. A fork has the parent_pid whose mappings it copies.
CREATE VIEW _perf_steps AS
WITH changes AS (
    SELECT source_id, record_index, time_ns, pid, NULL AS parent_pid, false AS begins_space
    FROM perf_mappings
    WHERE pid <> -1
    UNION ALL
    SELECT source_id, record_index, time_ns, pid, if(is_exec, NULL, parent_pid), true
    FROM perf_process_records
    WHERE if(record_type = 'FORK', pid <> parent_pid, record_type = 'COMM' AND is_exec)
),
numbered AS (
    SELECT changes.*, _perf_moment(is_timed, time_ns, record_index) AS moment,
           row_number() OVER (PARTITION BY source_id ORDER BY moment, record_index) AS step
    FROM changes JOIN perf_recordings USING (source_id)
)
SELECT *, coalesce(max(step) FILTER (begins_space) OVER so_far, min(step) OVER so_far) AS space
FROM numbered
WINDOW so_far AS (PARTITION BY source_id, pid ORDER BY step);

-- The given rows of perf_samples, each with its space and step. A guest's samples have neither.
CREATE MACRO _perf_placed_samples(given, steps) AS TABLE
WITH samples AS (
    SELECT sample.*, _perf_moment(is_timed, time_ns, record_index) AS moment,
           if(cpu_mode IN (3, 4, 5), NULL, pid) AS host_pid
    FROM query_table(given) AS sample JOIN perf_recordings USING (source_id)
),
latest AS (
    SELECT source_id, pid AS host_pid, moment, max(space) AS space, max(step) AS step
    FROM query_table(steps)
    GROUP BY ALL
),
-- Most samples come after their process's last step, and need not be sorted for an ASOF join.
marked AS (
    SELECT samples.*, space, step, coalesce(samples.moment < final.moment, false) AS is_early
    FROM samples LEFT JOIN (
        FROM latest QUALIFY moment = max(moment) OVER (PARTITION BY source_id, host_pid)
    ) AS final USING (source_id, host_pid)
),
placed AS (
    FROM marked WHERE NOT is_early
    UNION ALL BY NAME
    FROM (SELECT * EXCLUDE (space, step) FROM marked WHERE is_early)
        ASOF LEFT JOIN latest USING (source_id, host_pid, moment)
)
SELECT * EXCLUDE (is_early) REPLACE (coalesce(space, 0) AS space, coalesce(step, 0) AS step)
FROM placed;

-- For the distinct (source_id, space, step, address) of `wanted`: the file_id and file_offset of
-- those that are mapped. The latest mapping that covers an address hides the others.
CREATE MACRO _perf_locate(wanted, steps) AS TABLE
WITH RECURSIVE
forks AS MATERIALIZED (
    SELECT child.source_id, child.space, parent.space AS parent, child.step AS forked_at
    FROM query_table(steps) AS child ASOF JOIN query_table(steps) AS parent
        ON child.source_id = parent.source_id AND child.parent_pid = parent.pid
            AND child.step > parent.step
),
pages AS (SELECT DISTINCT source_id, space, address >> 12 AS page FROM query_table(wanted)),
-- A space has its own mappings, and those that each ancestor had when it forked.
lineage AS (
    SELECT DISTINCT source_id, space, space AS ancestor, NULL::BIGINT AS until FROM pages
    UNION ALL
    SELECT lineage.source_id, lineage.space, parent, forked_at
    FROM lineage JOIN forks ON forks.source_id = lineage.source_id AND forks.space = ancestor
),
-- The kernel's mappings are at step 0 of space 0, which every space inherits. Old recordings have
-- the kernel start at 0, but their file_offset is its true start.
mappings AS (
    SELECT source_id, record_index, file_id, coalesce(space, 0) AS ancestor,
           coalesce(step, 0) AS step, file_offset::HUGEINT - start_address AS shift,
           start_address::HUGEINT + size_bytes AS end_address,
           if(mapping.pid = -1 AND file_offset < end_address,
              greatest(start_address, file_offset), start_address) AS start_address
    FROM _perf_mapped_files AS mapping LEFT JOIN query_table(steps) USING (source_id, record_index)
),
-- Going by pages first spares testing every address against every mapping. Materialized, or
-- the planner might join addresses to pages by number alone, across all recordings.
candidates AS MATERIALIZED (
    SELECT space, page, mappings.*
    FROM (FROM lineage UNION SELECT source_id, space, 0, NULL FROM pages)
        JOIN mappings USING (source_id, ancestor)
        JOIN pages USING (source_id, space)
    WHERE (until IS NULL OR step < until)
        AND page BETWEEN start_address >> 12 AND end_address >> 12
)
SELECT it.source_id, it.space, it.step, address,
       arg_max(file_id, (mapping.step, record_index)) AS file_id,
       (arg_max(address + shift, (mapping.step, record_index)) & 18446744073709551615)::UBIGINT
           AS file_offset
FROM (SELECT DISTINCT source_id, space, step, address FROM query_table(wanted)) AS it
    JOIN candidates AS mapping
        ON it.source_id = mapping.source_id AND it.space = mapping.space AND address >> 12 = page
WHERE mapping.step <= it.step AND address >= start_address AND address < end_address
GROUP BY ALL;

-- Whether a call-chain entry is a context marker, such as "user", rather than an address.
CREATE MACRO perf_is_context_marker(ip) AS ip >= 18446744073709547521;

-- One row per sample, with the file that was mapped at its ip in its process at its time.
--   path: That file; NULL if there was none.
--   file_offset: Where in it.
CREATE VIEW perf_sample_files AS
WITH steps AS MATERIALIZED (FROM _perf_steps),
samples AS (SELECT *, ip AS address FROM _perf_placed_samples('perf_samples', 'steps'))
SELECT source_id, record_index, event, cpu_mode, pid, tid, time_ns, ip, period,
       file_id, path, file_offset
FROM samples
    LEFT JOIN _perf_locate('samples', 'steps') USING (source_id, space, step, address)
    LEFT JOIN perf_files USING (source_id, file_id);
