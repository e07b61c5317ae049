-- When a recording began, if it says. The times of its records count from boot, so are no date.
CREATE VIEW _perf_dates AS
WITH dates AS (
    SELECT source_id, CASE
        -- `perf record -k` writes a u32 version, a u32 clock id, and then wall_clock_ns.
        WHEN _perf_is_clock_data(feature) AND octet_length(data) >= 16
            THEN (_perf_u64(data[9:16]) // 1000)::BIGINT
        -- simpleperf writes keys and values, each ended by a zero byte. This one is in seconds.
        WHEN _perf_is_meta_info(feature) THEN 1_000_000 * try_cast(regexp_extract(
            data::VARCHAR, '(?:^|\\x00)timestamp\\x00(\d{1,10})\\x00', 1) AS BIGINT)
    END AS epoch_us
    FROM perf_features
)
SELECT source_id, make_timestamp(min(epoch_us)) AS recorded_at
FROM dates
WHERE epoch_us > 0
GROUP BY source_id;

-- `perf inject` rewrites a recording around its samples, and adds build ids and JIT mappings.
CREATE VIEW _perf_evidence AS
WITH samples AS (
    SELECT source_id, concat_ws(' ', count(*), sum(time_ns), sum(tid), sum(ip), sum(period)) AS sums
    FROM perf_samples
    GROUP BY source_id
    HAVING max(time_ns) > 0
),
details AS (
    SELECT source_id, least(count(*), 255) AS detail
    FROM (SELECT source_id FROM perf_build_ids UNION ALL SELECT source_id FROM perf_mappings)
    GROUP BY source_id
)
SELECT source_id, recorded_at, detail,
       if(sums IS NULL, NULL, [md5(concat(sums, ' ', epoch_us(recorded_at)))]) AS captures
FROM samples FULL JOIN _perf_dates USING (source_id) LEFT JOIN details USING (source_id);
