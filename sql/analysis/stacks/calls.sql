-- The functions next to a function in the stacks: one step towards the root if `step` is 1, and
-- towards the leaf if it is -1. A pair counts once a sample, however often it recurs.
CREATE MACRO _neighbours(pattern, step, inline, in_thread, in_process, since, until) AS TABLE
WITH stacks AS MATERIALIZED (
    SELECT source_id, stack_id, metric, unit, sum(value) AS value, sum(samples) AS samples
    FROM _chosen_samples(in_thread, in_process, since, until)
    GROUP BY ALL
),
frames AS MATERIALIZED (
    SELECT source_id, location_id, mangled_name, {symbol: symbol, namesake: namesake} AS function,
           lead(function) OVER along AS neighbour, row_number() OVER along = 1 AS is_first
    FROM _frames
    WHERE inline OR NOT is_inlined
    WINDOW along AS (PARTITION BY source_id, location_id ORDER BY step * inline_depth::BIGINT)
),
entries AS (
    SELECT source_id, stack_id, unnest(location_ids) AS location_id,
           unnest(if(step = 1, location_ids[2:], [NULL] || location_ids)) AS next_id
    FROM _stacks
),
-- A neighbour in the same location is one by inlining. Otherwise the next location has it.
pairs AS MATERIALIZED (
    SELECT entries.source_id, stack_id, own.function,
           coalesce(own.neighbour, next.function) AS neighbour,
           bool_and(own.neighbour IS NOT NULL) AS is_inlined
    FROM entries
    JOIN (FROM frames WHERE _is_function(function.symbol, mangled_name, pattern)) AS own
        USING (source_id, location_id)
    LEFT JOIN (FROM frames WHERE is_first) AS next
        ON next.source_id = entries.source_id AND next.location_id = next_id
    GROUP BY 1, 2, 3, 4
),
totals AS (
    SELECT metric, unit, function, sum(abs(value)) AS total
    FROM (SELECT DISTINCT source_id, stack_id, function FROM pairs)
    JOIN stacks USING (source_id, stack_id)
    GROUP BY ALL
),
costs AS (
    SELECT metric, unit, function, neighbour, sum(value) AS value, sum(samples) AS samples,
           bool_and(is_inlined) AS is_inlined
    FROM pairs JOIN stacks USING (source_id, stack_id)
    WHERE neighbour IS NOT NULL
    GROUP BY ALL
)
SELECT costs.metric, costs.unit, costs.function.symbol AS symbol, neighbour.symbol AS neighbour,
       value, 100 * value / nullif(total, 0) AS percent, samples, is_inlined,
       costs.function.namesake AS namesake, costs.neighbour.namesake AS neighbour_namesake
FROM costs JOIN totals
    ON (costs.metric, costs.unit, costs.function)
        IS NOT DISTINCT FROM (totals.metric, totals.unit, totals.function)
ORDER BY costs.metric, costs.unit, total DESC, symbol, namesake, abs(value) DESC, 4,
         neighbour_namesake;

-- One row per metric, function that matches, and direct caller of it, summed over runs. The other
-- arguments are those of top_samples.
--   symbol: The function that was asked about.
--   caller: A function that called it.
--   value: The cost of the samples with that call in their stack, each counted once.
--   percent: Its part in the symbol's inclusive cost. With recursion they add up to over 100.
--   samples: How many samples value rests on; NULL if unknown.
--   is_inlined: Whether the call was always inlined.
--   *namesake: Tells apart a binary's functions of one name; otherwise NULL.
--   metric: The sampled event, or the sample type.
--   unit: What value counts.
CREATE MACRO callers(
    pattern, inline := true,
    in_thread := NULL, in_process := NULL, since := NULL, until := NULL) AS TABLE
SELECT * RENAME (neighbour AS caller, neighbour_namesake AS caller_namesake)
FROM _neighbours(pattern, 1, inline, in_thread, in_process, since, until);

-- Like callers, for the functions that it calls.
--   symbol: The function that was asked about.
--   callee: A function that it called.
--   value: The cost of the samples with that call in their stack, each counted once.
--   percent: Its part in the symbol's inclusive cost. With recursion they add up to over 100.
--   samples: How many samples value rests on; NULL if unknown.
--   is_inlined: Whether the call was always inlined.
--   *namesake: Tells apart a binary's functions of one name; otherwise NULL.
--   metric: The sampled event, or the sample type.
--   unit: What value counts.
CREATE MACRO callees(
    pattern, inline := true,
    in_thread := NULL, in_process := NULL, since := NULL, until := NULL) AS TABLE
SELECT * RENAME (neighbour AS callee, neighbour_namesake AS callee_namesake)
FROM _neighbours(pattern, -1, inline, in_thread, in_process, since, until);
