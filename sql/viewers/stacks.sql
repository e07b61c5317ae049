-- One row per thread name and stack of places, for each metric in the variable `metrics`. A source
-- without stacks has no thread, and each of its symbols is a stack.
CREATE OR REPLACE TEMP TABLE _viewer_stacks AS
SELECT metric, thread, place_ids, sum(value) AS value
FROM (
    SELECT metric, thread, place_ids, value FROM _viewer_placed_costs()
    UNION ALL
    SELECT metric, NULL, [place_id], value
    FROM _viewer_flat_costs
    JOIN (SELECT location_id, symbol FROM _viewer_frames WHERE source_id = 0) USING (symbol)
    JOIN (SELECT location_id, place_id FROM _viewer_places WHERE source_id = 0) USING (location_id)
)
WHERE list_contains(getvariable('metrics'), metric)
GROUP BY ALL;
