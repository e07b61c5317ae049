-- Each export of a report has other bytes, but the same session and events.
CREATE VIEW _nsight_systems_evidence AS
WITH contents AS (
    SELECT source_id, concat_ws(' ', count(*), sum(start), sum("end")) AS content
    FROM (
        SELECT source_id, start, "end" FROM nsight_systems_kernels
        UNION ALL SELECT source_id, start, "end" FROM nsight_systems_graphs
        UNION ALL SELECT source_id, start, "end" FROM nsight_systems_api_calls
    )
    GROUP BY source_id
)
SELECT source_id, try(make_timestamp(nullif(utcEpochNs, 0) // 1000)) AS recorded_at, 0 AS detail,
       [md5(concat_ws(' ', utcEpochNs, content))] AS captures
FROM nsight_systems_sessions LEFT JOIN contents USING (source_id)
WHERE utcEpochNs > 0 OR content IS NOT NULL;
