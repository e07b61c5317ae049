-- Which runs are compared with which. docs/comparing.md gives the rules in words.

CREATE VIEW _run_labels AS
SELECT DISTINCT run_id, key, value FROM labels JOIN sources USING (source_id);

-- Each run that counts, with its value of one label as its part: a comparison of its own.
CREATE MACRO _run_parts(label_key) AS TABLE
SELECT DISTINCT run_id, coalesce(label, '') AS part
FROM _label_values(label_key) SEMI JOIN counted_sources USING (run_id);

CREATE MACRO _is_revision_key(key) AS lower(key) IN ('commit', 'date', 'version');

CREATE MACRO _is_word_for_repeat(word) AS regexp_full_match(word,
    '(?i)(r|run|rep|repeat|repetition|replica|trial|iter|iteration|attempt|try|round|seed|sample'
    || '|out)[ _#.-]?(id|no|num|number|index|idx)?');
CREATE MACRO _is_word_for_workload(word) AS regexp_matches(word,
    '(?i)^(app|arch|net|program|query|suite)$|'
    || 'bench|batch|case|config|device|gpu|input|model|shape|size|test|thread|workload');

-- The keys whose values name workloads, such as benchmarks: a side has several of them, and another
-- side has those too. The table named has the columns part, side and run_id.
CREATE MACRO _workload_keys(members, other_keys) AS TABLE
WITH labelled AS MATERIALIZED (FROM query_table(members) JOIN _run_labels USING (run_id)),
held AS (
    SELECT part, side, key, value,
           count(DISTINCT min(run_id)) OVER (PARTITION BY part, key, value) > 1 AS is_shared
    FROM labelled
    WHERE NOT _is_revision_key(key) AND NOT list_contains(other_keys::VARCHAR[], key)
    GROUP BY part, side, key, value
),
recurring AS (
    SELECT key
    FROM (SELECT key, count(*) > 1 AS has_several, avg(is_shared::INTEGER) > 0.5 AS is_matched
          FROM held GROUP BY part, side, key)
    GROUP BY key
    HAVING avg(has_several::INTEGER) >= 0.5 AND avg(is_matched::INTEGER) >= 0.5
),
-- The passes of one run can differ in a label.
spread_over_passes AS (
    SELECT key FROM labelled GROUP BY part, side, run_id, key HAVING count(*) > 1
),
numbered AS (
    SELECT key, count(DISTINCT value) AS spellings,
           list(DISTINCT regexp_replace(value, '\d+', '')) AS stems,
           bool_and(regexp_matches(value, '\d')) AS has_numbers,
           list_distinct(list(try_cast(regexp_extract(value, '\d+') AS UHUGEINT))) AS numbers,
           bool_and(regexp_full_match(value, '(?i)[a-z]')) AS is_lettered
    FROM held
    GROUP BY key
),
named AS MATERIALIZED (
    SELECT *, has_numbers AND spellings >= 2 * len(stems) AS is_numbered,
           (is_numbered OR is_lettered)
               AND (_is_word_for_repeat(key) OR (len(stems) = 1 AND _is_word_for_repeat(stems[1])))
               AS is_named_repeat
    FROM numbered SEMI JOIN recurring USING (key) ANTI JOIN spread_over_passes USING (key)
),
-- Where runs are repeated under the same labels, or another key counts them, 1, 2, 3 is no count.
repeated AS (
    SELECT 1
    FROM (SELECT part, side, list(key || '=' || value ORDER BY key, value) AS own
          FROM labelled GROUP BY part, side, run_id)
    GROUP BY part, side, own
    HAVING count(*) > 1
    UNION ALL
    SELECT 1 FROM named WHERE is_named_repeat
)
SELECT key
FROM named
WHERE is_named_repeat IS NOT TRUE AND NOT (
    is_numbered AND len(stems) = 1 AND (stems[1] = '' OR contains(stems[1], '.'))  -- A file's name.
    AND list_min(numbers) <= 1 AND list_max(numbers) - list_min(numbers) < spellings
    AND NOT _is_word_for_workload(key || ' ' || stems[1]) AND NOT EXISTS (FROM repeated));

-- Each run's values of the keys in the table named, as one text.
CREATE MACRO _workloads(keys) AS TABLE
SELECT run_id, string_agg(value, ' / ' ORDER BY key, value) AS workload
FROM _run_labels SEMI JOIN query_table(keys) USING (key)
GROUP BY run_id;

