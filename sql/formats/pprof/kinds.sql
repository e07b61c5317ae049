-- Go writes two pairs of profiles with the same sample types, which are not to be added up.

-- The rows of pprof_kinds. A mutex profile charges a wait to the call that released the lock, and a
-- block profile to the call that waited. An allocs profile is a heap profile with another default.
CREATE VIEW _pprof_kinds AS
WITH contended AS (
    SELECT DISTINCT source_id, location_ids[1] AS location_id
    FROM pprof_samples SEMI JOIN (FROM pprof_sample_types WHERE type = 'delay') USING (source_id)
),
kinds AS (
    SELECT source_id, CASE
        WHEN bool_or(regexp_matches(name, '\.(R?Unlock|unlock|_LostContended)')) THEN 'mutex'
        ELSE 'block'
    END AS kind
    FROM contended JOIN pprof_lines USING (source_id, location_id)
    JOIN pprof_functions USING (source_id, function_id)
    WHERE regexp_matches(name, '^(runtime|sync|internal/sync)\.')
    GROUP BY source_id
    UNION ALL
    SELECT source_id, if(default_sample_type = 'alloc_space', 'allocs', 'heap')
    FROM pprof_profiles
    SEMI JOIN (FROM pprof_sample_types WHERE type = 'inuse_space') USING (source_id)
)
FROM kinds LEFT JOIN (
    SELECT source_id, arg_min(filename, mapping_id) AS program FROM pprof_mappings GROUP BY ALL
) USING (source_id);

-- Mutex and block profiles measure different things, so neither keeps the plain names beside the
-- other. An allocs profile repeats a heap profile of the same minute, which keeps them.
CREATE VIEW _pprof_metric_aliases AS
WITH clashing AS (
    SELECT source_id, kind FROM pprof_kinds
    WHERE kind IN ('mutex', 'block')
    QUALIFY min(kind) OVER () <> max(kind) OVER ()
    UNION ALL
    SELECT source_id, kind FROM pprof_kinds JOIN pprof_profiles USING (source_id)
    QUALIFY kind = 'allocs' AND bool_or(kind = 'heap') OVER (
        PARTITION BY program ORDER BY time_nanos // 1_000_000_000
        RANGE BETWEEN 60 PRECEDING AND 60 FOLLOWING)
)
SELECT DISTINCT source_id, type AS metric, concat(type, ' (', kind, ')') AS alias
FROM clashing JOIN pprof_sample_types USING (source_id);
