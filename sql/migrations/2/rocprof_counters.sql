-- As in rocprof_agents.sql: a renumbered agent is now its recorded id and a process that used it.
SELECT counters.* REPLACE (agent_id % 1000 AS agent_id),
       if(agent_id >= 1000, coalesce(guid, 'unknown'), NULL) AS guid
FROM old.rocprof_counters AS counters
LEFT JOIN (
    SELECT source_id, agent_id, min(guid) AS guid
    FROM old.rocprof_dispatch_records
    WHERE agent_id >= 1000
    GROUP BY ALL
) USING (source_id, agent_id)
ORDER BY source_id;
