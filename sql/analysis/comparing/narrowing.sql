-- Following a few symbols through a long history without carrying all the others along.

-- Stands for the symbols that are only added up, as totals need them.
CREATE MACRO _other_symbols() AS '(other symbols)';

-- Whether some runs may have looped more often than others, which only all symbols' counts tell.
-- The tables named have the columns label, format, run_id and source_id; and source_id, symbol and
-- calls. Most runs have the same counts as another, so one of each kind is looked at.
CREATE MACRO _may_have_looped(labelled, counts) AS TABLE
WITH digests AS (
    SELECT label, format, run_id, sum(digest) AS digest
    FROM (SELECT source_id, sum(hash(symbol, calls)) AS digest FROM query_table(counts) GROUP BY 1)
    JOIN query_table(labelled) USING (source_id)
    GROUP BY ALL
),
unlike_runs AS (
    SELECT label, format, min(run_id) AS run_id, count(*) OVER (PARTITION BY label, format) AS runs
    FROM digests
    GROUP BY label, format, digest
),
symbols AS (
    SELECT label, format, symbol, min(calls) AS fewest, max(calls) AS most,
           count(*) < any_value(runs) AS comes_and_goes
    FROM (SELECT label, format, run_id, symbol, runs, sum(calls) AS calls
          FROM query_table(counts)
          JOIN (FROM query_table(labelled) JOIN unlike_runs USING (label, format, run_id))
              USING (source_id)
          GROUP BY ALL)
    GROUP BY label, format, symbol
)
SELECT true AS may_have_looped
FROM symbols
GROUP BY label, format, _stem(symbol)
HAVING bool_or(fewest < most) OR (bool_or(comes_and_goes) AND min(fewest) < max(most))
LIMIT 1;

-- The symbols on which the figures of those that match a glob depend, by pairing or by scaling.
-- The tables named have the columns of _history_runs, sources, hotspots and _kernel_sums.
--
-- A family is the names that have one stem. Whether a family of several was renumbered is judged
-- by all such families, and totals and the number of iterations by all symbols.
CREATE MACRO _needed_symbols(members, member_sources, costs, kernel_sums, pattern) AS TABLE
WITH labelled AS MATERIALIZED (
    SELECT DISTINCT label, format, run_id, source_id
    FROM query_table(members) JOIN query_table(member_sources) USING (run_id)
),
counts AS NOT MATERIALIZED (
    SELECT source_id, symbol, value AS calls FROM query_table(costs)
    WHERE _counts_calls('cost', metric)
    UNION ALL
    SELECT source_id, kernel, dispatches FROM query_table(kernel_sums)
),
symbols AS (
    SELECT symbol, count(*) OVER family > 1 AS is_one_of_several,
           bool_or(symbol = pattern OR matches_glob(symbol, pattern)) OVER family AS is_wanted
    FROM (SELECT symbol FROM query_table(costs) UNION SELECT kernel FROM query_table(kernel_sums))
    WINDOW family AS (PARTITION BY _stem(symbol))
)
SELECT symbol
FROM symbols
QUALIFY is_wanted OR (is_one_of_several AND bool_or(is_wanted AND is_one_of_several) OVER ())
    OR matches_glob('(all symbols)', pattern)
    OR EXISTS (FROM _may_have_looped('labelled', 'counts'));
