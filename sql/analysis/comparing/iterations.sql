-- Telling a benchmark that ran more or fewer iterations from a build that does more work.

-- Instrumented profiles count calls as entries. Samples are no such count.
CREATE MACRO _counts_calls(kind, metric) AS
    (kind = 'dispatch' AND metric = 'dispatches') OR (kind = 'cost' AND suffix(metric, '_entries'));

-- Counts can depend a little on the data, and a run can stop within an iteration.
CREATE MACRO _is_about(calls, expected) AS
    abs(calls - expected) <= greatest(0.03 * calls, if(least(calls, expected) >= 10, 1, 0));

-- One row per symbol with a count. The table named has the columns label, format, side, run_id,
-- identity, calls and is_reference. A symbol is looped if its count differs between runs.
CREATE MACRO _call_counts(counts) AS TABLE
SELECT label, format, identity, min(side) < max(side) AS is_shared,
       min(calls) < max(calls) AS is_looped,
       coalesce(quantile_disc(calls, 0.5) FILTER (is_reference), min(calls)) AS usual,
       min(usual) FILTER (is_shared AND is_looped) OVER (PARTITION BY label, format) AS rarest_looped
FROM query_table(counts)
GROUP BY label, format, identity;

-- Each run's iterations, as a multiple of the first side's, where its counts show that the
-- benchmark looped more or less often. Other runs have no row.
CREATE MACRO _iteration_ratios(counts, symbols) AS TABLE
WITH shared AS MATERIALIZED (
    FROM query_table(counts) JOIN query_table(symbols) USING (label, format, identity)
    WHERE is_shared AND rarest_looped IS NOT NULL
),
scales AS MATERIALIZED (
    SELECT label, format, side, run_id, median(calls / usual) AS scale, count(*) AS looped,
           -- Only a set time makes the runs of one build loop different numbers of times.
           count(DISTINCT scale) OVER one_workload > 2 AS is_set_time
    FROM shared
    WHERE is_looped
    GROUP BY label, format, side, run_id
    WINDOW one_workload AS (PARTITION BY label, format)
),
-- A symbol whose count stays while others grow shows a regression, unless it is plainly set-up.
-- To doubt that where counts have fallen would hide one, so less evidence will do there.
evidence AS (
    SELECT label, format, side, run_id, scale, looped, is_set_time, count(*) AS symbols_counted,
           count(*) FILTER (is_looped AND _is_about(calls, scale * usual)) AS alike,
           bool_or(is_looped AND NOT _is_about(calls, scale * usual) AND (
               _is_about(calls, usual) OR (scale > 1 AND calls < scale * usual AND NOT is_set_time)))
               AS has_laggard,
           bool_and(is_looped OR if(is_set_time OR scale < 1,
                                    (usual = 1 AND rarest_looped * greatest(scale, 1) > 1)
                                        OR 4 * usual <= rarest_looped,
                                    usual = 1 AND rarest_looped >= 10)) AS is_rest_set_up
    FROM shared JOIN scales USING (label, format, side, run_id)
    GROUP BY ALL
),
judged AS (
    SELECT *, alike > looped / 2 AND NOT has_laggard
           AND (is_rest_set_up OR (is_set_time AND looped > symbols_counted / 2))
           -- One symbol alone may just be called more often.
           AND (alike > 1 OR (is_set_time AND scale < 1.5 AND symbols_counted = 1)) AS is_iterations
    FROM evidence
),
accepted AS (
    SELECT label, format, side, run_id, if(
        avg(is_iterations::INTEGER) OVER (PARTITION BY label, format, side) > 0.5, scale, 1) AS ratio
    FROM judged
),
first_sides AS (
    SELECT label, format, arg_min(ratio, side) AS first_ratio
    FROM (SELECT label, format, side, median(ratio) AS ratio FROM accepted GROUP BY ALL)
    GROUP BY ALL
)
SELECT label, format, side, run_id, ratio / first_ratio AS iterations
FROM accepted JOIN first_sides USING (label, format)
QUALIFY bool_or(iterations <> 1) OVER (PARTITION BY label, format);
