CREATE MACRO _eu_stall_bits(word, first_bit, width) AS word >> first_bit & ((1 << width) - 1);

-- A counter has 8 bits.
CREATE MACRO _eu_stall_byte(word, place) AS _eu_stall_bits(word, 8 * place, 8)::SMALLINT;

-- After Xe-HPC, these two fields follow Active.
CREATE MACRO _eu_stall_ex_id(active_word) AS _eu_stall_bits(active_word, 8, 3)::UTINYINT;

CREATE MACRO _eu_stall_end_flag(active_word) AS _eu_stall_bits(active_word, 11, 1)::UTINYINT;

-- On Xe-HPC, the i915 driver inserts these two.
CREATE MACRO _eu_stall_sub_slice(driver_word) AS _eu_stall_bits(driver_word, 0, 16)::USMALLINT;

CREATE MACRO _eu_stall_flags(driver_word) AS _eu_stall_bits(driver_word, 16, 16)::USMALLINT;

-- One row per 64-byte hardware report. A report has no time, process or kernel.
--   Active: Samples of a thread that was not stalled.
--   ControlStall: Those stalled on control flow, such as a branch.
--   PipeStall: Those stalled on a busy execution pipe or a register conflict.
--   SendStall: Those stalled on a busy send unit.
--   DistStall: Those stalled on the result of an earlier ALU instruction.
--   SbidStall: Those stalled on a scoreboard token, typically of a memory access.
--   SyncStall: Those stalled on a barrier or another synchronisation.
--   InstrFetchStall: Those stalled on fetching the instruction.
--   OtherStall: Those stalled for any other reason.
--   ex_id: The hardware's 3-bit ex_id field; NULL on Xe-HPC.
--   end_flag: The hardware's end flag, 0 or 1; NULL on Xe-HPC.
--   sub_slice: The sub-slice that was sampled; NULL after Xe-HPC.
--   flags: Flag bits. 256: samples were dropped. NULL after Xe-HPC.
CREATE VIEW eu_stall_reports AS
SELECT source_id, sub_device, ip, _eu_stall_byte(active_word, 0) AS Active, PSDepStall,
       _eu_stall_byte(stalls_low, 1) AS ControlStall,
       _eu_stall_byte(stalls_low, 2) AS PipeStall,
       _eu_stall_byte(stalls_low, 3) AS SendStall,
       _eu_stall_byte(stalls_high, 0) AS DistStall,
       _eu_stall_byte(stalls_high, 1) AS SbidStall,
       _eu_stall_byte(stalls_high, 2) AS SyncStall,
       _eu_stall_byte(stalls_high, 3) AS InstrFetchStall,
       _eu_stall_byte(stalls_low, 0) AS OtherStall,
       if(driver_word IS NULL, _eu_stall_ex_id(active_word), NULL) AS ex_id,
       if(driver_word IS NULL, _eu_stall_end_flag(active_word), NULL) AS end_flag,
       _eu_stall_sub_slice(driver_word) AS sub_slice, _eu_stall_flags(driver_word) AS flags
FROM eu_stall_packed_reports;

-- Level Zero's calculate operation for the scope of a tile: one row per source, tile and IP, with
-- the sum of each counter.
CREATE VIEW eu_stall_tile_sums AS
-- DuckDB adds up SMALLINTs in 64 bits, which is exact here and faster than the 128 of UTINYINTs.
SELECT source_id, sub_device, ip, sum(COLUMNS('^Active$|Stall$')::SMALLINT)
FROM eu_stall_reports
GROUP BY source_id, sub_device, ip;

-- The same for a whole device: one row per source and IP, summed over the tiles.
CREATE VIEW eu_stall_device_sums AS
SELECT source_id, ip, sum(COLUMNS('^Active$|Stall$')::SMALLINT)
FROM eu_stall_reports
GROUP BY source_id, ip;

CREATE MACRO _eu_stall_reason_names() AS [
    'PSDepStall', 'ControlStall', 'PipeStall', 'SendStall', 'DistStall', 'SbidStall', 'SyncStall',
    'InstrFetchStall', 'OtherStall'];

CREATE MACRO _eu_stall_group() AS ['IP', 'Active'] || _eu_stall_reason_names();

CREATE MACRO _eu_stall_require_metric(name) AS CASE
    WHEN lower(name) IN [lower(known) FOR known IN _eu_stall_group() || ['Tdr', 'EuStallSampling']]
        THEN true
    ELSE error(concat('there is no metric ', name, '. The metrics are ',
                      array_to_string(_eu_stall_group(), ', ')))
END;

-- Level Zero's calculate operation: sums per IP, ascending, for the scope 'tile' or 'device'.
-- `metrics` is a list of names; they come out once each, in the group's order. The default is the
-- whole group, in which PSDepStall is NULL for Xe-HPC. The columns are those of eu_stall_tile_sums.
CREATE MACRO eu_stall_calculate(metrics := ['EuStallSampling'], scope := 'tile') AS TABLE
SELECT COLUMNS(lambda name:
    name IN ('source_id', 'sub_device', 'ip')
    OR list_has_any(
        [lower(metric) FOR metric IN metrics],
        [lower(name), 'eustallsampling', CASE WHEN name = 'PSDepStall' THEN 'tdr' END]))
FROM query_table(CASE
    WHEN scope IN ('tile', 'device') THEN 'eu_stall_' || scope || '_sums'
    ELSE error('scope must be ''tile'' or ''device''') END)
WHERE false NOT IN [_eu_stall_require_metric(metric) FOR metric IN metrics]
ORDER BY ALL;
