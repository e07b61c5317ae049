CREATE VIEW _perf_sampled_code AS
SELECT source_id, event_index, event, file_id, file_offset, samples
FROM perf_address_tallies JOIN perf_events USING (source_id, event_index)
WHERE samples > 0;

CREATE VIEW _perf_taken_branches AS
SELECT source_id, event_index, event, from_file_id, from_offset, to_file_id, to_offset,
       next_from_offset AS end_offset, count AS branches, mispredicted,
       if(has_range, count, 0) AS ranges, is_sound
FROM _perf_judged_branches
WHERE NOT is_call_stack;
