-- One row per call-chain entry, as stored.
--   position: Its place in the chain; the leaf comes first.
--   ip: An address or, from 2^64-4095 up, a context marker.
CREATE VIEW perf_callchains AS
SELECT source_id, record_index, unnest(range(len(ips)))::USMALLINT AS position, unnest(ips) AS ip
FROM perf_sample_callchains;

-- One row per sample with a call chain, whose user part may have been unwound from a stack dump,
-- deferred by the kernel, or taken from the branch stack.
--   ips: Addresses and context markers, leaf first. An address that follows a marker is exact;
--        any other is a return address.
CREATE VIEW perf_whole_callchains AS
FROM perf_completed_callchains
UNION ALL
FROM perf_sample_callchains ANTI JOIN perf_completed_callchains USING (source_id, record_index);
