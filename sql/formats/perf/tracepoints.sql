-- A tracepoint's integers are stored as u64, with their sign extended.
CREATE MACRO _perf_field_value(word, is_signed) AS
    word::HUGEINT - if(is_signed AND word >> 63 = 1, 1::HUGEINT << 64, 0);

-- One row per sample of a tracepoint or probe, with its fields by name: `strings.prev_comm`,
-- `numbers.prev_pid`, `arrays.args[1]`. perf_tracepoint_fields lists each event's.
--   strings: Its text fields, and in hexadecimal its other fields of varying length.
--   numbers: Its integers and pointers.
--   arrays: Its arrays of integers.
CREATE VIEW perf_tracepoints AS
WITH formats AS (
    SELECT source_id, event_index,
           list({field: field, position: position}) FILTER (kind = 'string') AS string_fields,
           list({field: field, position: position, is_signed: is_signed})
               FILTER (kind = 'number') AS number_fields,
           list({field: field, position: position, is_signed: is_signed, length: length})
               FILTER (kind = 'array') AS array_fields
    FROM perf_tracepoint_fields
    GROUP BY ALL
)
SELECT source_id, record_index, event, time_ns, pid, tid, cpu,
       map_from_entries(list_transform(coalesce(string_fields, []), lambda f:
           (f.field, texts[f.position + 1]))) AS strings,
       map_from_entries(list_transform(coalesce(number_fields, []), lambda f:
           (f.field, _perf_field_value(words[f.position + 1], f.is_signed)))) AS numbers,
       map_from_entries(list_transform(coalesce(array_fields, []), lambda f:
           (f.field, list_transform(words[f.position + 1:f.position + f.length],
                                    lambda word: _perf_field_value(word, f.is_signed))))) AS arrays
FROM perf_tracepoint_values
    JOIN perf_samples USING (source_id, record_index)
    JOIN formats USING (source_id, event_index);
