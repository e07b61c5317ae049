-- A release names neither size nor agent, so it takes those of the allocation before it: at its
-- address or, for scratch memory, on its queue. One whose allocation was not traced is left out.
-- A queue's new scratch memory takes the place of its old.
CREATE VIEW _rocprof_memory_changes AS
WITH events AS (
    SELECT *, CASE
               WHEN operation ILIKE 'SCRATCH%' THEN 'scratch'
               WHEN operation ILIKE '%VMEM%' THEN 'virtual'
               ELSE 'allocated'
           END AS pool,
           if(regexp_matches(operation, '(?i)ALLOC(ATE)?$'), allocation_size, 0)::HUGEINT AS size,
           if(pool = 'scratch', (agent_id, queue_id), (NULL, address)) AS place
    FROM rocprof_memory_allocations SEMI JOIN _rocprof_timeline_sources USING (source_id)
    ANTI JOIN _rocprof_later_passes USING (source_id, guid)
    WHERE start_timestamp > 0
)
SELECT source_id, row_index, pool, start_timestamp AS time_ns,
       if(size > 0, agent_id, lag(agent_id) OVER in_place) AS agent_id,
       size - coalesce(lag(size) OVER in_place, 0) AS change_bytes
FROM events
WINDOW in_place AS (PARTITION BY source_id, guid, pool, place ORDER BY start_timestamp, row_index)
QUALIFY change_bytes <> 0;

CREATE VIEW _rocprof_memory_usage AS
WITH cpus AS (
    SELECT DISTINCT source_id, agent_id, true AS is_cpu FROM rocprof_agents WHERE type = 'CPU'
)
SELECT source_id, if(is_cpu, NULL, agent_id) AS device, pool, time_ns,
       row_number() OVER so_far AS sequence, sum(change_bytes) OVER so_far AS used_bytes
FROM _rocprof_memory_changes LEFT JOIN cpus USING (source_id, agent_id)
WINDOW so_far AS (
    PARTITION BY source_id, if(is_cpu, NULL, agent_id), pool ORDER BY time_ns, row_index
    ROWS UNBOUNDED PRECEDING);
