-- One row per sample with a call chain, whose user part may have been unwound from a stack dump,
-- deferred by the kernel, or taken from the branch stack.
--   ips: Addresses and context markers, leaf first. An address that follows a marker is exact;
--        any other is a return address.
CREATE VIEW perf_whole_callchains AS
FROM perf_completed_callchains
UNION ALL
FROM perf_sample_callchains ANTI JOIN perf_completed_callchains USING (source_id, record_index);
