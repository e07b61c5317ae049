-- Two sets of runs, compared and judged. docs/comparing.md gives the rules in words.

CREATE MACRO _is_certain(estimate, chance) AS
    coalesce(estimate.shift <> 0 AND coalesce(estimate.p_value <= chance, true), false);

-- Which of a symbol's estimates counts.
--
-- Slow dispatches that change alike in every run are the build's doing, and others are stalls. The
-- machine's speed is taken out only where that accounts for no more than noise could, and the
-- measured change leans the same way: or else most symbols may really have changed.
CREATE MACRO _deciding(total, steady, levelled, chance, is_repeated) AS CASE
    WHEN _is_certain(total, chance) AND is_repeated THEN total
    WHEN _is_certain(levelled, chance) AND NOT _is_certain(coalesce(steady, total), chance)
        AND abs(levelled.shift - coalesce(steady, total).shift) < coalesce(steady, total).margin
        AND sign(levelled.shift) * coalesce(steady, total).shift
            > 0.65 * coalesce(steady, total).margin THEN levelled
    WHEN abs(steady.shift - total.shift)
            > greatest(0.01, least(abs(steady.shift), abs(total.shift)) / 4)
        OR (steady IS NOT NULL AND _is_certain(steady, chance) <> _is_certain(total, chance))
        THEN steady
    ELSE total
END;

-- One row per symbol and metric, with its change. The table named has the columns part, label, side
-- and run_id.
CREATE MACRO _changes(chosen_runs, run_gaps, min_impact, significance) AS TABLE
WITH workloads AS (
    SELECT DISTINCT label, count(DISTINCT label) OVER (PARTITION BY part) AS workloads
    FROM query_table(chosen_runs)
),
weighed AS (
    SELECT *, sum(abs(total.base) * weight) FILTER (NOT is_total) OVER one_series AS base_sum,
           sum(abs(total.head) * weight) FILTER (NOT is_total) OVER one_series AS head_sum,
           -- The chance of a false alarm is divided among workloads, among symbols, half evenly and
           -- half by their shares, and among the five tests of each. Totals take a quarter too.
           significance / workloads / 5 * least(1 / 4, (
               1 / count(*) OVER one_series
               + (abs(total.base) + abs(total.head)) * weight / nullif(base_sum + head_sum, 0)) / 2)
               AS chance,
           _deciding(total, steady, levelled, chance, least(base_runs, head_runs) > 1) AS estimate
    FROM _differences(chosen_runs, run_gaps) JOIN workloads ON series.label = workloads.label
    WINDOW one_series AS (PARTITION BY series)
),
measured AS (
    SELECT *, if(is_matched, estimate.head - estimate.base, NULL) AS change,
           -- A stall would make every change look small beside the whole.
           sum(abs(estimate.base) * weight) FILTER (NOT is_total) OVER one_series AS base_total,
           100 * change * weight
               / coalesce(nullif(base_total, 0), nullif(head_sum, 0), nullif(estimate.base, 0))
               AS impact_percent
    FROM weighed
    WINDOW one_series AS (PARTITION BY series)
)
SELECT unnest(series), identity, symbol, nullif(base_symbol, symbol) AS base_symbol, is_total,
       is_matched, is_timed_unlike, is_in_base, is_in_head, is_renamed,
       if(base_runs > 0, estimate.base, NULL) AS base,
       if(head_runs > 0, estimate.head, NULL) AS head,
       change, _percent_change(estimate.base, estimate.base + change) AS change_percent,
       if(is_matched, estimate.low_percent, NULL) AS change_low_percent,
       if(is_matched, estimate.high_percent, NULL) AS change_high_percent,
       impact_percent, base_stddev, head_stddev,
       nullif(base_runs, 0) AS base_runs, nullif(head_runs, 0) AS head_runs,
       estimate.outlier_runs, estimate.basis, iteration_ratio,
       if(is_matched, estimate.p_value, NULL) AS p_value,
       coalesce(abs(impact_percent) < min_impact, false) AS is_negligible,
       is_matched AND NOT is_negligible AND _is_certain(estimate, chance) AS is_significant
