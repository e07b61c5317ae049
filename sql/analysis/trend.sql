-- One row per value of the label `along`, and per symbol and metric that match the globs. Values
-- come in the order of their first ingest, or with sort_labels in their own, numbers as numbers.
--   symbol: The function or kernel; for a call target, `caller @ site -> target`.
--   unit: What mean and stddev count.
--   label: The value of the label.
--   runs: How many runs with that value measured the figure.
--   mean: The figure's mean over those runs.
--   stddev: Its sample standard deviation; NULL for a single run.
--   change_percent: From the row before; NULL for the first, and after a 0.
--   kind: cost, dispatch, counter, derived or call_target.
CREATE MACRO trend(pattern, along, metrics := ['*'], sort_labels := false) AS TABLE
WITH members AS (
    SELECT DISTINCT run_id, label FROM _label_values(along) WHERE label IS NOT NULL
),
places AS (
    SELECT label AS side,
           row_number() OVER (
               ORDER BY if(sort_labels, _natural_order(label), NULL), first_run_id, label) AS place
    FROM (SELECT label, min(run_id) AS first_run_id FROM members GROUP BY label)
),
figures AS MATERIALIZED (
    SELECT label AS side, _figures.* FROM _figures JOIN members USING (run_id)
),
wanted AS (
    FROM (SELECT DISTINCT metric, symbol FROM figures)
    WHERE (symbol = pattern OR matches_glob(symbol, pattern)) AND _matches_any(metric, metrics)
),
-- The other symbols only tell which runs count as 0, so one row without a name stands for them.
along_label AS MATERIALIZED (
    SELECT {format: format, kind: kind, metric: metric, unit: unit} AS series, false AS is_total, *
    FROM (
        FROM figures SEMI JOIN wanted USING (metric, symbol)
        UNION ALL BY NAME
        SELECT DISTINCT side, run_id, format, kind, metric, unit, scope
        FROM figures
        SEMI JOIN (FROM figures SEMI JOIN wanted USING (metric, symbol)) USING (metric, scope))
),
points AS (
    SELECT unnest(series), *
    FROM _summarize('along_label') JOIN places USING (side)
    WHERE symbol IS NOT NULL
)
SELECT symbol, metric, unit, side AS label, runs, mean, stddev,
       _percent_change(lag(mean) OVER (PARTITION BY series, symbol ORDER BY place), mean)
           AS change_percent,
       kind, format
FROM points
ORDER BY symbol, kind <> 'cost', kind, metric, unit, format, place;
