-- The rows of `changes`, around the search in analysis/steps.py.

CREATE MACRO _history_points(history_runs, pattern, metrics) AS TABLE
WITH history AS MATERIALIZED (FROM _history(history_runs, metrics::VARCHAR[], pattern))
SELECT hash(series, identity) AS series_id, series, side, is_total, symbol, runs,
       list_median(figures) AS centre, list_var_samp(figures) AS variance, sampling_variance
FROM history
WHERE pattern = '*' OR identity IN (
    SELECT identity FROM (SELECT DISTINCT identity, symbol FROM history)
    WHERE matches_glob(symbol, pattern));

-- The first table named has the columns series_id, side, side_before, before and after.
CREATE MACRO _steps(steps, history_points, history_runs, min_change) AS TABLE
WITH points AS MATERIALIZED (FROM _points(history_runs))
SELECT first.point AS label, symbol, series.metric, series.unit, before, after,
       _percent_change(before, after) AS change_percent, last.point AS previous_label,
       first.recorded_at, nullif(series.label, '') AS workload, series.kind, series.format,
       is_total, series.with_counters
FROM query_table(steps)
JOIN query_table(history_points) USING (series_id, side)
JOIN points AS first USING (side)
JOIN points AS last ON last.side = side_before
WHERE coalesce(abs(change_percent) >= min_change, true)
ORDER BY first.side, is_total, series.kind <> 'cost', abs(after - before) DESC, symbol, series;
