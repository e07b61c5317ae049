-- From an address in a process to an offset in a file.
--
-- Every mapping, fork and exec is a *step*, numbered in time order within its recording. A *space*
-- is the life of one address space, from a fork or an exec to the next, and is named by its first
-- step. A sample is placed after the last step of its process; step 0 is before them all.
--
-- DuckDB carries a condition on source_id into no recursive CTE, and into a materialized one only
-- if no other such CTE reads it. Hence the lists and the NOT MATERIALIZED here and in stacks.sql.

-- What orders a recording's records.
CREATE MACRO _perf_moment(is_timed, time_ns, record_index) AS if(is_timed, time_ns, record_index);

-- Rounds of pointer jumping needed for a chain of n.
CREATE MACRO _perf_doublings(n) AS ceil(log2(n + 1))::BIGINT;

-- One row per mapping, with the file that it is of.
CREATE VIEW _perf_mapped_files AS
WITH listed AS (
    SELECT source_id, path, min(build_id) AS build_id
    FROM perf_build_ids
    WHERE NOT _perf_is_guest(_perf_cpu_mode(misc)) AND trim(build_id, '0') <> ''
    GROUP BY ALL
    -- If the file was replaced during the recording, there is no telling which id is whose.
    HAVING min(build_id) = max(build_id)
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
SELECT source_id, file_id, path, known_id AS build_id,
       bool_or(pid = _perf_host_kernel_id()) AS is_kernel,
       min(file_offset) FILTER (NOT _perf_is_data_mapping(misc)) AS lowest_offset
FROM _perf_mapped_files
GROUP BY ALL;

-- One row per step. A fork has the parent_pid whose mappings it copies.
CREATE VIEW _perf_steps AS
WITH changes AS (
    SELECT source_id, record_index, time_ns, pid, NULL AS parent_pid, false AS begins_space
    FROM perf_mappings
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
-- The kernel's mappings are dropped this late because, in a materialized CTE, DuckDB would not add
-- a condition on source_id to a scan that has a filter already.
WHERE begins_space OR pid <> _perf_host_kernel_id()
WINDOW so_far AS (PARTITION BY source_id, pid ORDER BY step);

-- The given rows of perf_samples, each with its space and step. A guest's samples have neither.
CREATE MACRO _perf_placed_samples(given, steps) AS TABLE
WITH samples AS NOT MATERIALIZED (
    SELECT sample.*, _perf_moment(is_timed, time_ns, record_index) AS moment,
           if(_perf_is_hypervisor(cpu_mode) OR _perf_is_guest(cpu_mode), NULL, pid) AS host_pid
    FROM query_table(given) AS sample JOIN perf_recordings USING (source_id)
),
latest AS NOT MATERIALIZED (
    SELECT source_id, pid AS host_pid, moment, max(space) AS space, max(step) AS step
    FROM query_table(steps)
    GROUP BY ALL
),
-- Most samples come after their process's last step, and need not be sorted for an ASOF join.
marked AS NOT MATERIALIZED (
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

-- One row per space of a recording that has forks, with its ancestors. Of each it inherits the
-- mappings from before the step `until`.
--
-- A recording's spaces go in one list. Each has a trail of ancestors, as places in that list, and a
-- round doubles every trail by adding that of its last ancestor.
CREATE MACRO _perf_ancestors(steps) AS TABLE
WITH numbered AS NOT MATERIALIZED (
    SELECT *, dense_rank() OVER (PARTITION BY source_id ORDER BY space) AS place
    FROM query_table(steps)
),
recordings AS (
    SELECT child.source_id, count(parent.place) AS forks,
           list_sort(list({space: child.space, parent: parent.place})) AS spaces
    FROM (FROM numbered WHERE step = space) AS child ASOF LEFT JOIN numbered AS parent
        ON child.source_id = parent.source_id AND child.parent_pid = parent.pid
            AND child.step > parent.step
    GROUP BY child.source_id
),
traced AS (
    SELECT source_id, spaces, list_reduce(
        list_resize([]::BIGINT[][][], _perf_doublings(forks)),
        lambda trails, _: list_transform(trails, lambda own: list_concat(own, trails[own[-1]])),
        list_transform(spaces, lambda own: if(own.parent IS NULL, [], [own.parent]))) AS trails
    FROM recordings
    WHERE forks > 0
)
-- A forked space is named by the step of its fork.
SELECT source_id, unnest(spaces).space AS space,
       unnest(list_transform(trails, lambda trail, own: list_transform(trail, lambda place, i: {
           ancestor: spaces[place].space, until: spaces[if(i = 1, own, trail[i - 1])].space
       }))) AS ancestors
FROM traced;

CREATE MACRO _perf_page(address) AS address >> 12;

-- For the distinct (source_id, space, step, address) of `wanted`: the file_id and file_offset of
-- those that are mapped. The latest mapping that covers an address hides the others.
CREATE MACRO _perf_locate(wanted, steps) AS TABLE
-- Going by pages spares testing every address against every mapping.
WITH pages AS (
    SELECT source_id, space, _perf_page(address) AS page,
           list({step: step, address: address}) AS places
    FROM (SELECT DISTINCT source_id, space, step, address FROM query_table(wanted))
    GROUP BY ALL
),
-- A space has its own mappings, the kernel's, and those that each ancestor had when it forked.
lineage AS (
    SELECT pages.*, unnest(
        list_concat([{ancestor: space, until: NULL}, {ancestor: 0, until: NULL}], ancestors),
        recursive := true)
    FROM pages LEFT JOIN _perf_ancestors(steps) USING (source_id, space)
),
-- The kernel's mappings are at step 0 of space 0, which every space inherits. Old recordings have
-- the kernel start at 0, but their file_offset is its true start.
mappings AS (
    SELECT source_id, record_index, file_id, coalesce(space, 0) AS ancestor,
           coalesce(step, 0) AS step, file_offset::HUGEINT - start_address AS shift,
           start_address::HUGEINT + size_bytes AS end_address,
           if(mapping.pid = _perf_host_kernel_id() AND file_offset < end_address,
              greatest(start_address, file_offset), start_address) AS start_address
    FROM _perf_mapped_files AS mapping LEFT JOIN query_table(steps) USING (source_id, record_index)
),
candidates AS (
    SELECT space, mappings.*, unnest(places) AS place
    FROM lineage JOIN mappings USING (source_id, ancestor)
    WHERE (until IS NULL OR step < until)
        AND page BETWEEN _perf_page(start_address) AND _perf_page(end_address)
)
SELECT source_id, space, place.step, place.address,
       arg_max(file_id, (mapping.step, record_index)) AS file_id,
       (arg_max(place.address + shift, (mapping.step, record_index)) & _perf_u64_max())::UBIGINT
           AS file_offset
FROM candidates AS mapping
WHERE mapping.step <= place.step AND place.address >= start_address AND place.address < end_address
GROUP BY ALL;

-- One row per sample, with the file that was mapped at its ip in its process at its time.
--   path: That file; NULL if there was none.
--   file_offset: Where in it.
CREATE VIEW perf_sample_files AS
WITH samples AS (SELECT *, ip AS address FROM _perf_placed_samples('perf_samples', '_perf_steps'))
SELECT source_id, record_index, event, cpu_mode, pid, tid, time_ns, ip, period,
       file_id, path, file_offset
FROM samples
    LEFT JOIN _perf_locate('samples', '_perf_steps') USING (source_id, space, step, address)
    LEFT JOIN perf_files USING (source_id, file_id);
