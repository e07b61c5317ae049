-- One row per thread name and stack, root first, for each metric in the variable `metrics`. A
-- format without stacks has no thread, and each of its symbols is a stack.
CREATE OR REPLACE TEMP TABLE _viewer_stacks AS
SELECT metric, thread, frames, sum(value) AS value
FROM (
    SELECT event AS metric, comm AS thread, frames, period AS value FROM perf_stacks
    UNION ALL
    SELECT metric, NULL, [symbol], value FROM _viewer_costs WHERE format <> 'perf'
)
WHERE value > 0 AND metric IN (SELECT unnest(getvariable('metrics')))
GROUP BY ALL;
