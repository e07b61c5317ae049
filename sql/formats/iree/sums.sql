-- IREE's part of hotspots and _kernel_sums.
--
-- A history is many short captures, so theirs are stored. The others are worked out when they are
-- asked for: a long capture's would add half to its ingest, and a few events take no time.

CREATE VIEW _iree_event_counts AS
SELECT source_id, count(*) AS events
FROM (SELECT source_id FROM iree_dispatch_events
      UNION ALL SELECT source_id FROM iree_host_execution_events
      UNION ALL SELECT source_id FROM iree_counter_samples)
GROUP BY source_id;

CREATE MACRO _iree_is_summed(events) AS events BETWEEN 32 AND 2 ** 16;

-- A function without a valid span has an unknown cost, not one of 0.
CREATE VIEW _iree_costs AS
SELECT source_id, key AS symbol, metric, unit, sum(value) AS value
FROM (
    SELECT source_id, key,
           if(total_ns IS NULL, 'device_ticks', 'device_time') AS metric,
           if(total_ns IS NULL, 'ticks', 'ns') AS unit,
           coalesce(total_ns, total_ticks) AS value
    FROM iree_dispatch_groups
    WHERE valid > 0
    UNION ALL
    SELECT source_id, key, 'host_time', 'ns', total_ns
    FROM iree_host_dispatch_groups
    WHERE valid > 0
)
GROUP BY ALL;

-- The rows of iree_function_costs.
CREATE VIEW _iree_function_costs AS
SELECT * EXCLUDE (value), _high_word(value) AS value_high, _low_word(value) AS value_low
FROM _iree_costs;

-- Empty without: iree_unsummed_sources.
CREATE VIEW _iree_unstored_hotspots AS
FROM _iree_costs SEMI JOIN iree_unsummed_sources USING (source_id);

CREATE VIEW _iree_hotspots AS
SELECT source_id, symbol, metric, unit, _from_words(value_high, value_low) AS value
FROM iree_function_costs
UNION ALL
FROM _iree_unstored_hotspots;

-- Empty without: iree_unsummed_sources.
CREATE VIEW _iree_unstored_kernel_sums AS
WITH own AS (FROM _iree_model_dispatches SEMI JOIN iree_unsummed_sources USING (source_id))
FROM _sum_kernels('own');

CREATE VIEW _iree_kernel_sums AS
SELECT *, source_id IN (SELECT source_id FROM iree_counter_sets) AS has_counters
FROM _stored_kernel_sums('iree_kernel_times')
UNION ALL
FROM _iree_unstored_kernel_sums;
