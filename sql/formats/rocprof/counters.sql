-- One row per dispatch, pass and counter. rocprof_counter_values has a row per instance.
--   unique_id: Its dispatch_id in dispatches and counter_values.
CREATE VIEW rocprof_readings AS
SELECT source_id, dispatch_id,
       if(execution > 1, coalesce(pass, 1::UINTEGER) + execution - 1, pass) AS pass,
       counter, value, instances, "values", _rocprof_unique_id(dispatch_id, reuse) AS unique_id
FROM rocprof_value_records LEFT JOIN rocprof_identities USING (source_id, row_index);

-- One row per value in a file: a hardware instance's if the file has those, otherwise their sum.
--   counter: The counter or recorded metric.
--   instance: Its place in hardware order, or the i of a channel X[i]; NULL for a sum.
--   value: The value.
CREATE VIEW rocprof_counter_values AS
SELECT source_id, dispatch_id, pass,
       if(instance IS NULL, counter, split_part(counter, '[', 1)) AS counter, instance, value,
       unique_id
FROM (
    SELECT *, if(suffix(counter, ']'), try_cast(split_part(counter, '[', 2)[:-2] AS UINTEGER), NULL)
        AS instance
    FROM rocprof_readings
    WHERE instances IS NULL
)
UNION ALL
SELECT source_id, dispatch_id, pass, counter, unnest(range(instances))::UINTEGER, unnest("values"),
       unique_id
FROM rocprof_readings
WHERE instances IS NOT NULL;

-- Empty without: rocprof_value_records.
CREATE VIEW _rocprof_model_counter_values AS
SELECT * EXCLUDE (unique_id) REPLACE (unique_id AS dispatch_id) FROM rocprof_readings;

CREATE VIEW _rocprof_model_devices AS
WITH used AS (
    -- Only rocprof v1 prints the kernel's address, and only it adds up a channel over the XCCs.
    SELECT source_id, device, agent_id, min(guid) AS guid,
           count(kernel_object) > 0 AS channels_span_xccs
    FROM _rocprof_records
    GROUP BY ALL
),
gpus AS (
    SELECT used.*, lower(name) AS arch, product_name, properties
    FROM used LEFT JOIN (FROM rocprof_agents WHERE type = 'GPU') AS agent
        USING (source_id, agent_id)
    QUALIFY row_number() OVER (
        PARTITION BY source_id, device ORDER BY coalesce(agent.guid = used.guid, false) DESC,
            agent.guid NULLS FIRST) = 1
)
SELECT source_id, device, arch, product_name AS product,
       CASE
           WHEN json_exists(properties, 'ip_blocks')
               THEN json_merge_patch(
                   _rocprof_system_constants(arch, properties), coalesce(measured, '{}'))
           WHEN properties IS NOT NULL THEN _rocprof_agent_constants(properties)
       END AS constants,
       channels_span_xccs
FROM gpus LEFT JOIN _rocprof_measured_constants USING (source_id);

CREATE VIEW _rocprof_model_counter_definitions AS
SELECT DISTINCT source_id, coalesce(device, agent_id) AS device, counter, block, expression,
       description, dimensions, dimension_sizes
FROM rocprof_counters
LEFT JOIN (SELECT DISTINCT source_id, guid, agent_id, device FROM rocprof_identities)
    USING (source_id, guid, agent_id)
WHERE NOT is_constant;
