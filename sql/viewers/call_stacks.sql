-- One row per source, metric, thread name and stack.
CREATE OR REPLACE TEMP MACRO _viewer_placed_costs() AS TABLE
WITH totals AS (
    SELECT source_id, stack_id, metric AS own_metric, unit, thread, sum(value) AS value
    FROM stack_samples
    GROUP BY ALL
)
SELECT metric, thread, place_ids, value
FROM totals
JOIN (SELECT DISTINCT own_metric, unit, metric FROM _viewer_costs) USING (own_metric, unit)
JOIN _viewer_placed_stacks() USING (source_id, stack_id);

-- The same over all sources, by symbol.
CREATE OR REPLACE TEMP MACRO _viewer_call_stacks() AS TABLE
SELECT metric, thread, _viewer_symbols(_viewer_site_ids(place_ids)) AS frames, value
FROM (
    SELECT metric, thread, place_ids, sum(value) AS value
    FROM _viewer_placed_costs()
    GROUP BY ALL);
