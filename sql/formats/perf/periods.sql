-- What a sample counts for. With PERF_SAMPLE_READ, as in `-e '{cycles,instructions}:S'`, a sample
-- holds counter values, and perf weighs it by how far each has moved, whatever its own period says.

-- PERF_SAMPLE_READ
CREATE MACRO _perf_reads_counters(sample_type) AS sample_type & 16 <> 0;

-- The inherit bit of perf_event_attr. Since Linux 6.12, such an event is read thread by thread.
CREATE MACRO _perf_is_inherited(flags) AS flags & 2 <> 0;

-- The rows of perf_counter_periods.
CREATE VIEW _perf_counter_periods AS
WITH owners AS (
    SELECT source_id, id, min(event_index) AS event_index
    FROM (SELECT source_id, event_index, unnest(ids) AS id FROM perf_events)
    GROUP BY ALL
),
readings AS (
    SELECT source_id, record_index, counter.id, value,
           if(position = 0, sample.event_index, NULL) AS leader_index,
           lag(value, 1, 0) OVER (
               PARTITION BY source_id, sample.event_index, position, counter.id,
                            if(_perf_is_inherited(flags), tid, 0)
               ORDER BY time_ns, record_index) AS earlier
    FROM perf_sample_counters AS counter
        JOIN perf_samples AS sample USING (source_id, record_index)
        JOIN perf_events USING (source_id, event_index)
)
-- A counter that went back has started anew, for another thread with the same tid.
SELECT source_id, record_index, coalesce(owners.event_index, leader_index) AS event_index, id,
       value - if(earlier > value, 0, earlier) AS period
FROM readings LEFT JOIN owners USING (source_id, id)
WHERE value <> earlier AND coalesce(owners.event_index, leader_index) IS NOT NULL
ORDER BY source_id, record_index;

-- One row per sample and event that it counts for, as `perf script` prints them. A sample that read
-- a group of counters counts for each member that has moved.
--   period: The sample's own or, if it read counters, how far this event's has moved.
CREATE VIEW perf_event_samples AS
FROM perf_samples SEMI JOIN (FROM perf_events WHERE NOT _perf_reads_counters(sample_type))
    USING (source_id, event_index)
UNION ALL BY NAME
FROM perf_counter_periods
    JOIN (SELECT * EXCLUDE (event_index, event, id, period) FROM perf_samples)
        USING (source_id, record_index)
    JOIN (SELECT source_id, event_index, event FROM perf_events) USING (source_id, event_index);

-- Each event's metric, and what its period counts. A clock's is in nanoseconds.
--
-- perf leaves guests out unasked, so a name that is made up for want of the recorded one ends in H.
-- Without the H, a cut or killed recording adds up with a whole one.
CREATE VIEW _perf_event_metrics AS
SELECT source_id, event_index, event,
       if(source_id IN (SELECT source_id FROM perf_features WHERE name = 'event_desc'), event,
          regexp_replace(event, ':H$|(:[kuhp]+)H$', '\1')) AS metric,
       if(bool_and(_perf_is_clock(type, config)) OVER (PARTITION BY source_id, event),
          'ns', 'events') AS unit
FROM perf_events;
