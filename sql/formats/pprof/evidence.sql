-- `pprof -proto` numbers and merges a profile's records anew, but keeps its time and its totals.
CREATE VIEW _pprof_evidence AS
WITH totals AS (
    SELECT source_id, position, sum(value) AS total
    FROM (
        SELECT source_id, unnest(sample_values) AS value,
               generate_subscripts(sample_values, 1) AS position
        FROM pprof_samples)
    GROUP BY ALL
),
contents AS (
    SELECT source_id, string_agg(concat(type, ' ', total), ' ' ORDER BY position) AS content
    FROM totals JOIN pprof_sample_types USING (source_id)
    WHERE position = type_index + 1
    GROUP BY source_id
),
named AS (SELECT DISTINCT source_id, 1 AS detail FROM pprof_functions)
SELECT source_id, make_timestamp(time_nanos // 1000) AS recorded_at, coalesce(detail, 0) AS detail,
       if(content IS NULL, NULL, [md5(concat_ws(' ', time_nanos, duration_nanos, content))])
           AS captures
FROM pprof_profiles LEFT JOIN contents USING (source_id) LEFT JOIN named USING (source_id)
WHERE time_nanos > 0;
