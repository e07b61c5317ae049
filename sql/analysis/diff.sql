-- Two sets of runs, compared. docs/comparing.md gives the method and the reasons for it.

-- The chance of a Student's t at least this far from 0: Abramowitz and Stegun, 26.7.3 and 26.7.4.
-- The series has a term for every other degree of freedom, so more than 100 are taken as 100.
CREATE MACRO _t_tails_at(angle, degrees) AS greatest(0,
    1 - degrees % 2 * 2 * angle / pi() - sin(angle) * coalesce(list_sum(list_transform(
        range(degrees % 2, degrees - 1, 2),
        lambda k: gamma((k + 1) / 2) / gamma(k / 2 + 1) / sqrt(pi()) * cos(angle) ** k)), 0));
CREATE MACRO _t_tails(t, degrees := 100) AS CASE WHEN t IS NOT NULL THEN
    _t_tails_at(atan(greatest(t, 0) / sqrt(least(degrees, 100))), least(degrees, 100)) END;

-- Whether a list of KEY=VALUE has, for each key that is wanted, one of the values wanted.
CREATE MACRO _has_labels(labels, wanted) AS list_has_all(
    list_transform(list_intersect(labels, wanted), lambda label: split_part(label, '=', 1)),
    list_transform(wanted, lambda label: split_part(label, '=', 1)));

-- The runs of each side. A run is on a side if one of its sources is.
CREATE MACRO _sides(base_labels, head_labels) AS TABLE
SELECT DISTINCT side, run_id
FROM (SELECT source_id, list(key || '=' || value) AS own FROM labels GROUP BY ALL)
JOIN (SELECT 'base' AS side, base_labels AS wanted UNION ALL SELECT 'head', head_labels)
    ON _has_labels(own, wanted)
JOIN sources USING (source_id);

-- The figures of both sides, with two totals for each metric that adds up. One, over all symbols,
-- shows a slowdown that is spread thin. The other, over those that only one side has, sets what
-- is new against what it may have replaced.
CREATE MACRO _sided_figures(base_labels, head_labels, by_label, metrics) AS TABLE
WITH members AS (
    SELECT DISTINCT side, run_id, coalesce(label, '') AS label
    FROM _sides(base_labels, head_labels) JOIN _label_values(by_label) USING (run_id)
),
chosen AS MATERIALIZED (
    SELECT {label: label, format: format, kind: kind, metric: metric, unit: unit} AS series,
           side, run_id, scope, symbol, value, weight, sampling_variance
    FROM _figures JOIN members USING (run_id)
    WHERE metrics = ['*'] OR _matches_any(metric, metrics)
),
additive AS NOT MATERIALIZED (FROM chosen WHERE scope = ''),
one_sided AS (SELECT series, symbol FROM additive GROUP BY ALL HAVING min(side) = max(side)),
addends AS (
    SELECT *, '(all symbols)' AS total FROM additive
    UNION ALL
    SELECT *, '(new and vanished symbols)' FROM additive SEMI JOIN one_sided USING (series, symbol)
)
SELECT false AS is_total, * FROM chosen
UNION ALL
SELECT true, series, side, run_id, scope, total, sum(value), 1, sum(sampling_variance)
FROM addends
GROUP BY series, side, run_id, scope, total;

-- One row per symbol and metric, with its change and how far that stands out of the noise.
CREATE MACRO _changes(base_labels, head_labels, by_label, metrics) AS TABLE
WITH both_sides AS MATERIALIZED (FROM _sided_figures(base_labels, head_labels, by_label, metrics)),
paired AS (
    SELECT series, is_total, symbol, avg(weight) AS weight,
           any_value(summary) FILTER (side = 'base') AS b,
           any_value(summary) FILTER (side = 'head') AS h,
           sum(sampling_variance) / sum(runs) AS sampling_variance
    FROM (FROM _summarize('both_sides')) AS summary
    GROUP BY series, is_total, symbol
),
measured AS (
    SELECT *,
           count(b.mean) OVER one_metric > 0 AND count(h.mean) OVER one_metric > 0 AS is_matched,
           sum(abs(b.mean) * weight) FILTER (NOT is_total) OVER one_metric AS base_total,
           sum(abs(h.mean) * weight) FILTER (NOT is_total) OVER one_metric AS head_total,
           coalesce(h.mean, 0) - coalesce(b.mean, 0) AS difference,
           -- Means of equal figures can differ in their last bits.
           CASE WHEN is_matched THEN if(abs(difference) < 1e-12 * abs(b.mean), 0, difference) END
               AS change,
           nullif(b.runs + h.runs - 2, 0) AS degrees,
           1 / b.runs + 1 / h.runs AS scale
    FROM paired
    WINDOW one_metric AS (PARTITION BY series)
),
tested AS (
    -- Student's t with a pooled variance: of the logarithms if there are any, as noise in a time
    -- grows with the time. A change among runs that do not vary has an infinite t.
    SELECT *,
           CASE WHEN change <> 0 THEN coalesce(
               sign(change) * (h.log_mean - b.log_mean)
                   / sqrt((b.log_squares + h.log_squares) / degrees * scale),
               abs(change) / sqrt((b.squares + h.squares) / degrees * scale)) END AS spread_t,
           abs(nullif(change, 0)) / sqrt(sampling_variance * scale) AS sampling_t
    FROM measured
)
SELECT series, is_total, symbol, is_matched, b, h, change,
       100 * change * weight / coalesce(nullif(base_total, 0), nullif(head_total, 0))
           AS impact_percent,
       (abs(coalesce(b.mean, 0)) + abs(coalesce(h.mean, 0))) * weight / (base_total + head_total)
           AS share,
       least(spread_t, sampling_t) AS t,
       greatest(_t_tails(spread_t, degrees), _t_tails(sampling_t)) AS p_value
