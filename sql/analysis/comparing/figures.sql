-- What diff, trend and changes compare: a figure per run, symbol and metric.

-- A run that lacks a figure counts as 0 if it has another of the same metric and scope, and is left
-- out if not. So totals have one scope, a mean has its kernel's, and a share has its call site's.
-- weight is how many dispatches or calls a figure stands for.

CREATE VIEW _run_costs AS
SELECT run_id, format, metric, unit, symbol, value, samples
FROM hotspots JOIN sources USING (source_id);

-- The table named has the columns of _run_costs.
CREATE MACRO _cost_figures(costs) AS TABLE
SELECT run_id, format, 'cost' AS kind, metric, unit, '' AS scope, symbol,
       sum(value)::DOUBLE AS value, 1 AS weight,
       sum(value)::DOUBLE ** 2 / nullif(sum(samples), 0) AS sampling_variance
FROM query_table(costs)
GROUP BY ALL;

-- Each dispatch once, with the time that counts for it.
CREATE VIEW _counted_dispatches AS
SELECT run_id, format, dispatches.*
FROM dispatches JOIN sources USING (source_id)
WHERE first_source_id = source_id;

-- One row per source and kernel. Sources may have different clocks, so their times are kept apart.
-- Empty without: _kernel_sums.
CREATE VIEW _kernel_totals AS
SELECT run_id, format, _kernel_sums.* FROM _kernel_sums JOIN sources USING (source_id);

-- The table named has the columns of _kernel_totals.
CREATE MACRO _dispatch_figures(kernel_totals) AS TABLE
SELECT run_id, format, 'dispatch' AS kind, 'dispatches' AS metric, 'dispatches' AS unit,
       '' AS scope, kernel AS symbol, sum(dispatches)::DOUBLE AS value, 1 AS weight
FROM query_table(kernel_totals)
GROUP BY ALL
UNION ALL
SELECT run_id, format, 'dispatch', 'time_per_dispatch', 'ns', kernel, kernel,
       sum(total_ns) / sum(timed), sum(timed)::DOUBLE
FROM query_table(kernel_totals)
WHERE timed > 0
GROUP BY ALL;

-- Empty without: dispatches.
CREATE VIEW _launch_figures AS
SELECT run_id, format, 'launch' AS kind, metric, 'per dispatch' AS unit, kernel AS scope,
       kernel AS symbol, value, weight
FROM (
    SELECT run_id, format, kernel, count(*) AS weight, avg(COLUMNS([
        'grid_size', 'workgroup_size', 'vector_registers', 'scalar_registers',
        'shared_memory_bytes', 'scratch_bytes']))
    FROM _counted_dispatches
    GROUP BY run_id, format, kernel
) UNPIVOT (value FOR metric IN (COLUMNS(* EXCLUDE (run_id, format, kernel, weight))));

-- Counters are means, since a file does not always tell a count from a recorded ratio. Passes
-- measure one dispatch again, so they are averaged first.
-- Empty without: counter_values, derived_values.
CREATE VIEW _counter_figures AS
WITH recorded AS MATERIALIZED (
    SELECT source_id, dispatch_id, first_source_id, kernel, original_id
    FROM _fed_dispatches LEFT JOIN _repeated_sources USING (source_id)
),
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
    SELECT first_source_id AS source_id, dispatch_id, kernel, 'counter' AS kind, counter AS metric,
           value
    FROM counter_values JOIN recorded USING (source_id, dispatch_id)
    UNION ALL
    SELECT source_id, dispatch_id, kernel, 'derived', metric, value FROM saved
),
per_dispatch AS (
    SELECT source_id, dispatch_id, kernel, kind, metric, avg(value) AS value
    FROM measured
    WHERE isfinite(value)
    GROUP BY ALL
)
SELECT run_id, format, kind, metric, 'per dispatch' AS unit, kernel AS scope, kernel AS symbol,
       avg(value) AS value, count(*) AS weight
FROM per_dispatch JOIN sources USING (source_id)
GROUP BY ALL;

-- A function's hash changes with its code, so it is no part of a site's name here. A percentage of
-- n samples has a variance of at most 50 ** 2 / n.
-- Empty without: call_targets.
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

-- The figures that are not about a run's total cost or count.
CREATE VIEW _detail_figures AS
FROM _launch_figures UNION ALL BY NAME FROM _counter_figures
UNION ALL BY NAME FROM _call_target_figures;

-- One row per run, symbol and metric, as it was measured: what diff and trend start from.
--   run_id: The run; see runs.
--   format: The format of its sources.
--   kind: cost (from hotspots), dispatch, launch, counter, derived or call_target.
--   metric: What was measured.
--   unit: What value counts.
--   symbol: The function or kernel; for a call target, `caller @ site -> target`.
--   value: The run's total of a cost, its mean per dispatch, or the target's share of its site.
CREATE VIEW run_figures AS
SELECT run_id, format, kind, metric, unit, symbol, value
FROM (
    FROM _cost_figures('_run_costs')
    UNION ALL BY NAME FROM _dispatch_figures('_kernel_totals')
    UNION ALL BY NAME FROM _detail_figures
);

-- From a run's first sample to its last. That is as uncertain as the number of samples.
-- Empty without: _recorded_samples.
CREATE VIEW _sampled_spans AS
SELECT run_id, format, source_id, min(time_ns)::HUGEINT AS first_ns,
       max(time_ns)::HUGEINT AS last_ns, count(time_ns) AS samples
FROM stack_samples JOIN sources USING (source_id)
GROUP BY ALL;

CREATE MACRO _is_time(unit) AS unit IN ('ns', 'ticks');

CREATE MACRO _percent_change(before, after) AS 100 * (after - before) / nullif(abs(before), 0);
