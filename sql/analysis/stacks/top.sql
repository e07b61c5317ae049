-- The frames that count, each with its place: the columns that `keys` has, and NULL for the rest.
-- Of a sample's leaf location, the frame that is_self takes the self cost.
CREATE MACRO _placed_frames(keys, inline, in_symbol, in_binary) AS TABLE
SELECT source_id, location_id, is_inlined,
       {symbol: if('symbol' IN keys, symbol, NULL),
        namesake: if('symbol' IN keys, namesake, NULL),
        "binary": if(list_has_any(keys, ['symbol', 'binary', 'address']), "binary", NULL),
        file: if(list_has_any(keys, ['file', 'line']), file, NULL),
        line: if('line' IN keys, line, NULL),
        address: if('address' IN keys, address, NULL)} AS place,
       CASE
           WHEN NOT inline THEN true
           WHEN list_has_any(keys, ['file', 'line']) THEN inline_depth = 0
           ELSE takes_self_cost
       END AS is_self
FROM _frames
WHERE (inline OR NOT is_inlined)
    AND (in_symbol IS NULL OR _is_function(symbol, mangled_name, in_symbol))
    AND (in_binary IS NULL OR matches_glob("binary", in_binary::VARCHAR));

-- `top` for samples: one row per metric and value of the keys, which are any of symbol, binary,
-- file, line, address, thread, tid, process and pid. The other key columns are NULL. If inclusive,
-- a row counts each sample that has it anywhere in its stack, once. in_thread and in_process take a
-- glob or an id; since and until take seconds, '+SECONDS' from the first sample, or 'N%'.
-- in_symbol and in_binary take a glob, and choose frames, which changes no percent.
--   label: The value of by_label; NULL for the sources without it.
--   rank: Place among the rows of this label and metric, from 1.
--   value: The cost over all runs; if inclusive, with that of all that it calls.
--   percent: Its part in the cost of the chosen samples, 0 to 100. A profile of differences has
--     signs, and one total whichever samples are chosen.
--   self: The cost without callees.
--   samples: How many samples value rests on; NULL if unknown.
--   runs: How many runs have the row.
--   symbol: The function, demangled; failing that, its binary's name in brackets.
--   binary: The base name of the file that holds the code; NULL if unknown, or not always the same.
--   namesake: Tells apart a binary's functions of one name; otherwise NULL.
--   is_inlined: Whether all of the row's frames were inlined.
--   file: The source file.
--   line: The line in it; 0 for code that the compiler gave none.
--   address: The instruction.
--   pid: The process.
--   process: Its name.
--   tid: The thread.
--   thread: Its name.
--   format: The format of the sources.
--   metric: The sampled event, or the sample type.
--   unit: What value counts.
CREATE MACRO top_samples(
    keys := ['symbol'], inclusive := false, inline := true, by_label := NULL,
    in_symbol := NULL, in_binary := NULL, in_thread := NULL, in_process := NULL,
    since := NULL, until := NULL) AS TABLE
