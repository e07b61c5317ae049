-- One row per name in the profiles: of a function, a vtable or a call target.
CREATE VIEW llvm_names AS
WITH homes AS (
    SELECT name_ref, min(layout_id) AS layout_id, bool_or(is_vtable) AS is_vtable
    FROM _in_use('llvm_layout_names', 'llvm_segments', layout_id)
    GROUP BY name_ref
)
SELECT name_ref, name, demangled, raw_name, homes.is_vtable
FROM llvm_layout_names JOIN homes USING (layout_id, name_ref);

CREATE VIEW _llvm_named_functions AS
SELECT layout_id, record, name, demangled, functions.* EXCLUDE (layout_id, record)
FROM llvm_layout_functions AS functions JOIN llvm_layout_names USING (layout_id, name_ref);

-- One row per function record in each segment, whether or not the function ran.
CREATE VIEW llvm_functions AS
SELECT source_id, segment, device_arch, functions.*
FROM llvm_segments JOIN _llvm_named_functions AS functions USING (layout_id);

-- One row per counter in each segment, zeros included. A query that has count > 0 is far quicker,
-- as zeros are not stored.
CREATE VIEW llvm_counters AS
SELECT source_id, segment, device_arch, record, name, demangled, func_hash, counter, count,
       uniform_count
FROM (
    FROM llvm_nonzero_counters JOIN llvm_functions USING (source_id, segment, record)
    UNION ALL BY NAME
    SELECT *, 0::UBIGINT AS count
    FROM (SELECT *, unnest(range(num_counters))::UINTEGER AS counter FROM llvm_functions)
    ANTI JOIN llvm_nonzero_counters USING (source_id, segment, record, counter)
)
LEFT JOIN llvm_uniformity USING (source_id, segment, record, counter);

-- One row per byte of an MC/DC bitmap in each segment, zeros included.
CREATE VIEW llvm_bitmap_bytes AS
SELECT source_id, segment, record, name, demangled, func_hash, byte, coalesce(bits, 0) AS bits
FROM (SELECT *, unnest(range(num_bitmap_bytes))::UINTEGER AS byte FROM llvm_functions)
LEFT JOIN llvm_nonzero_bitmap_bytes USING (source_id, segment, record, byte);

-- One row per value that a site recorded in each segment.
--   kind: indirect_call, memop_size or vtable.
--   target: The function called, or the vtable; NULL for a size, or outside the segment.
--   target_demangled: The target, for people to read.
--   memop_size_bytes: Exact to 8 and for powers of two; 2^k+1 stands for all up to the next power,
--     and 513 for all above 512. NULL for a target.
CREATE VIEW llvm_values AS
SELECT source_id, segment, record, caller.name, caller.demangled, func_hash,
       _llvm_kind_name(value_kind) AS kind, site, entry,
       callee.name AS target, callee.demangled AS target_demangled,
       _llvm_size_bytes(value_kind, value) AS memop_size_bytes, address, count
FROM llvm_value_entries
JOIN llvm_segments USING (source_id, segment)
JOIN _llvm_named_functions AS caller USING (layout_id, record)
LEFT JOIN llvm_layout_names AS callee
    ON callee.layout_id = caller.layout_id
    AND callee.name_ref = _llvm_target_ref(value_kind, value);

-- One row per value site in each segment, whether or not it was reached.
--   kind: indirect_call, memop_size or vtable.
--   num_values: Values that it recorded. By default the runtime keeps 24 at most.
--   count: Their counts, added up.
CREATE VIEW llvm_value_sites AS
WITH sites AS (
    SELECT source_id, segment, record, name, demangled, func_hash, value_kind,
           unnest(range(_llvm_of_kind(
               [num_indirect_call_sites, num_memop_size_sites, num_vtable_sites], value_kind
           )))::UINTEGER AS site
    FROM llvm_functions, range(len(_llvm_kind_names())) AS _(value_kind)
    WHERE num_indirect_call_sites > 0 OR num_memop_size_sites > 0 OR num_vtable_sites > 0
)
SELECT source_id, segment, record, name, demangled, func_hash, _llvm_kind_name(value_kind) AS kind,
       site, count(entry) AS num_values, coalesce(sum(count), 0) AS count
FROM sites LEFT JOIN llvm_value_entries USING (source_id, segment, record, value_kind, site)
GROUP BY ALL;

-- One row per function in a temporal trace.
--   call_order: 0 for the function that was first called, 1 for the next, and so on.
CREATE VIEW llvm_traces AS
SELECT source_id, trace, weight, row_number() OVER (
           PARTITION BY source_id, trace ORDER BY timestamp, segment, name_ref) - 1 AS call_order,
       name, demangled
FROM llvm_trace_entries LEFT JOIN llvm_names USING (name_ref);
