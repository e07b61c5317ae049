-- The first and last clock records of each device, and what is said of those between.
-- Empty without: iree_clock_correlations.
CREATE VIEW _iree_clock_ends AS
SELECT source_id, physical_device_ordinal,
       arg_min(clock, row_index) AS first, arg_max(clock, row_index) AS last,
       arg_min(flags, row_index) & arg_max(flags, row_index) AS common_flags,
       NOT _iree_is_tick_unaligned(bit_or(flags)) AS is_aligned
FROM _iree_placed('iree_clock_correlations') AS clock
WHERE physical_device_ordinal IS NOT NULL
GROUP BY source_id, physical_device_ordinal;

-- One row per device whose clock can be fitted: the line through its first and last clock records.
--   first_tick: The device's clock at the first record.
--   first_ns: The driver's CPU clock then.
--   span_ticks: Ticks from the first record to the last.
--   span_ns: The same span on the driver's CPU clock.
CREATE VIEW iree_clock_fits AS
SELECT source_id, physical_device_ordinal,
       first.device_tick::HUGEINT AS first_tick,
       first.host_cpu_timestamp_ns::HUGEINT AS first_ns,
       last.device_tick - first_tick AS span_ticks,
       last.host_cpu_timestamp_ns - first_ns AS span_ns
FROM _iree_clock_ends
WHERE _iree_has_device_tick(common_flags) AND _iree_has_host_cpu_timestamp(common_flags)
    AND is_aligned AND span_ticks > 0 AND span_ns > 0 AND first_ns + span_ns <= _iree_int64_max();

-- One row per device whose ticks have a known length, as the fraction rate_ns / rate_ticks. A
-- frequency that the device states (format 1.7) goes before the fit.
--   rate_ns: Nanoseconds that pass in rate_ticks ticks.
--   rate_ticks: Ticks that pass in rate_ns nanoseconds.
--   clock_fit_available: Whether the device has a row in iree_clock_fits.
CREATE VIEW iree_tick_rates AS
WITH stated AS (
    SELECT source_id, physical_device_ordinal, arg_min_null(timestamp_frequency_hz, row_index) AS hz
    FROM _iree_placed('iree_devices')
    GROUP BY ALL
    HAVING hz > 0
)
SELECT source_id, physical_device_ordinal,
       if(hz IS NULL, span_ns, 1_000_000_000) AS rate_ns,
       coalesce(hz, span_ticks) AS rate_ticks,
       span_ticks IS NOT NULL AS clock_fit_available
FROM iree_clock_fits FULL JOIN stated USING (source_id, physical_device_ordinal);

-- Ticks in nanoseconds, rounded to the nearest. Exact: the product passes 64 bits in ordinary
-- captures, and doubles round differently. NULL without a rate, or past 127 bits.
CREATE MACRO _iree_ticks_to_ns(ticks, rate_ns, rate_ticks) AS
    try((ticks::HUGEINT * rate_ns + rate_ticks // 2) // rate_ticks);

-- A tick as a time on the driver's CPU clock, given a row of iree_clock_fits. It extrapolates.
CREATE MACRO _iree_tick_to_time_ns(tick, fit) AS
    fit.first_ns + sign(tick - fit.first_tick)
        * _iree_ticks_to_ns(abs(tick - fit.first_tick), fit.span_ns, fit.span_ticks);

-- The length of a span of ticks; NULL if it is not valid.
CREATE MACRO _iree_tick_span(start_tick, end_tick) AS
    CASE WHEN start_tick <> 0 AND end_tick >= start_tick THEN end_tick - start_tick END;

-- The length of a span of host time; NULL if it is not valid.
CREATE MACRO _iree_host_span(start_ns, end_ns) AS
    CASE WHEN start_ns >= 0 AND end_ns >= start_ns THEN end_ns - start_ns END;
