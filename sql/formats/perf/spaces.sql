-- The history of each process's address space.
--
-- Every mapping, fork and exec is a *step*, numbered in time order within its recording. A *space*
-- is the life of one address space, from a fork or an exec to the next, and is named by its first
-- step. A sample is placed after the last step of its process; step 0 is before them all.
--
-- DuckDB carries a condition on source_id into no recursive CTE, and into a materialized one only
-- if no other such CTE reads it. Hence the lists and the NOT MATERIALIZED here and in threads.sql.

-- What orders a recording's records.
CREATE MACRO _perf_moment(is_timed, time_ns, record_index) AS if(is_timed, time_ns, record_index);

-- Rounds of pointer jumping needed for a chain of n.
CREATE MACRO _perf_doublings(n) AS ceil(log2(n + 1))::BIGINT;

-- One row per step. A fork has the parent_pid whose mappings it copies, and an exec the
-- replaced_space.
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
SELECT *, coalesce(max(step) FILTER (begins_space) OVER so_far, min(step) OVER so_far) AS space,
       if(begins_space AND parent_pid IS NULL,
          coalesce(max(step) FILTER (begins_space) OVER earlier, min(step) OVER earlier), NULL)
           AS replaced_space
FROM numbered
-- The kernel's mappings are dropped this late because, in a materialized CTE, DuckDB would not add
-- a condition on source_id to a scan that has a filter already.
WHERE begins_space OR pid <> _perf_host_kernel_id()
WINDOW so_far AS (PARTITION BY source_id, pid ORDER BY step),
       earlier AS (
           PARTITION BY source_id, pid ORDER BY step
           ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING);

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
