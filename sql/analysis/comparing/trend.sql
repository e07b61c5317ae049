-- Figures along a label.

-- One row per run and value that it has of the label `along`. side is the value's place: in
-- label_order if that is given, else in the values' own order with sort_labels, else in time.
CREATE MACRO _history_runs(along, by_label, pooled_keys, sort_labels, label_order) AS TABLE
WITH valued AS MATERIALIZED (
    FROM (SELECT run_id, value AS point FROM _run_labels WHERE key = along)
    JOIN _run_parts(by_label) USING (run_id)
    JOIN _run_times USING (run_id)
),
given AS (
    SELECT unnest(label_order::VARCHAR[]) AS point,
           generate_subscripts(label_order::VARCHAR[], 1) AS position
),
places AS (
    SELECT point, row_number() OVER (
               ORDER BY position, if(sort_labels, _natural_order(point), NULL), began_at,
                        arrived_at, _natural_order(point), point) AS side
    FROM (SELECT point, min(recorded_at) AS began_at, min(ingested_at) AS arrived_at
          FROM valued GROUP BY point)
    LEFT JOIN given USING (point)
    WHERE position IS NOT NULL OR len(label_order) = 0
),
members AS MATERIALIZED (FROM valued JOIN places USING (point)),
workload_keys AS (FROM _workload_keys('members', [along, by_label] || pooled_keys))
SELECT concat_ws(' / ', nullif(part, ''), workload) AS label, side, point, run_id, recorded_at,
       true AS is_reference
FROM members LEFT JOIN _workloads('workload_keys') USING (run_id);

-- No globs at all stand for the costs. How kernels were launched is followed only by name.
CREATE MACRO _is_followed(kind, metric, metrics) AS CASE
    WHEN len(metrics) = 0 THEN kind = 'cost'
    WHEN metrics = ['*'] THEN kind <> 'launch'
    ELSE _matches_any(metric, metrics) END;

-- The views to plan for _detail_figures. Launches are slow to, and seldom followed.
CREATE MACRO _followed_details(metrics) AS if(
    len(metrics) = 0 OR metrics = ['*'],
    ['_counter_figures', '_call_target_figures'], ['_detail_figures']);

-- One row per series and point at which some run has its symbol, for the symbols that match the
-- glob and perhaps for others. There, the runs that lack the symbol count as 0. The table named has
-- the columns of _history_runs.
CREATE MACRO _history(history_runs, metrics, pattern) AS TABLE
WITH members AS MATERIALIZED (
    SELECT label, side, run_id, is_reference FROM query_table(history_runs)
),
member_sources AS MATERIALIZED (
    SELECT source_id, run_id, format FROM sources SEMI JOIN members USING (run_id)
),
-- These are long, so they are added up by source before anything is joined on.
all_costs AS MATERIALIZED (
    SELECT source_id, metric, unit, symbol, value, samples
    FROM hotspots SEMI JOIN member_sources USING (source_id)
),
all_kernels AS MATERIALIZED (FROM _kernel_sums SEMI JOIN member_sources USING (source_id)),
needed AS MATERIALIZED (
    FROM _needed_symbols('members', 'member_sources', 'all_costs', 'all_kernels', pattern)
),
costs AS (
    SELECT *, coalesce(kept, _other_symbols()) AS symbol
    FROM (SELECT source_id, metric, unit, if(symbol IN (FROM needed), symbol, NULL) AS kept,
                 sum(value) AS value, sum(samples) AS samples
          FROM all_costs GROUP BY ALL)
    JOIN member_sources USING (source_id)
),
kernel_totals AS MATERIALIZED (
    SELECT * EXCLUDE (kept), coalesce(kept, _other_symbols()) AS kernel
    FROM (SELECT source_id, if(kernel IN (FROM needed), kernel, NULL) AS kept,
                 sum(dispatches) AS dispatches, sum(timed) AS timed, sum(total_ns) AS total_ns,
                 min(first_ns) AS first_ns, max(last_ns) AS last_ns,
                 bool_or(has_counters) AS has_counters
          FROM all_kernels GROUP BY ALL)
    JOIN member_sources USING (source_id)
),
figures AS (
    FROM (FROM _cost_figures('costs')
          UNION ALL BY NAME FROM _dispatch_figures('kernel_totals')
          UNION ALL BY NAME FROM query_table(_followed_details(metrics), true)
              WHERE kind = 'call_target' OR symbol IN (FROM needed))
    WHERE _counts_calls(kind, metric) OR _is_followed(kind, metric, metrics)
),
comparable AS MATERIALIZED (
    SELECT {label: label, format: format, kind: kind, metric: metric, unit: unit,
            with_counters: with_counters} AS series,
           side, run_id, scope, adds_up, is_total, identity, symbol, value, sampling_variance,
           iterations
    FROM _comparable('members', 'kernel_totals', 'figures')
    WHERE _is_followed(kind, metric, metrics)
),
with_totals AS (
    FROM comparable
    UNION ALL
    SELECT series, side, run_id, scope, adds_up, true, hash('(all symbols)'), '(all symbols)',
           sum(value), sum(sampling_variance), iterations
    FROM comparable
    WHERE adds_up AND NOT is_total
    GROUP BY series, side, run_id, scope, adds_up, iterations
),
scopes AS (
    SELECT series, scope, side, count(*) AS runs, median(iterations) AS iteration_ratio
    FROM (SELECT DISTINCT series, scope, side, run_id, iterations FROM comparable)
    GROUP BY ALL
),
gathered AS (
    SELECT series, scope, side, is_total, identity, arg_max(symbol, run_id) AS symbol,
           list_sort(list(value)) AS found, sum(sampling_variance) AS sampling_sum
    FROM with_totals
    WHERE symbol <> _other_symbols()
    GROUP BY ALL
)
SELECT series, side, is_total, identity, symbol, runs, iteration_ratio,
       _padded(found, runs) AS figures, sampling_sum / runs AS sampling_variance
