-- Telling a benchmark that ran more or fewer iterations from a build that does more work.

-- Instrumented profiles count calls as entries. Samples are no such count.
CREATE MACRO _counts_calls(kind, metric) AS
    (kind = 'dispatch' AND metric = 'dispatches') OR (kind = 'cost' AND suffix(metric, '_entries'));

-- Counts can depend a little on the data, and a run can stop within an iteration.
CREATE MACRO _is_about(calls, expected) AS
    abs(calls - expected) <= greatest(0.03 * calls, if(least(calls, expected) >= 10, 1, 0));

-- One row per symbol with a count. The table named has the columns label, format, side, run_id,
-- identity, calls, cost, is_timed and is_reference. A symbol is looped if its count differs
-- between runs.
CREATE MACRO _call_counts(counts) AS TABLE
SELECT label, format, identity, min(side) < max(side) AS is_shared,
       min(calls) < max(calls) AS is_looped,
       -- Time can go anywhere, but a loop in instrumented code shows in its function's counters.
       bool_or(is_timed) OR min(cost) < max(cost) AS may_hold_loop,
       coalesce(quantile_disc(calls, 0.5) FILTER (is_reference), min(calls)) AS usual,
       min(usual) FILTER (is_shared AND is_looped) OVER (PARTITION BY label, format)
           AS rarest_looped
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
evidence AS (
    SELECT label, format, side, run_id, scale, looped, is_set_time, count(*) - looped AS constant,
           count(*) FILTER (is_looped AND _is_about(calls, scale * usual)) AS alike,
           bool_or(is_looped AND NOT _is_about(calls, scale * usual) AND (
               _is_about(calls, usual)
               OR (scale > 1 AND calls < scale * usual AND NOT is_set_time))) AS has_laggard,
           sum(cost) FILTER (NOT is_looped) / sum(cost) AS constant_share,
           max(usual) FILTER (NOT is_looped) AS most_constant_calls,
           bool_or(may_hold_loop) FILTER (NOT is_looped) AS has_loop,
           min(rarest_looped) AS fewest_looped_calls
    FROM shared JOIN scales USING (label, format, side, run_id)
    GROUP BY label, format, side, run_id, scale, looped, is_set_time
),
-- Symbols whose counts stay while others grow show a regression, unless they are plainly set-up. To
-- doubt that where counts have fallen would hide a regression, so less evidence will do there.
judged AS (
    SELECT *, constant = 0 OR has_loop AND CASE
               WHEN is_set_time THEN constant < looped OR (constant_share < 0.5 AND scale < 1.25)
               WHEN scale < 1 THEN constant_share < 0.05 OR (constant < looped AND (
                   most_constant_calls = 1 OR 4 * most_constant_calls <= fewest_looped_calls))
               ELSE constant < looped AND most_constant_calls = 1 AND fewest_looped_calls >= 10
           END AS is_rest_set_up,
           -- One symbol alone may just be called more often.
           alike > 1 OR (is_set_time AND scale < 1.5 AND constant = 0) AS is_enough,
           coalesce(is_rest_set_up AND is_enough AND alike > looped / 2 AND NOT has_laggard, false)
               AS is_iterations
    FROM evidence
),
accepted AS (
    SELECT label, format, side, run_id,
           if(avg(is_iterations::INTEGER) OVER (PARTITION BY label, format, side) > 0.5, scale, 1)
               AS ratio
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