FROM tested
-- A call site that only one side ran has no share that could have shifted.
WHERE NOT (series.kind = 'call_target' AND is_matched AND scale IS NULL);

-- One row per symbol and metric, comparing the runs that have base_labels with those that have
-- head_labels, each a list of KEY=VALUE. Significant changes come first, costs before other kinds,
-- and then by impact. The options are those of `arrowprof diff`.
--   label: The value of by_label.
--   symbol: The function or kernel; for a call target, `caller @ site -> target`.
--   metric: What was measured.
--   unit: What base, head and change count.
--   base: The mean over the base's runs; NULL if none measured it.
--   head: The same for the head.
--   change: head minus base; NULL if only one side has the metric.
--   change_percent: The change as a part of base; NULL if that is 0.
--   impact_percent: The change as a part of the base's total over all symbols.
--   verdict: regressed, improved, increased, decreased, new, vanished, noise, negligible,
--     unchanged or unmatched.
--   is_significant: Whether the change is neither noise nor negligible.
--   fails_gate: Whether it is a regression of more than fail_above percent.
--   *_stddev: The sample standard deviation over the side's runs; NULL for a single run.
--   *_runs: How many runs the side's mean is over.
--   p_value: The chance of such a change from noise alone; NULL if nothing shows the noise.
--   worse: more or less, whichever is a regression; NULL if the metric does not gate.
--   kind: cost, dispatch, counter, derived or call_target.
--   format: The format of the runs.
--   is_total: Whether the row sums symbols. Without totals, it is there only if it fails the gate.
CREATE MACRO diff(
    base_labels, head_labels, by_label := NULL, metrics := ['*'], fail_above := NULL,
    more_is_worse := [], less_is_worse := [], min_impact := 1, significance := 0.05, totals := false
) AS TABLE
WITH judged AS (
    SELECT unnest(series), *, b.mean AS base, h.mean AS head,
           _percent_change(base, base + change) AS change_percent,
           CASE WHEN _matches_any(series.metric, less_is_worse) THEN 'less'
                WHEN _matches_any(series.metric, more_is_worse) THEN 'more'
                WHEN series.kind = 'cost' AND coverage_unit IS NULL THEN 'more'
           END AS worse,
           worse = if(change > 0, 'more', 'less') AS is_worse,
           abs(impact_percent) < min_impact AS is_negligible,
           -- A metric's symbols divide the chance of a false alarm by their shares. Very few runs
           -- could then show nothing at all, so six standard errors are always enough.
           coalesce(t < 6 AND p_value > significance * share, false) AS is_noise,
           coalesce(change <> 0 AND NOT is_negligible AND NOT is_noise, false) AS is_significant,
           coalesce(is_significant AND is_worse
                    AND coalesce(abs(change_percent), 'infinity') > fail_above, false) AS is_over,
           CASE WHEN NOT is_matched THEN 'unmatched'
                WHEN coalesce(b.runs_with_symbol, 0) = 0 THEN 'new'
                WHEN coalesce(h.runs_with_symbol, 0) = 0 THEN 'vanished'
                WHEN change = 0 THEN 'unchanged'
                WHEN is_negligible THEN 'negligible'
                WHEN is_noise THEN 'noise'
                WHEN worse IS NULL THEN if(change > 0, 'increased', 'decreased')
                ELSE if(is_worse, 'regressed', 'improved')
           END AS verdict
    FROM _changes(base_labels, head_labels, by_label, metrics)
    LEFT JOIN (SELECT DISTINCT unit AS coverage_unit FROM _coverage_units)
        ON coverage_unit = series.unit
),
gated AS (
    -- A symbol that was only renamed is new, and no regression.
    SELECT *, is_over AND (verdict NOT IN ('new', 'vanished') OR bool_or(
               is_over AND is_total AND symbol = '(new and vanished symbols)')
               OVER (PARTITION BY series)) AS fails_gate
    FROM judged
)
SELECT nullif(label, '') AS label, symbol, metric, unit, base, head, change, change_percent,
       impact_percent, verdict, is_significant, fails_gate,
       b.stddev AS base_stddev, h.stddev AS head_stddev, b.runs AS base_runs, h.runs AS head_runs,
       p_value, worse, kind, format, is_total
FROM gated
WHERE NOT is_total OR fails_gate OR totals
ORDER BY is_significant DESC, is_total, kind <> 'cost', abs(impact_percent) DESC NULLS LAST,
         label, metric, symbol, kind, format;
