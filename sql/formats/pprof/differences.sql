-- Profiles of differences: those of pprof's -base and -diff_base, and Go's deltas.

-- The rows of pprof_signed_sums. As in pprof's computeTotal, the total is that of the samples that
-- -diff_base has labelled as the base's, or else of all, without their signs.
CREATE VIEW _pprof_signed_sums AS
WITH signed AS (SELECT DISTINCT source_id FROM pprof_samples WHERE list_min(sample_values) < 0),
base AS (
    SELECT DISTINCT source_id, sample_index, true AS is_base FROM pprof_labels
    WHERE key = 'pprof::base' AND str = 'true'
),
costs AS (
    SELECT source_id, is_base, unnest(sample_values)::HUGEINT AS value,
           generate_subscripts(sample_values, 1) AS position
    FROM pprof_samples SEMI JOIN signed USING (source_id)
    LEFT JOIN base USING (source_id, sample_index)
)
SELECT source_id, position, sum(value)::DOUBLE AS net,
       coalesce(nullif(sum(abs(value)) FILTER (is_base), 0), sum(abs(value)))::DOUBLE AS total
FROM costs
GROUP BY ALL
HAVING min(value) < 0;

CREATE VIEW _pprof_signed_totals AS
SELECT source_id, metric, unit, sum(net * scale) AS net, sum(total * scale) AS total
FROM pprof_signed_sums JOIN _pprof_metrics USING (source_id, position)
GROUP BY ALL;
