-- The conditions of --select, --base and --head. docs/using.md gives their grammar.

-- A time in UTC; NULL for text that is none, or that could be read two ways, as 01/02/2026 can.
CREATE MACRO _as_time(text) AS CASE
    WHEN NOT regexp_matches(text, '(^|\D)\d{4}(\D|$)|^(19|20)\d{6}(\D|$)') THEN NULL
    WHEN regexp_matches(text, ':\d\d(\.\d+)? ?[+-]\d\d(:?\d\d)?$')
        THEN make_timestamp(epoch_us(try_cast(text AS TIMESTAMPTZ)))
    WHEN regexp_matches(text, '^\d{4}') THEN coalesce(
        try_cast(text AS TIMESTAMP),
        try_strptime(text, ['%Y%m%d', '%Y.%m.%d', '%Y_%m_%d', '%Y%m%dT%H%M%S', '%Y%m%d-%H%M%S']))
    ELSE try_strptime(replace(text, ',', ''), ['%d %b %Y', '%d %B %Y', '%b %d %Y', '%B %d %Y'])
END;

-- A key by which v1.9 sorts before 1.10-rc1, and that before 1.10.
CREATE MACRO _natural_order(text) AS list_transform(
    regexp_extract_all(regexp_replace(text, '^v(\d)', '\1'), '\d+|\D+') || [''],
    lambda part, place: (
        CASE WHEN place > 1 AND regexp_full_match(part, '[-~._]?(alpha|beta|dev|pre|rc)\.?') THEN 0
             WHEN part = '' THEN 1
             ELSE 2 END,
        try_cast(part AS UHUGEINT), part));

CREATE MACRO _sign_of_order(a, b) AS (a > b)::INTEGER - (a < b)::INTEGER;

CREATE MACRO _is_version(text) AS
    regexp_matches(text, '^v\d|^\d+\.\d+[.-]\w') AND _as_time(text) IS NULL;

CREATE MACRO _order_of_numbers(a, b) AS
    _sign_of_order(try_cast(a AS DECIMAL(38, 9)), try_cast(b AS DECIMAL(38, 9)));
CREATE MACRO _order_of_texts(a, b) AS _sign_of_order(_natural_order(a), _natural_order(b));

-- -1, 0 or 1 as a label's value is below, at or above a bound; NULL if they are of different kinds.
CREATE MACRO _against_bound(value, bound, are_versions) AS CASE
    WHEN are_versions THEN _order_of_texts(value, bound)
    WHEN regexp_full_match(value || ' ' || bound, '[1-9]\d*\.\d+ [1-9]\d*\.\d+')
        AND _order_of_numbers(value, bound) <> _order_of_texts(value, bound)
        THEN error(format(
            '{0} and {1} have one order as numbers and another as versions. Write {1}e0 or v{1}.',
            value, bound))
    WHEN _order_of_numbers(bound, bound) IS NULL AND _as_time(bound) IS NULL
        THEN _order_of_texts(value, bound)
    ELSE coalesce(_order_of_numbers(value, bound), _sign_of_order(_as_time(value), _as_time(bound)))
END;

CREATE MACRO _is_time_key(key) AS key IN ('recorded_at', 'ingested_at');

CREATE MACRO _conditions(conditions) AS TABLE
SELECT unnest(regexp_extract(
    condition, '^(.*?)(!=|<=|>=|=|<|>)(.*)$', ['key', 'operator', 'wanted']))
FROM unnest(conditions::VARCHAR[]) AS _(condition);