-- The runs that meet each side's conditions, with their revision: their labels that say what was
-- built, and when. place orders the revisions, oldest first. A side that names several values of
-- such a key has asked for them together, and has no revisions.
CREATE MACRO _revisions(base_labels, head_labels, by_label, latest_keys, pooled_keys) AS TABLE
WITH met AS (
    SELECT DISTINCT 'base' AS side, run_id FROM _meeting_sources(base_labels)
    UNION ALL
    SELECT DISTINCT 'head', run_id FROM _meeting_sources(head_labels)
),
revision_labels AS MATERIALIZED (
    FROM _run_labels
    WHERE (_is_revision_key(key) OR list_contains(latest_keys::VARCHAR[], key))
        AND key IS DISTINCT FROM by_label AND NOT list_contains(pooled_keys::VARCHAR[], key)
),
pooling_sides AS (
    SELECT DISTINCT side, true AS is_pooling
    FROM (SELECT 'base' AS side, * FROM _conditions(base_labels)
          UNION ALL SELECT 'head', * FROM _conditions(head_labels))
    WHERE operator = '=' AND key IN (SELECT key FROM revision_labels)
    GROUP BY side, key
    HAVING count(*) > 1
),
of_runs AS (
    SELECT run_id, list(key || '=' || value ORDER BY key, value) AS labels,
           max(_as_time(value)) FILTER (lower(key) = 'date') AS date,
           max(_natural_order(value))
               FILTER (lower(key) = 'version' AND regexp_matches(value, '^v?\d')) AS version
    FROM revision_labels SEMI JOIN met USING (run_id)
    GROUP BY run_id
),
timed AS (
    SELECT side, run_id, part, date, version,
           if(is_pooling, [], coalesce(labels, [])) AS revision,
           min(recorded_at) OVER same_revision AS began_at,
           min(ingested_at) OVER same_revision AS arrived_at
    FROM met JOIN _run_parts(by_label) USING (run_id) JOIN _run_times USING (run_id)
    LEFT JOIN of_runs USING (run_id) LEFT JOIN pooling_sides USING (side)
    WINDOW same_revision AS (PARTITION BY part, revision)
),
-- A date or a version orders revisions only if all have one.
keyed AS (
    SELECT * REPLACE (
        if(bool_and(date IS NOT NULL AND revision <> []) OVER one_side, date, NULL) AS date,
        if(bool_and(version IS NOT NULL AND revision <> []) OVER one_side, version, NULL)
            AS version)
    FROM timed
    WINDOW one_side AS (PARTITION BY part, side)
)
SELECT side, run_id, part, revision, began_at, date IS NULL AND version IS NULL AS is_by_time,
       list_filter(revision, lambda label: label ILIKE 'commit=%') AS commits,
       dense_rank() OVER (
           PARTITION BY part
           ORDER BY date, version, began_at, arrived_at, _natural_order(revision::VARCHAR)) AS place
FROM keyed;

-- One row per run that meets a side's conditions. Those that are compared have is_chosen, and a
-- label that is the same for the runs to be set against each other.
CREATE MACRO _compared_runs(base_labels, head_labels, by_label, latest_keys, pooled_keys) AS TABLE
WITH candidates AS MATERIALIZED (
    FROM _revisions(base_labels, head_labels, by_label, latest_keys, pooled_keys)
),
head AS MATERIALIZED (
    FROM candidates WHERE side = 'head' QUALIFY place = max(place) OVER (PARTITION BY part)
),
-- A head that is one commit of the base's history is judged against the commit before it.
heads_in_history AS (
    SELECT part, max(place) FILTER (run_id IN (SELECT run_id FROM head)) AS head_place
    FROM candidates
    GROUP BY part
    HAVING count(DISTINCT run_id) = count(*) FILTER (side = 'base')
        AND count(*) FILTER (side = 'head') < count(*) FILTER (side = 'base')
),
base AS MATERIALIZED (
    SELECT candidates.*, if(place >= head_place, -place, place) AS preference
    FROM candidates LEFT JOIN heads_in_history USING (part)
    WHERE side = 'base'
),
newest AS MATERIALIZED (
    SELECT part, side, run_id FROM head
    UNION ALL
    SELECT part, side, run_id FROM base
    QUALIFY preference = max(preference) OVER (PARTITION BY part)
),
-- Older revisions have other authors and hosts too, so there only a key's name can tell.
workload_keys AS (
    FROM _workload_keys('newest', [by_label] || latest_keys || pooled_keys)
    UNION
    FROM _workload_keys('candidates', [by_label] || latest_keys || pooled_keys)
    WHERE _is_word_for_workload(key)
),
labelled AS (
    SELECT *, concat_ws(' / ', nullif(part, ''), workload) AS label,
           (part, side, commits) IN (
               SELECT (part, side, commits)
               FROM candidates SEMI JOIN newest USING (part, side, run_id)
           ) AS is_of_newest_commit
    FROM (FROM base
          UNION ALL BY NAME SELECT *, place AS preference FROM candidates WHERE side = 'head')
    LEFT JOIN _workloads('workload_keys') USING (run_id)
)
-- Each workload has its own newest revision, as a night's jobs may cross midnight. Only in the base
-- may that be of an older commit.
SELECT side, run_id, part, label, revision, began_at, is_by_time, place,
       preference = max(preference) OVER (PARTITION BY label, side) AND (is_of_newest_commit OR (
           side = 'base' AND bool_or(is_of_newest_commit) OVER (PARTITION BY label))) AS is_chosen
FROM labelled;
