-- How far a change stands out of the noise. docs/statistics.md gives the method and its reasons.

-- The chance of a Student's t at least this far from 0: Abramowitz and Stegun, 26.7.3 and 26.7.4.
-- The series has a term for every other degree of freedom, so more than 100 are taken as 100.
CREATE MACRO _t_tails_at(angle, degrees) AS greatest(0,
    1 - degrees % 2 * 2 * angle / pi() - sin(angle) * coalesce(list_sum(list_transform(
        range(degrees % 2, degrees - 1, 2),
        lambda k: gamma((k + 1) / 2) / gamma(k / 2 + 1) / sqrt(pi()) * cos(angle) ** k)), 0));
CREATE MACRO _t_tails(t, degrees) AS CASE WHEN t IS NOT NULL THEN
    _t_tails_at(atan(t / sqrt(least(degrees, 100))), least(degrees, 100)) END;

-- The t of a 95% interval, within 0.2% from three degrees of freedom up: their 26.7.5.
CREATE MACRO _t_95(degrees) AS
    1.959964 + 2.37227 / degrees + 2.8225 / degrees ** 2 + 2.5558 / degrees ** 3
    + 1.5895 / degrees ** 4;

-- These take sorted lists. The median of an even number is the lower one, as noise only adds time.
CREATE MACRO _middle(runs) AS runs[(len(runs) + 1) // 2];
CREATE MACRO _deviations(runs) AS list_transform(
    runs[:(len(runs) - 1) // 2] || runs[(len(runs) + 3) // 2:], lambda y: abs(y - _middle(runs)));

-- At most one slow run in five is an outlier. More than that is how the benchmark behaves.
CREATE MACRO _slow_outliers(runs, reach) AS coalesce(least(
    len(list_filter(runs, lambda y: y > _middle(runs) + reach)), greatest(1, len(runs) // 5)), 0);
CREATE MACRO _has_fast_outlier(runs, reach) AS
    coalesce(len(runs) > 3 AND runs[1] < _middle(runs) - reach, false);

-- Equal figures keep every bit.
CREATE MACRO _mean(runs) AS if(runs[1] = runs[-1], runs[1], list_avg(runs));
CREATE MACRO _squares(runs) AS list_var_pop(runs) * len(runs);

CREATE MACRO _as_percent(shift, is_log, level, base) AS
    100 * if(is_log, exp(shift) - 1, shift * level / nullif(abs(base), 0));

-- One row per row of the table named, with the change from its list `base` to its list `head`.
--
-- Its other columns are series, basis, identity and these. sampling_variance and jitter_variance
-- are what counting and the dispatches within a run say of a run's variance. has_neighbours is true
-- of a time that is likely to be as noisy as the others of about its size in its series. In a
-- figure that holds_stalls, a fast run may be the one that was spared them.
CREATE MACRO _estimates(runs) AS TABLE
WITH sorted AS (
    -- Noise in a time grows with the time, so figures are taken as logarithms if they have any.
    SELECT * EXCLUDE (base, head), list_sort(base) AS base, list_sort(head) AS head,
           list_min(base || head) > 0 AS is_log,
           greatest(abs(list_avg(base)), abs(list_avg(head)), 1e-300) AS level
    FROM query_table(runs)
),
transformed AS (
    SELECT *, list_transform(base, lambda value: if(is_log, ln(value), value / level)) AS b,
           list_transform(head, lambda value: if(is_log, ln(value), value / level)) AS h
    FROM sorted
),
-- A step of its own: within a lambda, an alias from the same SELECT is computed for each element.
spread AS (
    SELECT *, _middle(list_sort(_deviations(b) || _deviations(h))) AS deviation FROM transformed
),
screened AS (
    SELECT *, CASE WHEN len(b) + len(h) >= 5 THEN greatest(
               -- A few runs are often close by chance.
               (3 + 36 / (len(b) + len(h) - 2)) * deviation,
               7 * median(deviation) FILTER (has_neighbours) OVER neighbours,
               4 * sqrt(sampling_variance) / level, 1e-9) END AS reach,
           _slow_outliers(b, reach) AS base_slow, _slow_outliers(h, reach) AS head_slow,
           -- With slow runs about too, a fast one may show that runs come in two kinds.
           base_slow + head_slow = 0 AND NOT holds_stalls
               AND _has_fast_outlier(b, reach) <> _has_fast_outlier(h, reach) AS drops_fast,
           1 + (drops_fast AND _has_fast_outlier(b, reach))::INTEGER AS base_from,
           1 + (drops_fast AND _has_fast_outlier(h, reach))::INTEGER AS head_from,
           b[base_from:len(b) - base_slow] AS base_kept,
           h[head_from:len(h) - head_slow] AS head_kept
    FROM spread
    WINDOW neighbours AS (
        PARTITION BY series, basis, has_neighbours ORDER BY level, identity
        ROWS BETWEEN 10 PRECEDING AND 10 FOLLOWING)
),
centred AS (
    SELECT * EXCLUDE (b, h, base_kept, head_kept),
           _mean(base[base_from:len(b) - base_slow]) AS base_centre,
           _mean(head[head_from:len(h) - head_slow]) AS head_centre,
           if(is_log, ln(head_centre / base_centre), (head_centre - base_centre) / level) AS moved,
           -- The test goes by the mean of the logarithms, where that has moved less.
           if(abs(moved) < 1e-12, 0, list_median([0, moved, _mean(head_kept) - _mean(base_kept)]))
               AS shift,
           len(b) + len(h) - len(base_kept) - len(head_kept) AS outlier_runs,
           len(base_kept) + len(head_kept) - 2 AS degrees,
           1 / len(base_kept) + 1 / len(head_kept) AS scale,
           (_squares(base_kept) + _squares(head_kept)) / nullif(degrees, 0) AS own_variance,
           if(shift = 0, level, (head_centre - base_centre) / moved) AS slope
    FROM screened
),
informed AS (
    -- With one run a side, the noise shows in how much the neighbours' changes differ.
    SELECT *, CASE WHEN has_neighbours AND count(*) OVER neighbours >= if(degrees = 0, 8, 4) THEN
               if(degrees = 0, (1.4826 * mad(shift) OVER neighbours) ** 2 / 2,
                  quantile_disc(own_variance, 0.75) OVER neighbours) END AS neighbours_variance,
           -- Neighbours whose variances differ by more than chance say little of this one's.
           if(degrees > 4, 1, (1.3 + 6 / sqrt(degrees)) * median(own_variance) OVER neighbours
                              / nullif(max(own_variance) OVER neighbours, 0)) AS likeness,
           if(degrees > 0 AND neighbours_variance IS NOT NULL,
              least(20, (count(*) OVER neighbours - 1) * degrees / 3) * least(1, likeness) ** 2,
              20) AS lent_degrees
    FROM centred
    WINDOW neighbours AS (
        PARTITION BY series, basis, has_neighbours ORDER BY level, identity
        ROWS BETWEEN 10 PRECEDING AND 10 FOLLOWING)
),
tested AS (
    -- Two tests: one by the symbol's own runs, and one that borrows degrees of freedom from what
    -- else is known of the noise, as far as its own runs agree with that.
    SELECT *, greatest(own_variance, sampling_variance / slope ** 2) AS alone,
           greatest(neighbours_variance, greatest(sampling_variance, jitter_variance) / slope ** 2)
               AS expected,
           greatest(own_variance, expected) AS together,
           -- With under four, a third run would pass what one run a side fails.
           greatest(4, degrees + coalesce(floor(lent_degrees * expected / nullif(together, 0)), 0))
               ::BIGINT AS borrowed_degrees,
           CASE WHEN degrees >= 3 AND shift <> 0
               THEN _t_tails(abs(shift) / sqrt(alone * scale), degrees) END AS p_alone,
           CASE WHEN shift <> 0 THEN _t_tails(abs(shift) / sqrt(together * scale), borrowed_degrees)
               END AS p_together,
           least(p_alone, p_together) AS p_value,
           -- Jitter is only the least noise that there can be, and would promise too much.
           CASE WHEN p_alone < p_together THEN _t_95(degrees) * sqrt(alone * scale)
                WHEN coalesce(alone, neighbours_variance) IS NOT NULL
                    THEN _t_95(borrowed_degrees) * sqrt(together * scale) END AS margin
    FROM informed
)
SELECT series, basis, identity, base_centre AS base,
       if(abs(moved) < 1e-12, base_centre, head_centre) AS head,
       shift, margin, p_value, outlier_runs,
       _as_percent(least(shift, moved) - margin, is_log, level, base_centre) AS low_percent,
       _as_percent(greatest(shift, moved) + margin, is_log, level, base_centre) AS high_percent
FROM tested;
