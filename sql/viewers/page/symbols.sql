-- The first rows of `top` for each metric, in the order of metrics.sql.

CREATE OR REPLACE TEMP MACRO _page_function_name(symbol, namesake) AS
    concat(coalesce(symbol, '[unknown]'), ' (' || namesake || ')');

CREATE OR REPLACE TEMP VIEW _page_cut_short_costs AS
SELECT metric, list(DISTINCT path ORDER BY path) AS cut_short
FROM _page_cut_short JOIN _viewer_costs USING (source_id)
GROUP BY metric;

CREATE OR REPLACE TEMP TABLE _page_symbols AS
WITH ranked AS (
    SELECT metric AS own_metric, unit, sum(value) AS total, count(*) AS symbols,
           list({name: _page_function_name(symbol, namesake), "binary": "binary", value: value,
                 percent: coalesce(percent, 0)} ORDER BY rank)
               FILTER (rank <= getvariable('symbols')) AS top,
           sum(percent) FILTER (rank > getvariable('symbols')) AS hidden_percent
    FROM top()
    GROUP BY ALL
),
run_counts AS (
    SELECT metric, count(DISTINCT run_id) AS runs
    FROM _viewer_costs JOIN sources USING (source_id)
    GROUP BY metric
)
SELECT * REPLACE (coalesce(cut_short, []) AS cut_short)
FROM (SELECT * EXCLUDE (total) FROM _viewer_metrics)
JOIN ranked USING (own_metric, unit) JOIN run_counts USING (metric)
LEFT JOIN _page_cut_short_costs USING (metric)
ORDER BY rank;