-- Whether each thing meets the conditions on each key that it has. The table named has the columns
-- id, key and value. Of several `=` on one key, any will do.
CREATE MACRO _verdicts(labelled, conditions) AS TABLE
WITH pairs AS MATERIALIZED (FROM query_table(labelled) JOIN _conditions(conditions) USING (key)),
compared AS (
    SELECT *,
           CASE WHEN _is_time_key(key) AND _as_time(wanted) IS NOT NULL THEN _as_time(wanted) IN (
                    value::TIMESTAMP, date_trunc('second', value::TIMESTAMP),
                    value::TIMESTAMP::DATE)
                -- A value that exists means itself, stars and all.
                WHEN bool_or(value = wanted) OVER (PARTITION BY key, wanted) THEN value = wanted
                ELSE matches_glob(value, wanted)
           END AS is_equal,
           key ILIKE '%version' OR bool_or(_is_version(value) OR _is_version(wanted))
               OVER (PARTITION BY key) AS are_versions,
           if(operator IN ('=', '!='), NULL, _against_bound(value, wanted, are_versions)) AS sign
    FROM (SELECT DISTINCT key, value, operator, wanted FROM pairs)
)
SELECT id, key,
       coalesce(bool_or(is_equal) FILTER (operator = '='), true) AND bool_and(coalesce(
           CASE operator WHEN '=' THEN true WHEN '!=' THEN NOT is_equal
                         WHEN '<' THEN sign < 0 WHEN '<=' THEN sign <= 0 OR is_equal
                         WHEN '>' THEN sign > 0 WHEN '>=' THEN sign >= 0 END, false)) AS is_met
FROM pairs JOIN compared USING (key, value, operator, wanted)
GROUP BY id, key;

-- The keys that a thing must have. One that lacks a key meets only its `!=`.
CREATE MACRO _needed_keys(conditions) AS
    (SELECT coalesce(list(DISTINCT key), []) FROM _conditions(conditions) WHERE operator <> '!=');

-- All that a condition can ask of a source, if it has one of these keys.
CREATE MACRO _selectable(keys) AS TABLE
SELECT source_id AS id, key, value FROM labels WHERE NOT _is_time_key(key)
UNION ALL
FROM _source_properties WHERE list_contains(keys, key)
UNION ALL
SELECT source_id, unnest(['source_id', 'run_id']), unnest([source_id, run_id])::VARCHAR FROM sources
UNION ALL
SELECT source_id, key, time::VARCHAR
FROM (SELECT run_id, unnest(['recorded_at', 'ingested_at']) AS key,
             unnest([recorded_at, ingested_at]) AS time
      FROM _run_times WHERE list_has_any(keys, ['recorded_at', 'ingested_at']))
JOIN sources USING (run_id);

CREATE MACRO _condition_keys(conditions) AS
    list_transform(conditions::VARCHAR[], lambda text: regexp_extract(text, '^(.*?)!?[<=>]', 1));

CREATE MACRO _meeting_sources(conditions) AS TABLE
WITH labelled AS (FROM _selectable(_condition_keys(conditions)))
SELECT source_id, run_id
FROM sources LEFT JOIN _verdicts('labelled', conditions) ON id = source_id
GROUP BY ALL
HAVING coalesce(bool_and(is_met), true) AND list_has_all(list(key), _needed_keys(conditions));

-- The failed inputs that no condition rules out, with the keys that each lacks. Under --select,
-- `failures` has only those that lack none.
CREATE MACRO _possible_failures(conditions) AS TABLE
WITH failed AS (FROM _files_failures(_lake_root())),
labelled AS (
    SELECT path AS id, split_part(label, '=', 1) AS key, label[length(key) + 2:] AS value
    FROM failed, unnest(labels) AS _(label)
    WHERE NOT _is_time_key(key)
    UNION ALL
    SELECT path, 'recorded_at', make_timestamp(modified_ns // 1000)::VARCHAR
    FROM failed
    WHERE modified_ns IS NOT NULL
),
judged AS (
    SELECT id AS path, bool_and(is_met) AS is_met, list(key) AS keys
    FROM _verdicts('labelled', conditions)
    GROUP BY id
)
SELECT failed.*, list_sort(needed.keys.list_filter(
           lambda key: NOT list_contains(coalesce(judged.keys, []), key))) AS lacking
FROM failed LEFT JOIN judged USING (path), (SELECT _needed_keys(conditions) AS keys) AS needed
WHERE is_met IS NOT FALSE;
