-- PyTorch's part of spans.

-- Kineto lists an operator before what it calls, and of equal spans the model takes the last for
-- the outermost.
CREATE MACRO _pytorch_span_index(events, row_index) AS (events - 1 - row_index)::UBIGINT;

-- The rows of a table of events, with times and ids as the models have them.
CREATE MACRO _pytorch_events(event_table) AS TABLE
SELECT event.*, rank, events, _pytorch_span_index(events, row_index) AS span_index,
       try(coalesce(base_time_ns, 0) + ts_ns) AS start_ns
FROM query_table(event_table) AS event JOIN pytorch_traces USING (source_id);

-- A thread's id is negative where the profiler has cut a pthread_t short.
CREATE MACRO _pytorch_host_events(event_table) AS TABLE
SELECT * REPLACE (abs(pid::HUGEINT)::UBIGINT AS pid, abs(tid::HUGEINT)::UBIGINT AS tid),
       dur_ns AS duration_ns
FROM _pytorch_events(event_table)
WHERE dur_ns >= 0;

CREATE MACRO _pytorch_device_events(event_table) AS TABLE
SELECT * EXCLUDE (pid, tid), dur_ns AS duration_ns, 'device' AS executor,
       coalesce(try_cast(pid AS UINTEGER), 0) AS device, try_cast(tid AS UBIGINT) AS queue
FROM _pytorch_events(event_table)
WHERE dur_ns >= 0;

CREATE MACRO _pytorch_step(name) AS
    try_cast(regexp_extract(name, '^ProfilerStep#(\d+)$', 1) AS UBIGINT);

-- A step is a range of the whole process, since the backward pass runs on threads of its own.
CREATE VIEW _pytorch_spans AS
SELECT source_id, span_index, 'kernel' AS kind, 'kernel' AS category, name, start_ns, duration_ns,
       rank, executor, device, queue, row_index AS dispatch_id
FROM _pytorch_device_events('pytorch_kernels')
UNION ALL BY NAME
SELECT source_id, span_index, 'copy' AS kind, cat AS category, name, start_ns, duration_ns, rank,
       executor, device, queue, bytes AS size_bytes, cat ILIKE '%memset' AS is_fill
FROM _pytorch_device_events('pytorch_copies')
UNION ALL BY NAME
SELECT source_id, span_index, 'api' AS kind, cat AS category, name, start_ns, duration_ns, rank,
       pid, tid
FROM _pytorch_host_events('pytorch_api_calls')
UNION ALL BY NAME
SELECT source_id, span_index, 'operator' AS kind, 'cpu_op' AS category, name, start_ns,
       duration_ns, rank, pid, tid, input_dims AS input_shapes
FROM _pytorch_host_events('pytorch_operators')
UNION ALL BY NAME
SELECT source_id, span_index, 'range' AS kind, 'user_annotation' AS category, name, start_ns,
       duration_ns, rank, pid, _pytorch_step(name) AS step, if(step IS NULL, tid, NULL) AS tid
FROM _pytorch_host_events('pytorch_annotations')
UNION ALL BY NAME
SELECT source_id, span_index, 'range' AS kind, 'python_function' AS category, name, start_ns,
       duration_ns, rank, pid, tid
FROM _pytorch_host_events('pytorch_python_functions');

-- Early traces from ROCm have the correlation id only as `External id`.
CREATE MACRO _pytorch_link(correlation, external_id) AS
    nullif(coalesce(correlation, external_id), 0);

CREATE VIEW _pytorch_linked_calls AS
SELECT source_id, _pytorch_link(correlation, external_id) AS link, row_index, name, ts_ns
FROM pytorch_api_calls
WHERE dur_ns >= 0;

CREATE VIEW _pytorch_linked_work AS
SELECT source_id, span_index, _pytorch_link(correlation, external_id) AS link, events
FROM _pytorch_events('pytorch_kernels')
UNION ALL
SELECT source_id, span_index, _pytorch_link(correlation, external_id), events
FROM _pytorch_events('pytorch_copies');

-- All the nodes of a graph have the id of its launch, and a driver call may share its id with the
-- runtime call around it.
CREATE VIEW _pytorch_launches AS
SELECT source_id, span_index, source_id AS origin_source_id,
       arg_min(_pytorch_span_index(events, row_index), ts_ns) AS origin_index, true AS is_call
FROM _pytorch_linked_work JOIN _pytorch_linked_calls USING (source_id, link)
GROUP BY source_id, span_index;

CREATE VIEW _pytorch_operator_sources AS
SELECT source_id, events AS spans, device_events > 0 AS has_work
FROM pytorch_traces
WHERE operators > 0;
