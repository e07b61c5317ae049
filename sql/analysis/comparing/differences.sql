-- From the runs of two sides to one estimate of change per symbol and metric.

-- The figures of both sides. The table named has the columns label, side and run_id, where a side
-- is base or head.
--
-- Collecting counters changes times. So a workload's times are those of its plain runs, or of its
-- runs with counters if only that gives both sides some. Failing that, they are not comparable.
CREATE MACRO _sided_figures(chosen_runs) AS TABLE
WITH members AS MATERIALIZED (
    SELECT DISTINCT label, side, run_id, side = 'base' AS is_reference FROM query_table(chosen_runs)
),
kernel_totals AS MATERIALIZED (FROM _kernel_totals SEMI JOIN members USING (run_id)),
figures AS (
    SELECT figure.*, stalls.* EXCLUDE (run_id, format, symbol)
    FROM (FROM _cost_figures('_run_costs')
          UNION ALL BY NAME FROM _dispatch_figures('kernel_totals')
          UNION ALL BY NAME FROM _detail_figures) AS figure
    LEFT JOIN (SELECT *, 'ns' AS unit FROM _kernel_stalls) AS stalls
        USING (run_id, format, symbol, unit)
),
comparable AS MATERIALIZED (FROM _comparable('members', 'kernel_totals', 'figures')),
timings AS (
    SELECT label, format, CASE WHEN count(DISTINCT side) FILTER (NOT with_counters) = 2 THEN false
                               WHEN count(DISTINCT side) FILTER (with_counters) = 2 THEN true
                          END AS takes_counter_runs,
           takes_counter_runs IS NULL AND count(DISTINCT side) = 2 AS is_timed_unlike
    FROM (SELECT DISTINCT label, format, side, with_counters FROM comparable WHERE _is_time(unit))
    GROUP BY label, format
)
SELECT {label: label, format: format, kind: kind, metric: metric, unit: unit} AS series,
       side, run_id, scope, adds_up, is_total, identity, symbol, weight, iterations,
       _is_time(unit) AND is_timed_unlike AS is_timed_unlike,
       -- A slow first dispatch weighs more in fewer iterations.
       if(iterations IS NULL, 0, coalesce(warm_up_share, 0)) * comparable.value AS warm_up,
       comparable.value - warm_up AS value,
       (1 - stall_share) * comparable.value AS steady,
       sampling_variance, jitter * comparable.value ** 2 AS jitter_variance
FROM comparable LEFT JOIN timings USING (label, format)
WHERE NOT _is_time(unit) OR with_counters = coalesce(takes_counter_runs, with_counters);

-- Time that kernels lose delays the end of their run, but by less where they overlap.
CREATE MACRO _delay(lost, kernel_time, elapsed) AS lost * elapsed / greatest(kernel_time, elapsed);

-- Those figures, with two totals for each metric that adds up. One, over all symbols, shows a
-- slowdown that is spread thin. The other sets what is new against what it may have replaced. The
-- second table named has the columns of _run_gaps.
CREATE MACRO _with_totals(sided, run_gaps) AS TABLE
WITH additive AS NOT MATERIALIZED (FROM query_table(sided) WHERE adds_up AND NOT is_total),
one_sided AS (SELECT series, identity FROM additive GROUP BY ALL HAVING min(side) = max(side)),
addends AS (
    SELECT *, '(all symbols)' AS total FROM additive
    UNION ALL
    SELECT *, '(new and vanished symbols)'
    FROM additive SEMI JOIN one_sided USING (series, identity)
),
sums AS MATERIALIZED (
    SELECT series, side, run_id, scope, adds_up, true AS is_total, hash(total) AS identity,
           total AS symbol, 1 AS weight, iterations, is_timed_unlike, sum(value) AS value,
           sum(warm_up) AS warm_up,
           if(count(steady) > 0, sum(coalesce(steady, value)), NULL) AS steady,
           sum(sampling_variance) AS sampling_variance, sum(jitter_variance) AS jitter_variance
    FROM addends
    GROUP BY series, side, run_id, scope, adds_up, total, iterations, is_timed_unlike
),
stalls AS (
    SELECT series.label, series.format, side, run_id, sum(value + warm_up) AS kernel_time,
           sum(warm_up) AS warming, kernel_time - sum(steady) AS stalled
    FROM sums
    WHERE symbol = '(all symbols)' AND steady IS NOT NULL
    GROUP BY ALL
)
FROM query_table(sided) WHERE NOT is_total
UNION ALL BY NAME
FROM sums
UNION ALL BY NAME
SELECT elapsed.* REPLACE (
    value - coalesce(_delay(warming, kernel_time, value), 0) AS value,
    value - _delay(stalled, kernel_time, value)
        - if(iterations IS NULL AND pause_ns < value - stalled, pause_ns, 0) AS steady)
