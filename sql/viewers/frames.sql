-- The frames that viewers show: a stack ends in the function that has its cost in hotspots, or,
-- with the variable `inline`, in the innermost one that was inlined there.
CREATE OR REPLACE TEMP TABLE _viewer_frames AS
SELECT source_id, location_id, inline_depth, symbol, mangled_name, "binary", file, line, namesake,
       is_inlined
FROM _frames SEMI JOIN counted_sources USING (source_id)
QUALIFY getvariable('inline') OR bool_or(takes_self_cost) OVER (
    PARTITION BY source_id, location_id ORDER BY inline_depth);