FROM measured;

-- The workloads that finish sooner and overlap more of their work, which slows each kernel.
CREATE MACRO _overlapped(changes, chosen_runs, run_gaps) AS TABLE
SELECT label, format
FROM query_table(run_gaps) JOIN query_table(chosen_runs) USING (run_id)
JOIN (SELECT label, format FROM query_table(changes)
      WHERE is_total AND symbol = '(elapsed time)' AND is_significant AND change_percent < -2)
    USING (label)
GROUP BY label, format
HAVING median(overlap_share) FILTER (side = 'head')
    > median(overlap_share) FILTER (side = 'base') + 0.01;

CREATE MACRO _diff(
    chosen_runs, metrics, pattern, fail_above, more_is_worse, less_is_worse, min_impact,
    significance, totals
) AS TABLE
WITH gaps AS MATERIALIZED (FROM _run_gaps),
changes AS MATERIALIZED (FROM _changes(chosen_runs, 'gaps', min_impact, significance)),
judged AS (
    SELECT changes.*, moved, under_caller,
           CASE WHEN _matches_any(metric, less_is_worse) THEN 'less'
                WHEN _matches_any(metric, more_is_worse) THEN 'more'
                WHEN kind = 'cost' AND coverage_unit IS NULL THEN 'more'
           END AS worse,
           overlapped.label IS NOT NULL AND _is_time(unit) AND change > 0 AS is_overlap,
           worse = if(change > 0, 'more', 'less') AND NOT is_overlap AS is_worse,
           coalesce(is_significant AND is_worse
                    AND coalesce(abs(change_percent), 'infinity') > fail_above, false) AS is_over,
           CASE WHEN NOT is_matched THEN 'unmatched'
                WHEN NOT is_in_base THEN 'new'
                WHEN NOT is_in_head THEN 'vanished'
                WHEN change = 0 THEN 'unchanged'
                WHEN is_negligible THEN 'negligible'
                WHEN NOT is_significant THEN 'noise'
                WHEN worse IS NULL OR is_overlap THEN if(change > 0, 'increased', 'decreased')
                ELSE if(is_worse, 'regressed', 'improved')
           END AS verdict
    FROM changes
    LEFT JOIN (SELECT DISTINCT unit AS coverage_unit FROM _coverage_units) ON coverage_unit = unit
    LEFT JOIN _overlapped('changes', chosen_runs, 'gaps') AS overlapped USING (label, format)
    LEFT JOIN _companions('changes') USING (label, format, identity)
    LEFT JOIN _growing_callers('changes', chosen_runs) USING (label, format, metric, identity)
    WHERE metrics = ['*'] OR _matches_any(metric, metrics)
),
gated AS (
    -- New symbols are no regression if they replaced others, or if they made the whole faster.
    SELECT *, is_over AND CASE
               WHEN verdict IN ('new', 'vanished') THEN
                   bool_or(is_over AND symbol = '(new and vanished symbols)') OVER one_series
                   AND NOT bool_or(verdict = 'improved' AND symbol = '(all symbols)')
                       OVER one_series
               ELSE true END AS fails_gate
    FROM judged
    WINDOW one_series AS (PARTITION BY label, format, kind, metric, unit)
)
SELECT nullif(label, '') AS label, symbol, metric, unit, base, head, change, change_percent,
       impact_percent, verdict, is_significant, fails_gate, base_stddev, head_stddev, base_runs,
       head_runs, p_value, worse, kind, format, is_total, change_low_percent, change_high_percent,
       CASE WHEN is_timed_unlike THEN 'only one side was timed under counter collection'
            WHEN is_significant AND kind = 'cost' THEN nullif(concat_ws(
                ', ',
                nullif(array_to_string(
                    [other.text FOR other IN moved IF other.metric <> metric], ', '), ''),
                under_caller,
                if(is_overlap, 'work overlaps more, and ends sooner', NULL)), '')
       END AS why,
       base_symbol, basis, outlier_runs, iteration_ratio