FROM gathered JOIN scopes USING (series, scope, side);

CREATE MACRO _points(history_runs) AS TABLE
SELECT side, point, min(recorded_at) AS recorded_at FROM query_table(history_runs) GROUP BY ALL;

CREATE MACRO _trend(history_runs, pattern, metrics) AS TABLE
WITH history AS MATERIALIZED (FROM _history(history_runs, metrics, pattern)),
wanted AS (
    SELECT identity FROM (SELECT DISTINCT identity, symbol FROM history)
    WHERE symbol = pattern OR matches_glob(symbol, pattern)
),
points AS (
    SELECT symbol, series.metric, series.unit, point AS label, runs, list_avg(figures) AS mean,
           list_stddev_samp(figures) AS stddev,
           _percent_change(
               lag(list_median(figures)) OVER (PARTITION BY series, identity ORDER BY side),
               list_median(figures)) AS change_percent,
           series.kind, series.format, list_median(figures) AS median, recorded_at,
           nullif(series.label, '') AS workload, is_total, series.with_counters, iteration_ratio,
           arg_min(symbol, side) OVER (PARTITION BY identity) AS first_name, identity, side
    FROM history SEMI JOIN wanted USING (identity) JOIN _points(history_runs) USING (side)
)
SELECT * EXCLUDE (first_name, identity, side)
FROM points
ORDER BY is_total, first_name, identity, workload, kind <> 'cost', kind, metric, unit, format,
         with_counters, side;

-- One row per value of the label `along`, and per symbol and metric that match the globs. A symbol
-- is followed through its other names, and has no row where no run has it. Values come in order of
-- time; with sort_labels in their own, numbers as numbers; or as label_order lists them. Totals
-- come last.
--   symbol: The function or kernel, as named there; for a call target, `caller @ site -> target`.
--   unit: What mean, median and stddev count.
--   label: The value of the label.
--   runs: How many runs with that value measured the figure.
--   mean: The figure's mean over those runs.
--   stddev: Its sample standard deviation; NULL for a single run.
--   change_percent: Of the median, from the row before; NULL for the first, and after a 0.
--   kind: cost, dispatch, launch, counter, derived or call_target.
--   median: The figure's median over those runs.
--   recorded_at: When the first run with that value was recorded, in UTC.
--   workload: The value of by_label, and of the labels that name workloads, joined by ` / `.
--   is_total: Whether the row is about whole runs.
--   with_counters: Whether this is a time taken under counter collection. Those are followed apart.
--   iteration_ratio: The runs' iterations as a multiple of the first value's, to which the figure
--     is scaled; NULL if the runs all looped alike.
CREATE MACRO trend(
    pattern, along, metrics := ['*'], sort_labels := false, by_label := NULL, pool := [],
    label_order := []
) AS TABLE
WITH history_runs AS MATERIALIZED (
    FROM _history_runs(along, by_label, pool, sort_labels, label_order)
)
FROM _trend('history_runs', pattern, metrics);
