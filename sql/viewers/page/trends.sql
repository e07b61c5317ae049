-- Costs along a label, with their steps. The variables name the results of analysis/trend.py:
-- history_runs, history_points and steps.

CREATE OR REPLACE TEMP TABLE _page_points AS
SELECT side, point, count(path) > 0 AS is_cut_short
FROM query_table(getvariable('history_runs')) LEFT JOIN _page_cut_short USING (run_id)
GROUP BY ALL;

CREATE OR REPLACE TEMP TABLE _page_series AS
SELECT series_id, side, point AS label, symbol, series.metric, series.unit, series.format,
       nullif(series.label, '') AS workload, series.with_counters, is_total, runs, centre, variance
FROM query_table(getvariable('history_points')) JOIN _page_points USING (side);

-- The steps that moved most of their metric come first.
CREATE OR REPLACE TEMP TABLE _page_steps AS
WITH wholes AS (
    SELECT metric, unit, max(abs(centre)) AS whole FROM _page_series GROUP BY ALL
)
SELECT step.*, series_id, side, abs(after - before) / nullif(whole, 0) AS impact
FROM query_table(getvariable('steps')) AS step
JOIN _page_series AS own USING (label, symbol, metric, unit, format, with_counters)
JOIN wholes USING (metric, unit)
WHERE step.workload IS NOT DISTINCT FROM own.workload
ORDER BY step.is_total, impact DESC NULLS LAST, side, symbol, series_id;

-- A chart for the series with the greatest steps, then for totals, and then for the costliest.
CREATE OR REPLACE TEMP VIEW _page_trends AS
WITH steps AS (
    SELECT series_id, max(impact) AS impact,
           list({place: side - 1, before: before, after: after, change_percent: change_percent}
                ORDER BY side) AS steps
    FROM _page_steps
    GROUP BY series_id
),
summaries AS (
    SELECT series_id, arg_max(symbol, side) AS symbol, metric, unit, workload, with_counters,
           is_total, avg(abs(centre)) AS usual
    FROM _page_series
    GROUP BY ALL
),
chosen AS (
    SELECT *, count(*) OVER () AS series, row_number() OVER (
        ORDER BY steps IS NULL, is_total = (steps IS NOT NULL), impact DESC, usual DESC, series_id
    ) AS rank
    FROM summaries LEFT JOIN steps USING (series_id)
    QUALIFY rank <= getvariable('panels')
),
lines AS (
    SELECT series_id, list({place: side - 1, median: centre, stddev: sqrt(variance), runs: runs}
                           ORDER BY side) AS points
    FROM _page_series SEMI JOIN chosen USING (series_id)
    GROUP BY series_id
)
SELECT symbol, metric, unit, workload, with_counters, points, coalesce(steps, []) AS steps, series
FROM chosen JOIN lines USING (series_id)
ORDER BY rank;
