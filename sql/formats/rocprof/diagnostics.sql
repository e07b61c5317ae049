-- The findings that only the stored rows of a whole run can show.

-- Empty without: rocprof_statistics.
CREATE VIEW _rocprof_statistics_warnings AS
SELECT source_id, 'warning' AS severity,
       if(rest.calls IS NULL, 'statistics_differ', 'shorter_trace') AS code,
       if(rest.calls IS NULL,
          'its totals are not those of the trace or counters of its run, so figures leave it out. '
          || 'Is it left from another execution?',
          format(
              'it counts {} calls, and the trace beside it has {}. `span-stats` and `top` add the '
              || 'rest; the timeline lacks them', records + rest.calls, records)) AS message
FROM (SELECT DISTINCT source_id, run_id, category FROM _rocprof_run_statistics)
JOIN _rocprof_traced_categories USING (run_id, category)
LEFT JOIN (
    SELECT source_id, sum(calls) AS calls FROM _rocprof_untraced_statistics GROUP BY source_id
) AS rest USING (source_id)
GROUP BY ALL;

-- Empty without: rocprof_value_records.
CREATE VIEW _rocprof_unmatched_dispatches AS
SELECT source_id, 'warning' AS severity, 'unmatched_dispatches' AS code,
       format(
           '{} of its dispatches are not in all {} passes with the same kernel, grid and agent; '
           || 'the first is {} ({})',
           count(*), passes, min(unique_id), arg_min(kernel, unique_id)) AS message
FROM _rocprof_matches
WHERE has_counters AND matched_passes < passes
GROUP BY source_id, passes;

CREATE VIEW _rocprof_warnings AS
FROM _rocprof_unmatched_dispatches
UNION ALL
SELECT DISTINCT source_id, 'warning', 'reused_dispatch_ids',
       'some dispatch ids come again in one process with another agent, kernel or grid. Those '
       || 'count as other dispatches'
FROM rocprof_identities
WHERE is_reused_in_process
UNION ALL
FROM _rocprof_statistics_warnings;
