-- One row per source, metric, thread name and stack.
CREATE OR REPLACE TEMP MACRO _viewer_placed_costs() AS TABLE
WITH totals AS (
    SELECT source_id, stack_id, metric AS own_metric, unit, thread, sum(value) AS value
    FROM stack_samples
    GROUP BY ALL
)
SELECT source_id, metric, thread, place_ids, value
FROM totals
JOIN (SELECT DISTINCT own_metric, unit, metric FROM _viewer_costs) USING (own_metric, unit)
JOIN _viewer_placed_stacks() USING (source_id, stack_id);
