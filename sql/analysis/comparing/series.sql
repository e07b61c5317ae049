-- The figures of some runs, made comparable: names paired, and totals per iteration.

-- The first table named has the columns label, side, run_id and is_reference; sides are in order.
-- The second has the columns of _kernel_totals, and the third those of _cost_figures, with any
-- others. From here on, a symbol goes by its identity.
--
-- Each run gains a row for its elapsed time, which per iteration leaves set-up out.
CREATE MACRO _comparable(members, kernel_totals, figures) AS TABLE
WITH measured AS MATERIALIZED (FROM query_table(figures) JOIN query_table(members) USING (run_id)),
names AS (
    SELECT DISTINCT label, format, side, run_id, symbol FROM measured WHERE scope = ''
),
identities AS MATERIALIZED (FROM _identities('names')),
paired AS NOT MATERIALIZED (
    SELECT * EXCLUDE (identity), coalesce(identity, hash(symbol)) AS identity
    FROM measured LEFT JOIN identities USING (label, format, side, symbol)
),
counts AS MATERIALIZED (
    SELECT label, format, side, run_id, identity, is_reference,
           sum(value) FILTER (_counts_calls(kind, metric)) AS calls,
           sum(value) FILTER (NOT _counts_calls(kind, metric)) AS cost,
           bool_or(kind = 'dispatch') AS is_timed
    FROM paired
    WHERE scope = '' AND sampling_variance IS NULL AND symbol <> _other_symbols()
    GROUP BY ALL
    HAVING calls IS NOT NULL
),
counted_symbols AS MATERIALIZED (FROM _call_counts('counts')),
ratios AS MATERIALIZED (FROM _iteration_ratios('counts', 'counted_symbols')),
-- A function that is called once may hold the loop, which shows in its other counts.
set_up AS MATERIALIZED (
    SELECT label, format, identity, metric
    FROM paired
    SEMI JOIN (FROM counted_symbols
               WHERE NOT is_looped AND (is_shared OR 4 * usual <= rarest_looped))
        USING (label, format, identity)
    SEMI JOIN ratios USING (label, format)
    GROUP BY ALL
    HAVING bool_and(_is_time(unit)) OR min(value) = max(value)
),
kernels AS MATERIALIZED (
    SELECT * EXCLUDE (identity), coalesce(identity, hash(symbol)) AS identity
    FROM (SELECT *, kernel AS symbol FROM query_table(kernel_totals))
    JOIN query_table(members) USING (run_id)
    LEFT JOIN identities USING (label, format, side, symbol)
),
extents AS (
    SELECT label, side, run_id, format, max(last_ns)::HUGEINT - min(first_ns) AS span_ns,
           NULL AS samples
    FROM kernels ANTI JOIN set_up USING (label, format, identity)
    GROUP BY label, side, run_id, format, source_id
    UNION ALL
    SELECT label, side, run_id, format, last_ns - first_ns, samples
    FROM _sampled_spans JOIN query_table(members) USING (run_id)
),
elapsed AS (
    SELECT label, side, run_id, format, 'cost' AS kind, 'elapsed_time' AS metric, 'ns' AS unit,
           '' AS scope, '(elapsed time)' AS symbol, hash('(elapsed time)') AS identity,
           max(span_ns)::DOUBLE AS value, 1 AS weight,
           value ** 2 / arg_max(samples, span_ns) AS sampling_variance
    FROM extents
    WHERE span_ns > 0
    GROUP BY ALL
),
counter_runs AS (SELECT DISTINCT run_id, format FROM kernels WHERE has_counters),
scaled AS (
    SELECT given.* EXCLUDE (value, is_reference), iterations,
           _is_time(unit) AND counter_runs.run_id IS NOT NULL AS with_counters,
           if(scope = '' AND set_up.identity IS NULL
                  AND unit NOT IN (SELECT unit FROM _coverage_units),
              value / coalesce(iterations, 1), value) AS value
    FROM (SELECT *, false AS is_total FROM paired
          UNION ALL BY NAME SELECT *, true AS is_total FROM elapsed) AS given
    LEFT JOIN ratios USING (label, format, side, run_id)
    LEFT JOIN set_up USING (label, format, identity, metric)
    LEFT JOIN counter_runs USING (run_id, format)
)
SELECT * REPLACE (if(scope = symbol, identity, hash(scope)) AS scope), scope = '' AS adds_up
FROM scaled;
