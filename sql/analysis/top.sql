-- Each source with its values of one label: a single row with NULL if it has none.
CREATE MACRO _label_values(label_key) AS TABLE
SELECT source_id, run_id, format, value AS label
FROM sources LEFT JOIN (FROM labels WHERE key = label_key) USING (source_id);

-- Whether text matches one of a list of globs.
CREATE MACRO _matches_any(text, patterns) AS coalesce(
    list_bool_or(list_transform(patterns::VARCHAR[], lambda glob_: matches_glob(text, glob_))),
    false);

-- One row per metric and symbol, summed over runs, the costliest of each metric first. With
-- by_label, the key of a label, each of its values has its own ranking.
--   label: The value of by_label; NULL for the sources without it.
--   rank: Place among the symbols of this label and metric, from 1.
--   value: The cost over all runs.
--   percent: Its part in the cost of all symbols, 0 to 100.
--   runs: How many runs have the symbol.
CREATE MACRO top(by_label := NULL) AS TABLE
WITH costs AS (
    SELECT label, metric, unit, symbol, format, sum(value) AS value, count(DISTINCT run_id) AS runs
    FROM hotspots JOIN _label_values(by_label) USING (source_id)
    GROUP BY ALL
)
SELECT label, metric, unit,
       row_number() OVER (one_metric ORDER BY value DESC, symbol, format) AS rank,
       symbol, format, value, 100 * value / nullif(sum(value) OVER one_metric, 0) AS percent, runs
FROM costs
WINDOW one_metric AS (PARTITION BY label, metric, unit)
ORDER BY label, metric, unit, rank;
