-- Each metric's cost by source, and by symbol. By both, it would be as large as the archive.
-- Viewers know a metric by its name alone, so one that comes in several units is told apart there.
CREATE OR REPLACE TEMP TABLE _viewer_totals AS
WITH costs AS (
    SELECT source_id, metric AS own_metric, unit, coalesce(symbol, '[unknown]') AS symbol, value,
           source_id IN (SELECT source_id FROM _viewer_frames) AS has_stacks
    FROM hotspots
    WHERE value <> 0
)
SELECT source_id, symbol, own_metric, unit, has_stacks, sum(value) AS value,
       sum(abs(value)) AS total,
       if(min(unit) OVER same_name = max(unit) OVER same_name,
          own_metric, concat(own_metric, ' (', unit, ')')) AS metric
FROM costs
GROUP BY own_metric, unit, has_stacks, GROUPING SETS (source_id, symbol)
WINDOW same_name AS (PARTITION BY own_metric);

CREATE OR REPLACE TEMP TABLE _viewer_costs AS
SELECT source_id, format, own_metric, metric, unit, total, has_stacks
FROM _viewer_totals JOIN sources USING (source_id);

CREATE OR REPLACE TEMP VIEW _viewer_flat_costs AS
SELECT metric, symbol, value FROM _viewer_totals WHERE symbol IS NOT NULL AND NOT has_stacks;

-- The first is the default: those that can have stacks lead, then times, then the commonest.
CREATE OR REPLACE TEMP VIEW _viewer_metrics AS
SELECT metric, min(own_metric) AS own_metric, min(unit) AS unit, list(DISTINCT format) AS formats,
       sum(total) AS total, count(DISTINCT source_id) AS sources,
       bool_or(has_stacks) AS has_stacks,
       row_number() OVER (
           ORDER BY bool_or(has_stacks) DESC, min(unit) = 'ns' DESC, sources DESC, metric
       ) AS rank
FROM _viewer_costs
GROUP BY metric
ORDER BY rank;
