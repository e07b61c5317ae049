-- Which dispatch, execution and GPU each record is of. Files give ids only within a process, and
-- have several records for a dispatch that was traced and counted, replayed, or run in passes.

-- rocprofiler-compute drops the process id, and its passes each have a guid. So a guid tells
-- processes apart only beside a process id.
CREATE MACRO _rocprof_process(guid, process_id) AS
    if(process_id IS NULL, '', concat(process_id, ' ', guid));

-- A kernel's name without the ending that rocprof v1 and v2 leave on it. The test in front spares
-- most names the regular expression.
CREATE MACRO _rocprof_kernel(name) AS CASE
    WHEN suffix(name, '.kd') OR suffix(name, '.kd]') OR suffix(name, '.kd)')
        THEN regexp_replace(name, '( \[clone \.kd\]| \(\.kd\)|\.kd)$', '')
    ELSE coalesce(name, 'unattributed')
END;

CREATE MACRO _rocprof_volume(x, y, z) AS try(x::UBIGINT * y * z);

-- The models' id for a dispatch, after `reuse` others of its source have had the recorded one.
CREATE MACRO _rocprof_unique_id(dispatch_id, reuse) AS
    dispatch_id + 1_000_000_000_000::UBIGINT * coalesce(reuse, 0::UINTEGER);

-- The models' number for a GPU, after `reuse` unlike ones on other hosts have had its id.
CREATE MACRO _rocprof_device(agent_id, reuse) AS agent_id + 1000 * reuse;

CREATE VIEW _rocprof_reused_agent_ids AS
WITH agents AS (
    SELECT source_id, guid, agent_id, min(coalesce(guid, '')) OVER (
        PARTITION BY source_id, agent_id, type, name, properties ->> 'simd_count') AS first_guid
    FROM rocprof_agents
)
SELECT DISTINCT source_id, guid, agent_id,
       dense_rank() OVER (PARTITION BY source_id, agent_id ORDER BY first_guid) - 1 AS reuse
FROM agents
QUALIFY reuse > 0;

-- The processes in a merged file that are further passes over another: they ran the same kernels on
-- the same GPUs, at another time and under other counters. As among files, a plain trace is first.
-- Processes with the same counters are ranks or repetitions, and are paired in order of time.
CREATE VIEW _rocprof_merged_passes AS
WITH records AS NOT MATERIALIZED (
    SELECT *, _rocprof_process(guid, process_id) AS process
    FROM rocprof_dispatch_records SEMI JOIN (
        SELECT source_id FROM rocprof_dispatch_records
        GROUP BY source_id
        HAVING count(DISTINCT (guid, process_id)) FILTER (process_id IS NOT NULL) > 1
    ) USING (source_id)
),
counted AS (
    SELECT source_id, process, sum(DISTINCT hash(counter)) AS counters
    FROM rocprof_value_records JOIN records USING (source_id, row_index)
    GROUP BY ALL
),
launched AS (
    SELECT source_id, process,
           sum(DISTINCT hash(kernel_name, agent_id, reuse, coalesce(
               grid_size, _rocprof_volume(grid_size_x, grid_size_y, grid_size_z)))) AS work,
           min(start_timestamp) AS began_ns, max(end_timestamp) AS ended_ns
    FROM records LEFT JOIN _rocprof_reused_agent_ids USING (source_id, guid, agent_id)
    GROUP BY ALL
),
processes AS (
    SELECT *, row_number() OVER (
        PARTITION BY source_id, work, counters ORDER BY began_ns, process) AS place
    FROM launched LEFT JOIN counted USING (source_id, process)
)
SELECT source_id, process, first(process) OVER passes AS first_process,
       row_number() OVER passes AS pass
FROM processes
WINDOW passes AS (
    PARTITION BY source_id, work, place ORDER BY counters IS NOT NULL, began_ns, process)
QUALIFY began_ns > first(ended_ns) OVER passes OR ended_ns < first(began_ns) OVER passes;

-- Records with one id are of one dispatch if agent, kernel and grid agree, and they are of one
-- process or of passes over one. They are of one execution if the start agrees too. One without a
-- start, as ROCm 6.2 writes beside a kernel trace, is of the first.
CREATE VIEW _rocprof_recurring_records AS
WITH records AS (
    SELECT source_id, row_index, dispatch_id, start_timestamp, process, pass,
           min(row_index) OVER (
               PARTITION BY source_id, dispatch_id, coalesce(first_process, process), agent_id,
                   kernel_name,
                   coalesce(grid_size, _rocprof_volume(grid_size_x, grid_size_y, grid_size_z))
           ) AS dispatch_row
    FROM (SELECT *, _rocprof_process(guid, process_id) AS process FROM rocprof_dispatch_records)
    SEMI JOIN (
        SELECT source_id, dispatch_id FROM rocprof_dispatch_records
        GROUP BY ALL
        HAVING count(*) > 1
    ) USING (source_id, dispatch_id)
    LEFT JOIN _rocprof_merged_passes USING (source_id, process)
),
starts AS (
    SELECT *, min(row_index) FILTER (start_timestamp IS NOT NULL) OVER (
        PARTITION BY source_id, dispatch_row, start_timestamp) AS start_row
    FROM records
)
SELECT source_id, row_index,
       dense_rank() OVER (PARTITION BY source_id, dispatch_id ORDER BY dispatch_row) - 1 AS reuse,
       dispatch_row > min(dispatch_row) OVER (PARTITION BY source_id, dispatch_id, process)
           AS is_reused_in_process,
       if(start_row IS NULL, 1, dense_rank() OVER by_start) AS execution,
       row_index <> coalesce(start_row, first(start_row) OVER by_start, dispatch_row) AS is_repeat,
       pass IS NOT NULL AS is_later_pass
FROM starts
WINDOW by_start AS (
    PARTITION BY source_id, dispatch_row
    ORDER BY start_row IS NULL, pass NULLS FIRST, start_row);

-- The sources that may have rows in rocprof_identities. Most have none, and this is quick to plan.
CREATE VIEW _rocprof_sources_to_identify AS
SELECT source_id FROM rocprof_dispatch_records
GROUP BY source_id
HAVING count(DISTINCT dispatch_id) < count(*) OR min(guid) <> max(guid);

-- The rows of rocprof_identities.
CREATE VIEW _rocprof_identities AS
SELECT source_id, row_index, recurring.reuse, is_reused_in_process, execution, is_repeat,
       is_later_pass, guid, agent_id, _rocprof_device(agent_id, agents.reuse) AS device
FROM rocprof_dispatch_records
LEFT JOIN _rocprof_recurring_records AS recurring USING (source_id, row_index)
LEFT JOIN _rocprof_reused_agent_ids AS agents USING (source_id, guid, agent_id)
WHERE recurring.reuse > 0 OR execution > 1 OR is_repeat OR agents.reuse > 0;

CREATE VIEW _rocprof_records AS
SELECT record.*, _rocprof_unique_id(dispatch_id, reuse) AS unique_id,
       coalesce(execution, 1::UINTEGER) AS execution, coalesce(is_repeat, false) AS is_repeat,
       coalesce(is_later_pass, false) AS is_later_pass,
       coalesce(device, record.agent_id) AS device
FROM rocprof_dispatch_records AS record LEFT JOIN rocprof_identities USING (source_id, row_index);

-- The processes whose calls, copies and allocations are not of their run's timeline.
CREATE VIEW _rocprof_later_passes AS
SELECT DISTINCT source_id, guid FROM rocprof_identities WHERE is_later_pass;
