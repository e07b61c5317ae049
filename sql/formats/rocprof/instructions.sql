-- AMD's part of instruction_samples.

-- A PC sample names only its dispatch. The kernel is in the same file or, for a CSV, in another
-- part of the same execution, even one that repeats a database.
CREATE VIEW _rocprof_sampled_kernels AS
WITH executions AS (
    SELECT source_id, run_id, _rocprof_execution(source_id, collection, slot) AS execution
    FROM sources LEFT JOIN arrivals USING (source_id)
)
SELECT sampled.source_id, guid, dispatch_id, _rocprof_kernel(min(kernel_name)) AS kernel
FROM (FROM executions SEMI JOIN rocprof_pc_samples USING (source_id)) AS sampled
JOIN executions AS traced USING (run_id, execution)
JOIN rocprof_dispatch_records AS record ON record.source_id = traced.source_id
GROUP BY ALL;

-- A wave that issued its instruction has a stall reason too, which means nothing.
-- Empty without: rocprof_pc_samples.
CREATE VIEW _rocprof_sampled_instructions AS
WITH counts AS (
    SELECT source_id, guid, dispatch_id, code_object_offset, instruction, instruction_comment,
           wave_issued_instruction = 0 AS is_stalled, stall_reason, count(*) AS samples
    FROM rocprof_pc_samples
    GROUP BY ALL
)
SELECT counts.source_id, kernel, code_object_offset AS "offset",
       nullif(instruction, '') AS instruction, instruction_comment AS location,
       if(is_stalled, nullif(regexp_replace(upper(stall_reason), '.*_REASON_', ''), ''), NULL)
           AS reason,
       samples, samples * is_stalled::INTEGER AS stalled, 'samples' AS unit
FROM counts LEFT JOIN _rocprof_sampled_kernels AS named
    ON (named.source_id, named.dispatch_id) = (counts.source_id, counts.dispatch_id)
    AND named.guid IS NOT DISTINCT FROM counts.guid;

-- An instruction is in the last function that begins at or below its address.
CREATE VIEW _rocprof_traced_instructions AS
WITH lines AS (
    SELECT *, starts_with(instruction, ';') AS is_function FROM rocprof_thread_trace_stats
),
functions AS (
    SELECT source_id, codeobj, vaddr,
           coalesce(nullif(source, ''), trim(instruction, '; ')) AS kernel
    FROM lines
    WHERE is_function
)
SELECT line.source_id, kernel, line.vaddr AS "offset", instruction, source AS location,
       latency AS samples, stall AS stalled, 'cycles' AS unit
FROM (FROM lines WHERE NOT is_function) AS line
ASOF LEFT JOIN functions USING (source_id, codeobj, vaddr);

CREATE VIEW _rocprof_instruction_samples AS
FROM _rocprof_sampled_instructions UNION ALL BY NAME FROM _rocprof_traced_instructions;
