-- One row per event and function, over all recordings. The costliest come first.
--   file_name: The last part of the path of the file that holds it.
--   samples: Samples in the function's own code, what was inlined into it included.
--   period: The sum of their periods.
--   share: That sum as a fraction of the event's, 0 to 1.
CREATE VIEW perf_hot_functions AS
SELECT event, parse_filename(path, 'forward_slash') AS file_name, function,
       sum(samples) AS samples, sum(period) AS period,
       sum(period) / nullif(sum(sum(period)) OVER (PARTITION BY event), 0) AS share, namesake
FROM perf_sampled_addresses
GROUP BY event, file_name, function, namesake
ORDER BY share DESC, event, function, file_name, namesake;

-- One row per event and source line, over all recordings. The costliest come first.
--   source_file: The file that holds the line.
--   line: Its number; 0 for code that the compiler gave none.
--   function: The function that the line is in, inlined or not, demangled.
--   samples: Samples on the line's own code.
--   period: The sum of their periods.
CREATE VIEW perf_hot_lines AS
SELECT event, source_files[1] AS source_file, lines[1] AS line, demangled_functions[1] AS function,
       sum(samples) AS samples, sum(period) AS period
FROM _perf_with_frames('perf_sampled_addresses')
WHERE lines IS NOT NULL
GROUP BY 1, 2, 3, 4
ORDER BY period DESC, event, source_file, line, function;

-- One row per event and inlined call, over all recordings. The costliest come first.
--   caller: The function that makes the call, demangled. It may itself be inlined.
--   source_file: The file that holds the call.
--   line: The call's line.
--   callee: The inlined function, demangled.
--   samples: Samples in the inlined code, what was inlined into that included.
--   period: The sum of their periods.
CREATE VIEW perf_hot_inlined_calls AS
WITH calls AS (
    SELECT event, samples, period, unnest(list_distinct(list_transform(
        range(2, len(lines) + 1),
        lambda i: {caller: demangled_functions[i], source_file: source_files[i], line: lines[i],
                   callee: demangled_functions[i - 1]})), recursive := true)
    FROM _perf_with_frames('perf_sampled_addresses')
)
SELECT event, caller, source_file, line, callee, sum(samples) AS samples, sum(period) AS period
FROM calls
GROUP BY ALL
ORDER BY period DESC, event, caller, line, callee;

-- One row per taken branch, over all recordings. The most often seen come first.
--   path: The file that holds the branch; NULL if none was mapped.
--   from_offset: Where in that file it is.
--   function: The symbol that covers it, demangled; failing that, the file's name in brackets.
--   source_file: The file that holds its line; NULL without DWARF.
--   line: Its line; NULL without DWARF.
--   target: Like function, for where it went.
--   to_offset: Where that is, in the target's file.
--   count: How often it was seen.
--   mispredicted: How often it was seen to be mispredicted.
CREATE VIEW perf_hot_branches AS
WITH branches AS MATERIALIZED (
    SELECT source_id, from_file_id AS file_id, from_offset AS file_offset, to_file_id, to_offset,
           sum(count) AS count, sum(mispredicted) AS mispredicted, NULL::UBIGINT AS time_ns
    FROM _perf_judged_branches
    WHERE NOT is_call_stack
    GROUP BY ALL
),
origins AS (FROM _perf_symbolize('branches') LEFT JOIN perf_files USING (source_id, file_id)),
ends AS (
    SELECT DISTINCT source_id, to_file_id AS file_id, to_offset AS file_offset, time_ns
    FROM branches
),
targets AS (
    SELECT source_id, file_id AS to_file_id, file_offset AS to_offset,
           _perf_label(demangled, path) AS target
    FROM _perf_symbolize('ends') LEFT JOIN perf_files USING (source_id, file_id)
)
SELECT path, file_offset AS from_offset, _perf_label(demangled, path) AS function,
       source_files[1] AS source_file, lines[1] AS line, coalesce(target, '[unknown]') AS target,
       to_offset, sum(count) AS count, sum(mispredicted) AS mispredicted
FROM _perf_with_frames('origins') LEFT JOIN targets USING (source_id, to_file_id, to_offset)
GROUP BY ALL
ORDER BY count DESC, path, from_offset, to_offset;
