-- A trace that was saved again has other bytes, but the same events. The ranks of one profiling
-- cycle begin at the same step, which stands for the work that they did.
CREATE VIEW _pytorch_evidence AS
WITH contents AS (
    SELECT source_id, min(ts_ns) AS first_ns, max(try(ts_ns + dur_ns)) AS last_ns,
           concat_ws(' ', count(*), sum(ts_ns), sum(dur_ns)) AS content
    FROM (
        SELECT source_id, ts_ns, dur_ns FROM pytorch_operators
        UNION ALL SELECT source_id, ts_ns, dur_ns FROM pytorch_annotations
        UNION ALL SELECT source_id, ts_ns, dur_ns FROM pytorch_python_functions
        UNION ALL SELECT source_id, ts_ns, dur_ns FROM pytorch_api_calls
        UNION ALL SELECT source_id, ts_ns, dur_ns FROM pytorch_kernels
    )
    GROUP BY source_id
),
steps AS (SELECT source_id, min(_pytorch_step(name)) AS step FROM pytorch_annotations GROUP BY ALL)
SELECT source_id, try(coalesce(base_time_ns, 0) + first_ns) AS began_ns,
       try(coalesce(base_time_ns, 0) + last_ns) AS ended_ns, 0 AS detail,
       -- Without its base, a trace of today would seem to be from 1970.
       if(year(make_timestamp(began_ns // 1000)) > 2000, make_timestamp(began_ns // 1000), NULL)
           AS recorded_at,
       [md5(concat_ws(' ', base_time_ns, rank, content))] AS captures,
       if(rank IS NULL, NULL, md5(concat(world_size, ' ', step))) AS launches
FROM pytorch_traces JOIN contents USING (source_id) LEFT JOIN steps USING (source_id);

CREATE VIEW _pytorch_properties AS
SELECT source_id, 'rank' AS key, rank::VARCHAR AS value FROM pytorch_traces WHERE rank IS NOT NULL;
