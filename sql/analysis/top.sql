-- Each source with its values of one label, or else of a property such as its rank: a single row
-- with NULL if it has none.
CREATE MACRO _label_values(label_key) AS TABLE
SELECT source_id, run_id, format, coalesce(given.value, property.value) AS label
FROM sources LEFT JOIN (FROM labels WHERE key = label_key) AS given USING (source_id)
LEFT JOIN (FROM _source_properties WHERE key = label_key) AS property USING (source_id);

-- Whether text matches one of a list of globs.
CREATE MACRO _matches_any(text, patterns) AS coalesce(
    list_bool_or(list_transform(patterns::VARCHAR[], lambda glob_: matches_glob(text, glob_))),
    false);

CREATE MACRO _only_value(value) AS if(min(value) = max(value), min(value), NULL);

-- The names that some source has in several binaries, and that therefore are several functions.
-- Any other name is one function, though its binary be called otherwise in each run.
CREATE MACRO _shared_names(costs) AS TABLE
SELECT symbol FROM query_table(costs)
WHERE "binary" IS NOT NULL
GROUP BY source_id, symbol
HAVING min("binary") <> max("binary");

-- One row per metric and function or kernel, summed over runs, the costliest of each metric first.
-- With by_label, the key of a label, each of its values has its own ranking.
--   label: The value of by_label; NULL for the sources without it.
--   rank: Place among the symbols of this label and metric, from 1.
--   value: The cost over all runs.
--   percent: Its part in the cost of all symbols, 0 to 100. A profile of differences has signs.
--   runs: How many runs have the symbol.
--   binary: The base name of the file that holds the code; NULL if unknown, or not always the same.
CREATE MACRO top(by_label := NULL) AS TABLE
-- An archive has a row per run and symbol, which is too much to keep or to list. So runs are bits,
-- 64 to a word, and only the sources that name binaries stay apart.
WITH own_costs AS MATERIALIZED (
    SELECT label, metric, unit, symbol, namesake, format, "binary",
           if("binary" IS NULL, NULL, source_id) AS source_id, run_id >> 6 AS word,
           bit_or(1::UBIGINT << (run_id & 63)) AS run_bits, sum(value) AS value
    FROM hotspots JOIN _label_values(by_label) USING (source_id)
    GROUP BY ALL
),
words AS (
    SELECT label, metric, unit, symbol, namesake, format,
           if(symbol IN (FROM _shared_names('own_costs')), "binary", NULL) AS own_binary,
           min("binary") AS first_binary, max("binary") AS last_binary, sum(value) AS value,
           bit_count(bit_or(run_bits)) AS runs
    FROM own_costs
    GROUP BY label, metric, unit, symbol, namesake, format, own_binary, word
),
costs AS (
    SELECT label, metric, unit, symbol, namesake, format,
           if(min(first_binary) = max(last_binary), min(first_binary), NULL) AS "binary",
           sum(value) AS value, sum(runs)::BIGINT AS runs
    FROM words
    GROUP BY label, metric, unit, symbol, namesake, format, own_binary
),
cancelled AS (
    SELECT (label, metric, unit) AS ranking, sum(total - net) AS cancelled
    FROM _with_metric_aliases('_signed_totals') JOIN _label_values(by_label) USING (source_id)
    GROUP BY label, metric, unit
)
SELECT label, metric, unit,
       row_number() OVER (one_metric ORDER BY abs(value) DESC, symbol, format, "binary", namesake)
           AS rank,
       symbol, format, value,
       100 * value / nullif(sum(value) OVER one_metric + coalesce(cancelled, 0), 0) AS percent,
       runs, "binary", namesake
FROM costs LEFT JOIN cancelled ON ranking IS NOT DISTINCT FROM (label, metric, unit)
WINDOW one_metric AS (PARTITION BY label, metric, unit)
ORDER BY label, metric, unit, rank;
