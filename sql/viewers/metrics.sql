-- Viewers know a metric by its name alone, so one that comes in several units is told apart there.
CREATE OR REPLACE TEMP TABLE _viewer_costs AS
SELECT source_id, format, hotspots.metric AS own_metric,
       if(min(unit) OVER same_name = max(unit) OVER same_name,
          own_metric, concat(own_metric, ' (', unit, ')')) AS metric,
       unit, coalesce(symbol, '[unknown]') AS symbol, value,
       source_id IN (SELECT source_id FROM _viewer_frames) AS has_stacks
FROM hotspots JOIN sources USING (source_id)
WHERE value <> 0
WINDOW same_name AS (PARTITION BY hotspots.metric);

-- The first is the default: those that can have stacks lead, then times, then the commonest.
CREATE OR REPLACE TEMP VIEW _viewer_metrics AS
SELECT metric, min(own_metric) AS own_metric, min(unit) AS unit, list(DISTINCT format) AS formats,
       sum(abs(value)) AS total, count(DISTINCT source_id) AS sources,
       bool_or(has_stacks) AS has_stacks,
       row_number() OVER (
           ORDER BY bool_or(has_stacks) DESC, min(unit) = 'ns' DESC, sources DESC, metric
       ) AS rank
FROM _viewer_costs
GROUP BY metric
ORDER BY rank;
