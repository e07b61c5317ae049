-- Format 1 added 1000 to the id of another host's unlike agent. It now has its recorded id, and a
-- row for each process that used it. One that none used gets a guid that no process has.
WITH agents AS (
    SELECT *, agent_id >= 1000 AND source_id IN (SELECT source_id FROM old.rocprof_kernel_symbols)
        AS was_renumbered
    FROM old.rocprof_agents
)
SELECT source_id, if(was_renumbered, agent_id % 1000, agent_id) AS agent_id,
       if(was_renumbered, coalesce(guid, 'unknown'), NULL) AS guid,
       type, name, product_name, properties
FROM agents
LEFT JOIN (
    SELECT DISTINCT source_id, agent_id, guid
    FROM old.rocprof_dispatch_records
    WHERE agent_id >= 1000 AND source_id IN (SELECT source_id FROM old.rocprof_kernel_symbols)
) USING (source_id, agent_id)
ORDER BY source_id, 2;