FROM (FROM query_table(sided) WHERE is_total) AS elapsed
LEFT JOIN query_table(run_gaps) USING (run_id)
LEFT JOIN stalls ON (series.label, series.format, elapsed.side, elapsed.run_id)
    = (stalls.label, stalls.format, stalls.side, stalls.run_id);

-- How slow the machine was in each run: the median over its costliest symbols, each against its own
-- mean. A change in a few of them does not move that.
CREATE MACRO _run_speeds(figures) AS TABLE
WITH times AS MATERIALIZED (
    SELECT series, identity, side, run_id, ln(coalesce(steady, value)) AS log_time
    FROM query_table(figures)
    WHERE series.kind = 'cost' AND NOT is_total AND coalesce(steady, value) > 0
        AND (_is_time(series.unit) OR sampling_variance IS NOT NULL)
),
anchors AS (
    SELECT series, identity, mean_log_time
    FROM (SELECT series, identity, avg(log_time) AS mean_log_time, count(*) AS runs
          FROM times GROUP BY series, identity
          QUALIFY runs = max(runs) OVER (PARTITION BY series) AND runs >= 4)
    QUALIFY row_number() OVER (PARTITION BY series ORDER BY mean_log_time DESC, identity) <= 30
        AND mean_log_time > max(mean_log_time) OVER (PARTITION BY series) - ln(100)
)
SELECT series, side, run_id, exp(median(log_time - mean_log_time)) AS slowness
FROM times JOIN anchors USING (series, identity)
GROUP BY ALL
HAVING count(*) >= 3;

-- The runs of one side as a list, in which those that lack the symbol count as 0.
CREATE MACRO _padded(figures, runs) AS list_resize(coalesce(figures, []), coalesce(runs, 0), 0);

CREATE MACRO _on_basis(run, basis) AS
    CASE basis WHEN 'total' THEN run.total WHEN 'steady' THEN run.steady ELSE run.levelled END;

