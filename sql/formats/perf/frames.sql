-- What perf feeds the stack model.

CREATE VIEW _perf_stack_samples AS
SELECT source_id, stack_id, time_ns, pid, tid, metric, period AS value, unit,
       1 AS samples, thread, process
FROM perf_sample_stacks;

CREATE VIEW _perf_stacks AS FROM perf_stack_locations;

-- One row per location, with its symbol.
--
-- A return address that is the start of a symbol need not follow a call in the symbol before: code
-- runs on into a label, and a trampoline's address is pushed. Only after a function that never
-- returns is the byte before it right.
CREATE VIEW _perf_named_locations AS
WITH places AS (
    SELECT DISTINCT source_id, location_id, file_id, file_offset, time_ns, samples = 0 AS is_call
    FROM perf_address_tallies
),
named AS (
    SELECT own.* REPLACE (
        coalesce(next.name, own.name) AS name, coalesce(next.demangled, own.demangled) AS demangled,
        if(next.name IS NULL, own.namesake, next.namesake) AS namesake)
    FROM _perf_symbolize('places') AS own LEFT JOIN _perf_functions AS next
        ON own.binary_id = next.binary_id
            AND if(is_call, try(address + 1), NULL) = next.function_start
            AND (own.name IS NULL OR NOT next.is_function)
)
FROM named LEFT JOIN _perf_files USING (source_id, file_id);

-- The outermost frame is named by its symbol, which unlike DWARF tells a function's clones apart.
CREATE VIEW _perf_locations AS
WITH frames AS (
    SELECT *, greatest(len(lines), 1) AS frames, unnest(range(1, frames + 1)) AS i
    FROM _perf_with_frames('_perf_named_locations')
)
SELECT source_id, location_id, i - 1 AS inline_depth, i < frames AS is_inlined,
       NOT is_inlined AS takes_self_cost,
       if(is_inlined, demangled_functions[i], demangled) AS symbol,
       if(is_inlined, functions[i], name) AS mangled_name,
       if(is_inlined, NULL, namesake) AS namesake,
       if(generating_pid IS NULL OR binary_id IS NULL, _perf_binary_name(path), '[jit]')
           AS "binary",
       if(generating_pid IS NULL, address, file_offset) AS address,
       source_files[i] AS file, lines[i] AS line
FROM frames;

-- One row per recording, event, thread name and call stack.
--   event: The event, as perf names it.
--   comm: The thread's name at the time; as in perf, `swapper` if idle and `:TID` if unknown.
--   frames: The functions, demangled and root first; the ip's alone if there is no call chain.
--           Code without a symbol has its file's name in brackets. Inlined calls are not frames.
--   samples: Samples with that stack.
--   period: The sum of their periods.
--   unit: What a period counts: ns for a clock, otherwise events.
CREATE VIEW perf_stacks AS
WITH entries AS (
    SELECT source_id, stack_id, unnest(location_ids) AS location_id,
           generate_subscripts(location_ids, 1) AS position
    FROM perf_stack_locations
),
-- Sorting a list is far quicker than an aggregate with ORDER BY.
named AS (
    SELECT source_id, stack_id, list_transform(
        list_reverse_sort(list({position: position, label: _perf_label(demangled, path)})),
        lambda frame: frame.label) AS frames
    FROM entries JOIN _perf_named_locations USING (source_id, location_id)
    GROUP BY source_id, stack_id
),
totals AS (
    SELECT source_id, stack_id, event, thread, unit, count(*) AS samples, sum(period) AS period
    FROM perf_sample_stacks JOIN perf_events USING (source_id, event_index)
    GROUP BY ALL
)
SELECT source_id, event, thread AS comm, frames, sum(samples) AS samples, sum(period) AS period,
       unit
FROM totals JOIN named USING (source_id, stack_id)
GROUP BY ALL;