FROM gated
WHERE CASE WHEN is_total THEN totals OR fails_gate OR starts_with(pattern, '(')
               OR (symbol = '(elapsed time)' AND (is_significant OR metrics <> ['*']
                   OR _matches_any(metric, more_is_worse::VARCHAR[] || less_is_worse::VARCHAR[])))
           WHEN kind = 'launch' THEN change <> 0 AND is_in_base AND is_in_head
               OR metrics <> ['*'] OR worse IS NOT NULL
           ELSE true END
    AND (pattern = '*' OR matches_glob(symbol, pattern) OR matches_glob(base_symbol, pattern))
-- Beside a cost whose symbols are mostly new or gone, those whose names match lead.
ORDER BY is_total,
         NOT (fail_above IS NULL AND kind = 'cost' AND NOT is_renamed
              AND bool_or(is_renamed) OVER (PARTITION BY label, format)),
         is_significant DESC, kind <> 'cost', abs(impact_percent) DESC NULLS LAST,
         label, metric, symbol, kind, format;

-- One row per symbol and metric, comparing the runs that meet base_labels with those that meet
-- head_labels, each a list of conditions such as KEY=VALUE. Significant changes come first, costs
-- before other kinds, and then by impact; totals come last. The options are `arrowprof diff`'s,
-- with pattern for --filter.
--   label: The value of by_label, and of the labels that name workloads, joined by ` / `.
--   symbol: The function or kernel; for a call target, `caller @ site -> target`.
--   metric: What was measured.
--   unit: What base, head and change count.
--   base: The mean over the base's runs, less outliers; NULL if none measured it.
--   head: The same for the head, at the base's number of iterations.
--   change: head minus base; NULL if the sides cannot be compared.
--   change_percent: The change as a part of base; NULL if that is 0.
--   impact_percent: The change as a part of the base's total over all symbols.
--   verdict: regressed, improved, increased, decreased, new, vanished, noise, negligible,
--     unchanged or unmatched.
--   is_significant: Whether the change is neither noise nor negligible.
--   fails_gate: Whether it is a regression of more than fail_above percent.
--   *_stddev: The sample standard deviation over all the side's runs; NULL for a single run.
--   *_runs: How many runs of the side measured it.
--   p_value: The chance of such a change from noise alone; NULL if nothing shows the noise.
--   worse: more or less, whichever is a regression; NULL if the metric does not gate.
--   kind: cost, dispatch, launch, counter, derived or call_target.
--   format: The format of the runs.
--   is_total: Whether the row is about whole runs. Without totals, a sum is there only if it fails
--     the gate, and elapsed time only if it changed.
--   change_low_percent: The lower end of a 95% interval for change_percent; NULL if nothing shows
--     the noise between runs.
--   change_high_percent: Its upper end.
--   why: In words, what moved with a significant cost, or why times are unmatched.
--   base_symbol: The symbol's name in the base, if that is another.
--   basis: total; steady, which leaves out stalls; or levelled, which also takes out the machine's
--     speed in each run.
--   outlier_runs: How many runs of both sides were left out as outliers.
--   iteration_ratio: The head's iterations as a multiple of the base's; NULL unless figures are
--     compared per iteration.
CREATE MACRO diff(
    base_labels, head_labels, by_label := NULL, metrics := ['*'], fail_above := NULL,
    more_is_worse := [], less_is_worse := [], min_impact := 0.1, significance := 0.05,
    totals := false, latest := [], pool := [], pattern := '*'
) AS TABLE
WITH chosen AS MATERIALIZED (
    FROM _compared_runs(base_labels, head_labels, by_label, latest, pool) WHERE is_chosen
)
FROM _diff('chosen', metrics, pattern, fail_above, more_is_worse, less_is_worse, min_impact,
           significance, totals);