-- One row per symbol and metric, with up to three estimates of its change: by its total, by that
-- without stalls, and by that again with the machine's speed in each run taken out.
CREATE MACRO _differences(chosen_runs, run_gaps) AS TABLE
WITH sided AS MATERIALIZED (FROM _sided_figures(chosen_runs)),
figures AS MATERIALIZED (FROM _with_totals('sided', run_gaps)),
scopes AS (
    SELECT series, scope, count(DISTINCT run_id) FILTER (side = 'base') AS base_runs,
           count(DISTINCT run_id) FILTER (side = 'head') AS head_runs,
           median(iterations) FILTER (side = 'head') AS iteration_ratio
    FROM (SELECT DISTINCT series, scope, side, run_id, iterations FROM figures)
    GROUP BY ALL
),
gathered AS (
    SELECT series, scope, identity, is_total, is_timed_unlike, avg(weight) AS weight,
           sum(abs(value)) AS amount,
           arg_max(symbol, (side, run_id)) AS symbol,
           arg_max(symbol, run_id) FILTER (side = 'base') AS base_symbol,
           list((value, coalesce(steady, value), coalesce(steady, value) / slowness)
                    ::STRUCT(total DOUBLE, steady DOUBLE, levelled DOUBLE))
               FILTER (side = 'base') AS b,
           list((value, coalesce(steady, value), coalesce(steady, value) / slowness)
                    ::STRUCT(total DOUBLE, steady DOUBLE, levelled DOUBLE))
               FILTER (side = 'head') AS h,
           bool_or(steady <> value) AS has_stalls, bool_and(slowness IS NOT NULL) AS has_speeds,
           sum(sampling_variance) AS sampling_sum, sum(jitter_variance) AS jitter_sum
    FROM figures LEFT JOIN _run_speeds('figures') USING (series, side, run_id)
    GROUP BY series, scope, identity, is_total, is_timed_unlike
),
symbols AS MATERIALIZED (
    SELECT *, b IS NOT NULL AS is_in_base, h IS NOT NULL AS is_in_head,
           bool_or(is_in_base) OVER one_series AND bool_or(is_in_head) OVER one_series
               AND NOT is_timed_unlike AS is_matched,
           -- Between two vendors' GPUs nearly all kernels are new or gone.
           series.kind = 'cost' AND is_matched AND coalesce(
               sum(amount) FILTER (NOT (is_total OR is_in_base AND is_in_head)) OVER one_series
               > sum(amount) FILTER (NOT is_total) OVER one_series / 2, false) AS is_renamed
    FROM gathered JOIN scopes USING (series, scope)
    WINDOW one_series AS (PARTITION BY series)
),
-- A mean that only one side has is set against 0.
runs AS (
    SELECT series, identity, basis,
           _padded(list_transform(b, lambda run: _on_basis(run, basis)), greatest(base_runs, 1))
               AS base,
           _padded(list_transform(h, lambda run: _on_basis(run, basis)), greatest(head_runs, 1))
               AS head,
           sampling_sum / (base_runs + head_runs) AS sampling_variance,
           jitter_sum / (base_runs + head_runs) AS jitter_variance,
           _is_time(series.unit) AND sampling_sum IS NULL AND is_in_base AND is_in_head
               AND NOT is_total
               -- Where the code is another throughout, how the others changed is no noise.
               AND NOT (base_runs + head_runs = 2 AND (series.label, series.format) IN (
                   SELECT (series.label, series.format) FROM symbols WHERE is_renamed))
               AS has_neighbours,
           basis = 'total' AND has_stalls IS TRUE AS holds_stalls
    FROM symbols, (VALUES ('total'), ('steady'), ('levelled')) AS _(basis)
    WHERE CASE basis WHEN 'steady' THEN has_stalls AND is_matched
                     WHEN 'levelled' THEN has_speeds AND is_matched AND NOT is_total
                     ELSE true END
),
estimates AS (
    SELECT series, identity, any_value(estimate) FILTER (basis = 'total') AS total,
           any_value(estimate) FILTER (basis = 'steady') AS steady,
           any_value(estimate) FILTER (basis = 'levelled') AS levelled
    FROM (SELECT series, identity, basis,
                 struct_pack(basis, base, head, shift, margin, p_value, outlier_runs, low_percent,
                             high_percent) AS estimate
          FROM _estimates('runs'))
    GROUP BY series, identity
)
SELECT * EXCLUDE (b, h),
       list_stddev_samp(_padded(list_transform(b, lambda run: run.total), base_runs))
           AS base_stddev,
       list_stddev_samp(_padded(list_transform(h, lambda run: run.total), head_runs))
           AS head_stddev
FROM symbols JOIN estimates USING (series, identity)
-- A call site that only one side ran has no share that could have shifted.
WHERE NOT (series.kind = 'call_target' AND is_matched AND least(base_runs, head_runs) = 0);
