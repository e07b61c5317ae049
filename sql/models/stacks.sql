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

CREATE VIEW _stack_hotspots AS
WITH totals AS (
    SELECT source_id, stack_id, metric, unit, sum(value) AS value, sum(samples) AS samples
    FROM _fed_stack_samples
    GROUP BY ALL
),
leaves AS (
    SELECT source_id, leaf_id AS location_id, metric, unit,
           sum(value) AS value, sum(samples) AS samples
    FROM totals JOIN _stacks USING (source_id, stack_id)
    GROUP BY ALL
)
SELECT source_id, symbol, "binary", namesake, metric, unit,
       sum(value) AS value, sum(samples) AS samples
FROM leaves JOIN _frames USING (source_id, location_id)
WHERE takes_self_cost
GROUP BY ALL;
