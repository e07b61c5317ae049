-- One row per thread name and stack, root first, for each metric in the variable `metrics`. A
-- format without stacks has no thread, and each of its symbols is a stack.
CREATE OR REPLACE TEMP TABLE _viewer_stacks AS
SELECT metric, thread, frames, sum(value) AS value
FROM (
    FROM _viewer_call_stacks()
    UNION ALL
    SELECT metric, NULL, [symbol], value FROM _viewer_costs WHERE NOT has_stacks
)
WHERE value > 0 AND metric IN (SELECT unnest(getvariable('metrics')))
GROUP BY ALL;
