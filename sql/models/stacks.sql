CREATE MACRO _with_metric_aliases(costs) AS TABLE
SELECT own.* REPLACE (coalesce(alias, own.metric) AS metric)
FROM query_table(costs) AS own LEFT JOIN _metric_aliases USING (source_id, metric);

-- One row per sample and metric. Add up only within one metric.
CREATE VIEW stack_samples AS FROM _with_metric_aliases('_recorded_samples');

-- The frames of each location, with code that has no symbol named after its binary, in brackets.
CREATE VIEW _frames AS
SELECT * REPLACE (
    coalesce(symbol, if("binary" LIKE '[%]', "binary", '[' || "binary" || ']'), '[unknown]')
        AS symbol)
FROM _locations;

-- One row per source, call stack and frame. An inlined function is a frame of its own.
--   depth: 0 for the leaf; each frame is called by the next.
--   symbol: The function, demangled; failing that, its binary's name in brackets.
CREATE VIEW stack_frames AS
WITH entries AS (
    SELECT source_id, stack_id, unnest(location_ids) AS location_id,
           generate_subscripts(location_ids, 1) AS position
    FROM _stacks
)
SELECT source_id, stack_id,
       row_number() OVER (PARTITION BY source_id, stack_id ORDER BY position, inline_depth) - 1
           AS depth,
       symbol, mangled_name, "binary", file, line, is_inlined, namesake, address
FROM entries JOIN _frames USING (source_id, location_id);

CREATE VIEW _stack_totals AS
SELECT source_id, stack_id, metric, unit, sum(value) AS value, sum(samples) AS samples
FROM _fed__recorded_samples
GROUP BY ALL;

CREATE VIEW _leaf_costs AS
SELECT source_id, leaf_id AS location_id, metric, unit,
       _high_word(sum(value)) AS value_high, _low_word(sum(value)) AS value_low,
       if(sum(samples) > _largest_u64(), _largest_u64(), sum(samples)) AS samples
FROM _stack_totals JOIN _stacks USING (source_id, stack_id)
GROUP BY source_id, leaf_id, metric, unit;

-- Empty without: leaf_costs.
CREATE VIEW _stack_hotspots AS
SELECT source_id, symbol, "binary", namesake, metric, unit,
       sum(_from_words(value_high, value_low)) AS value, sum(samples) AS samples
FROM _with_metric_aliases('leaf_costs') JOIN _frames USING (source_id, location_id)
WHERE takes_self_cost
GROUP BY ALL;

-- One row per source, metric, symbol of hotspots and direct caller of it. A symbol's rows add up to
-- its value in hotspots.
--   symbol: The function that has the cost, as in hotspots.
--   caller: The function that called it, named likewise; NULL where a stack has no more frames.
--   value: The symbol's own cost under that caller.
--   samples: How many samples value rests on; NULL if unknown.
CREATE VIEW hotspot_callers AS
WITH frames AS MATERIALIZED (
    SELECT source_id, location_id, symbol, "binary", namesake,
           lead(symbol) OVER (PARTITION BY source_id, location_id ORDER BY inline_depth) AS host
    FROM _frames
    QUALIFY takes_self_cost
),
calls AS (
    SELECT source_id, leaf_id AS location_id, location_ids[2] AS call_id, metric, unit,
           sum(value) AS value, sum(samples) AS samples
    FROM _with_metric_aliases('_stack_totals') JOIN _stacks USING (source_id, stack_id)
    ANTI JOIN _repeated_sources USING (source_id)
    GROUP BY ALL
)
SELECT source_id, metric, unit, symbol, coalesce(host, site_symbol) AS caller,
       sum(value) AS value, sum(samples) AS samples, "binary", namesake
FROM calls
JOIN frames USING (source_id, location_id)
LEFT JOIN (SELECT source_id, location_id AS call_id, symbol AS site_symbol FROM frames)
    USING (source_id, call_id)
GROUP BY ALL;

-- The calls in stacks that were not inlined. Samples of different events do not add up, so a source
-- gives those of the one that has the most.
-- Empty without: _recorded_samples.
CREATE VIEW _stack_call_targets AS
WITH totals AS MATERIALIZED (FROM _stack_totals WHERE samples > 0),
busiest AS (
    SELECT source_id, metric FROM totals
    GROUP BY source_id, metric
    QUALIFY row_number() OVER (PARTITION BY source_id ORDER BY sum(samples) DESC, metric) = 1
),
-- Equal functions and equal sites share a number, since the entries of stacks are many.
places AS MATERIALIZED (
    SELECT *, min(location_id) OVER (PARTITION BY source_id, name) AS function_id,
           min(location_id) OVER (PARTITION BY source_id, name, site) AS site_id
    FROM (
        SELECT source_id, location_id,
               any_value(coalesce(mangled_name, symbol)) FILTER (NOT is_inlined) AS name,
               any_value(symbol) FILTER (NOT is_inlined) AS demangled,
               coalesce(
                   any_value(parse_filename(file) || ':' || line) FILTER (inline_depth = 0), '?')
                   AS site
        FROM _frames
        GROUP BY ALL)
),
edges AS (
    SELECT DISTINCT source_id, stack_id, site_id, function_id
    FROM (
        SELECT source_id, stack_id, unnest(location_ids[2:]) AS call_id,
               unnest(location_ids[:-2]) AS entry_id
        FROM _stacks)
    JOIN (SELECT source_id, location_id AS call_id, site_id FROM places) USING (source_id, call_id)
    JOIN (SELECT source_id, location_id AS entry_id, function_id FROM places)
        USING (source_id, entry_id)
),
counts AS (
    SELECT source_id, site_id, function_id, sum(samples) AS count
    FROM edges JOIN (FROM totals SEMI JOIN busiest USING (source_id, metric))
        USING (source_id, stack_id)
    GROUP BY ALL
)
SELECT source_id, 'stack' AS kind, caller, site, target, count, caller_demangled, target_demangled
FROM counts
JOIN (SELECT source_id, location_id AS site_id, name AS caller, demangled AS caller_demangled, site
      FROM places) USING (source_id, site_id)
JOIN (SELECT source_id, location_id AS function_id, name AS target, demangled AS target_demangled
      FROM places) USING (source_id, function_id);
