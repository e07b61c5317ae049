-- Host-trap samples say nothing of stalls, and so have no pc_stalled_samples.
CREATE VIEW _rocprof_hotspots AS
WITH sampled AS (
    SELECT source_id, coalesce(kernel, 'unattributed') AS symbol, sum(samples) AS pc_samples,
           sum(stalled) AS pc_stalled_samples
    FROM _rocprof_sampled_instructions
    GROUP BY ALL
)
SELECT *, NULL AS samples FROM _kernel_hotspots('_rocprof_kernel_sums')
UNION ALL
SELECT source_id, name, 'device_time', 'ns', sum(total_ns), NULL
FROM _rocprof_untraced_statistics
WHERE category = 'KERNEL_DISPATCH' AND name IS NOT NULL
GROUP BY source_id, name
UNION ALL
SELECT source_id, symbol, metric, 'samples', value, value
FROM sampled UNPIVOT (value FOR metric IN (pc_samples, pc_stalled_samples));
