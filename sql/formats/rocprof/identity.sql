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

-- Records with one id are of one dispatch if process, agent, kernel and grid agree, and of one
-- execution if the start does too. One without a start, as ROCm 6.2 writes beside a kernel trace,
-- is of the first.
CREATE VIEW _rocprof_recurring_records AS
WITH records AS (
    SELECT source_id, row_index, dispatch_id, start_timestamp,
           _rocprof_process(guid, process_id) AS process,
           min(row_index) OVER (
               PARTITION BY source_id, dispatch_id, process, agent_id, kernel_name,
                   coalesce(grid_size, _rocprof_volume(grid_size_x, grid_size_y, grid_size_z))
           ) AS dispatch_row
    FROM rocprof_dispatch_records SEMI JOIN (
        SELECT source_id, dispatch_id FROM rocprof_dispatch_records
        GROUP BY ALL
        HAVING count(*) > 1
    ) USING (source_id, dispatch_id)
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
       row_index <> coalesce(start_row, first(start_row) OVER by_start, dispatch_row) AS is_repeat
FROM starts
WINDOW by_start AS (PARTITION BY source_id, dispatch_row ORDER BY start_row NULLS LAST);

-- The sources that may have rows in rocprof_identities. Most have none, and this is quick to plan.
CREATE VIEW _rocprof_sources_to_identify AS
SELECT source_id FROM rocprof_dispatch_records
GROUP BY source_id
HAVING count(DISTINCT dispatch_id) < count(*) OR min(guid) <> max(guid);

-- The rows of rocprof_identities.
CREATE VIEW _rocprof_identities AS
SELECT source_id, row_index, recurring.reuse, is_reused_in_process, execution, is_repeat,
       guid, agent_id, _rocprof_device(agent_id, agents.reuse) AS device
FROM rocprof_dispatch_records
LEFT JOIN _rocprof_recurring_records AS recurring USING (source_id, row_index)
LEFT JOIN _rocprof_reused_agent_ids AS agents USING (source_id, guid, agent_id)
WHERE recurring.reuse > 0 OR execution > 1 OR is_repeat OR agents.reuse > 0;

CREATE VIEW _rocprof_records AS
SELECT record.*, _rocprof_unique_id(dispatch_id, reuse) AS unique_id,
       coalesce(execution, 1::UINTEGER) AS execution, coalesce(is_repeat, false) AS is_repeat,
       coalesce(device, record.agent_id) AS device
FROM rocprof_dispatch_records AS record LEFT JOIN rocprof_identities USING (source_id, row_index);
