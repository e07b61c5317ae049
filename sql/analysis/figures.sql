-- What diff and trend compare: a figure per run, symbol and metric.

-- A run that lacks a figure counts as 0 if it has another of the same metric and scope, and is left
-- out if not. So totals have one scope, a mean has its kernel's, and a share has its call site's.
-- weight is how many dispatches or calls a figure stands for.

CREATE VIEW _cost_figures AS
SELECT run_id, format, 'cost' AS kind, metric, unit, '' AS scope, symbol,
       sum(value)::DOUBLE AS value, 1 AS weight,
       sum(value)::DOUBLE ** 2 / nullif(sum(samples), 0) AS sampling_variance
FROM hotspots JOIN sources USING (source_id)
GROUP BY ALL;

-- Counters are means, since a file does not always tell a count from a recorded ratio. Passes
-- measure one dispatch again, so they are averaged first.
CREATE VIEW _dispatch_figures AS
WITH recorded AS MATERIALIZED (
    SELECT source_id, dispatch_id, first_source_id, kernel, duration_ns, original_id
    FROM _fed_dispatches LEFT JOIN _repeated_sources USING (source_id)
),
kernel_runs AS NOT MATERIALIZED (FROM recorded WHERE original_id IS NULL),
-- A metric may have been saved before the source that now counts had arrived. It is then taken from
-- the latest source that has it.
saved AS (
    SELECT coalesce(original_id, first_source_id) AS source_id, dispatch_id, kernel, metric, value
    FROM derived_values
    JOIN recorded USING (source_id, dispatch_id)
    JOIN (SELECT source_id AS counted_id, run_id FROM sources)
        ON counted_id = coalesce(original_id, source_id)
    QUALIFY rank() OVER (
        PARTITION BY run_id, kernel, metric
        ORDER BY if(original_id IS NULL, NULL, recorded.source_id) DESC NULLS FIRST) = 1
),
measured AS (
    SELECT source_id, dispatch_id, kernel, 'dispatch' AS kind, 'time_per_dispatch' AS metric,
           'ns' AS unit, duration_ns::DOUBLE AS value
    FROM kernel_runs
    WHERE first_source_id = source_id
    UNION ALL
    SELECT first_source_id, dispatch_id, kernel, 'counter', counter, 'per dispatch', value
    FROM counter_values JOIN kernel_runs USING (source_id, dispatch_id)
    UNION ALL
    SELECT source_id, dispatch_id, kernel, 'derived', metric, 'per dispatch', value FROM saved
),
per_dispatch AS (
    SELECT source_id, dispatch_id, kernel, kind, metric, unit, avg(value) AS value
    FROM measured
    WHERE isfinite(value)
    GROUP BY ALL
)
SELECT run_id, format, kind, metric, unit, kernel AS scope, kernel AS symbol,
       avg(value) AS value, count(*) AS weight
FROM per_dispatch JOIN sources USING (source_id)
GROUP BY ALL
UNION ALL
SELECT run_id, format, 'dispatch', 'dispatches', 'dispatches', '', kernel, count(*), 1
FROM kernel_runs JOIN sources USING (source_id)
WHERE first_source_id = source_id
GROUP BY ALL;

-- A function's hash changes with its code, so it is no part of a site's name here. A percentage of
-- n samples has a variance of at most 50 ** 2 / n.
CREATE VIEW _call_target_figures AS
WITH calls AS (
    SELECT run_id, format, kind AS site_kind, caller_demangled || ' @ ' || site AS scope,
           coalesce(target_demangled, 'unknown') AS target, sum(count) AS count
    FROM call_targets JOIN sources USING (source_id)
    WHERE count > 0 AND kind <> 'stack'  -- Those are costs, which hotspot_callers compares.
    GROUP BY ALL
)
SELECT run_id, format, 'call_target' AS kind, site_kind || '_share' AS metric, '%' AS unit, scope,
       scope || ' -> ' || target AS symbol,
       sum(count::DOUBLE) OVER (PARTITION BY run_id, format, site_kind, scope) AS weight,
       100 * (count / weight) AS value,
       if(site_kind = 'sampled', 50 ** 2 / weight, NULL) AS sampling_variance
FROM calls;

CREATE VIEW _figures AS
FROM _cost_figures UNION ALL BY NAME FROM _dispatch_figures
UNION ALL BY NAME FROM _call_target_figures;

-- One row per run, symbol and metric: what diff and trend compare.
--   run_id: The run; see runs.
--   format: The format of its sources.
--   kind: cost (from hotspots), dispatch, counter, derived or call_target.
--   metric: What was measured.
--   unit: What value counts.
--   symbol: The function or kernel; for a call target, `caller @ site -> target`.
--   value: The run's total of a cost, its mean per dispatch, or the target's share of its site.
CREATE VIEW run_figures AS
SELECT run_id, format, kind, metric, unit, symbol, value FROM _figures;

-- Each symbol's mean and spread on each side that measured its scope. The table named has the
-- columns of _figures, a side, is_total, and a series: a struct of whatever must not be mixed.
-- The zeros of runs that lack a symbol are accounted for without being made into rows.
CREATE MACRO _summarize(sided_figures) AS TABLE
WITH scopes AS (
    SELECT series, scope, side, count(DISTINCT run_id) AS runs
    FROM query_table(sided_figures)
    GROUP BY ALL
),
found AS (
    SELECT series, scope, is_total, symbol, side, count(*) AS runs_found, sum(value) AS total,
           var_pop(value) AS variance, avg(weight) AS weight,
           sum(sampling_variance) AS sampling_variance, min(value) AS least_value,
           avg(ln(if(value > 0, value, NULL))) AS log_mean,
           var_pop(ln(if(value > 0, value, NULL))) AS log_variance
    FROM query_table(sided_figures)
    GROUP BY ALL
)
SELECT series, scope, is_total, symbol, side, runs, weight, sampling_variance,
       coalesce(runs_found, 0) AS runs_with_symbol,
       coalesce(total, 0) / runs AS mean,
       coalesce(runs_found * variance + total ** 2 * (1 / runs_found - 1 / runs), 0) AS squares,
       sqrt(squares / nullif(runs - 1, 0)) AS stddev,
       log_mean, if(runs_found = runs AND least_value > 0, runs * log_variance, NULL) AS log_squares
FROM (SELECT DISTINCT series, scope, is_total, symbol FROM found)
JOIN scopes USING (series, scope)
LEFT JOIN found USING (series, scope, is_total, symbol, side);

CREATE MACRO _percent_change(before, after) AS 100 * (after - before) / nullif(abs(before), 0);