WITH stacks AS MATERIALIZED (
    SELECT *, dense_rank() OVER (
        ORDER BY source_id, metric, unit, pid, process, tid, thread)::UINTEGER AS context_id
    FROM (
        SELECT source_id, stack_id, metric, unit,
               if('pid' IN keys, pid, NULL) AS pid,
               if(list_has_any(keys, ['pid', 'process']), process, NULL) AS process,
               if('tid' IN keys, tid, NULL) AS tid,
               if(list_has_any(keys, ['tid', 'thread']), thread, NULL) AS thread,
               sum(value) AS value, sum(samples) AS samples
        FROM _chosen_samples(in_thread, in_process, since, until)
        GROUP BY ALL)
),
-- Entries of stacks are many, so they are matched with numbers, and names come back at the end.
frames AS MATERIALIZED (
    SELECT *, dense_rank() OVER (ORDER BY place)::UINTEGER AS place_id
    FROM _placed_frames(keys, inline, in_symbol, in_binary)
),
leaves AS (
    SELECT source_id, stack_id, [place_id] AS place_ids
    FROM (SELECT source_id, stack_id, leaf_id AS location_id FROM _stacks)
    JOIN (FROM frames WHERE is_self) USING (source_id, location_id)
),
-- A list for each stack takes half the memory of a DISTINCT over all entries.
members AS (
    SELECT source_id, stack_id, list_distinct(list(place_id)) AS place_ids
    FROM (SELECT source_id, stack_id, unnest(location_ids) AS location_id FROM _stacks)
    JOIN frames USING (source_id, location_id)
    WHERE inclusive
    GROUP BY ALL
),
sums AS (
    SELECT context_id, place_id, is_self, sum(value) AS value, sum(samples) AS samples
    FROM (
        SELECT context_id, value, samples, is_self, unnest(place_ids) AS place_id
        FROM (SELECT *, true AS is_self FROM leaves UNION ALL SELECT *, false FROM members)
        JOIN stacks USING (source_id, stack_id))
    GROUP BY ALL
),
places AS (SELECT place_id, place, bool_and(is_inlined) AS is_inlined FROM frames GROUP BY ALL),
contexts AS (SELECT DISTINCT * EXCLUDE (stack_id, value, samples) FROM stacks),
costs AS MATERIALIZED (
    SELECT sums.* EXCLUDE (context_id), contexts.*, place.*, is_inlined
    FROM sums JOIN contexts USING (context_id) JOIN places USING (place_id)
),
source_labels AS MATERIALIZED (FROM _label_values(by_label)),
totals AS (
    SELECT label, metric, unit, sum(coalesce(signed.total, value)) AS total
    FROM (SELECT source_id, metric, unit, sum(value) AS value FROM stacks GROUP BY ALL)
    LEFT JOIN _with_metric_aliases('_signed_totals') AS signed USING (source_id, metric, unit)
    JOIN source_labels USING (source_id)
    GROUP BY ALL
),
merged AS (
    SELECT label, metric, unit, pid, process, tid, thread, symbol, namesake, file, line, address,
           format, _only_value("binary") AS "binary", bool_and(is_inlined) AS is_inlined,
           sum(value) FILTER (is_self <> inclusive) AS value,
           sum(samples) FILTER (is_self <> inclusive) AS samples,
           sum(if(is_self, value, 0)) AS self,
           count(DISTINCT run_id) AS runs
    FROM costs JOIN source_labels USING (source_id)
    GROUP BY label, metric, unit, pid, process, tid, thread, symbol, namesake, file, line, address,
        format, if(list_has_any(keys, ['binary', 'address'])
                   OR symbol IN (FROM _shared_names('costs')), costs."binary", NULL)
)
SELECT merged.label, merged.metric, merged.unit,
       row_number() OVER (
           PARTITION BY merged.label, merged.metric, merged.unit
           ORDER BY abs(value) DESC, self, symbol, "binary", namesake, file, line, address,
               process, pid, thread, tid, format) AS rank,
       pid, process, tid, thread, symbol, file, line, address, format,
       value, 100 * value / nullif(total, 0) AS percent, self, samples, runs,
       "binary", namesake, is_inlined
FROM merged JOIN totals
    ON (merged.label, merged.metric, merged.unit)
        IS NOT DISTINCT FROM (totals.label, totals.metric, totals.unit)
ORDER BY merged.label, merged.metric, merged.unit, rank;

-- One row per metric, function that matches, and line of it that has samples, in the order of the
-- source. The other arguments are those of top_samples.
--   self: The cost of the line's own code.
--   value: That, with the cost of what the line calls, inlined or not.
CREATE MACRO annotate(
    pattern, in_thread := NULL, in_process := NULL, since := NULL, until := NULL) AS TABLE
SELECT metric, unit, symbol, file, line, self, value, percent, samples, "binary", namesake
FROM top_samples(
    ['symbol', 'line'], true, true, NULL, coalesce(pattern, ''), NULL,
    in_thread, in_process, since, until)
ORDER BY metric, unit, symbol, "binary", namesake, file, line;
