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

CREATE MACRO _eu_stall_group() AS [
    'IP', 'Active', 'PSDepStall', 'ControlStall', 'PipeStall', 'SendStall', 'DistStall',
    'SbidStall', 'SyncStall', 'InstrFetchStall', 'OtherStall'];

CREATE MACRO _eu_stall_require_metric(name) AS CASE
    WHEN lower(name) IN [lower(it) FOR it IN _eu_stall_group() || ['Tdr', 'EuStallSampling']]
        THEN true
    ELSE error(concat('there is no metric ', name, '. The metrics are ',
                      array_to_string(_eu_stall_group(), ', ')))
END;

-- Level Zero's calculate operation: sums per IP, ascending, for the scope 'tile' or 'device'.
-- `metrics` is a list of names; they come out once each, in the group's order. The default is the
-- whole group, in which PSDepStall is NULL for Xe-HPC.
CREATE MACRO eu_stall_calculate(metrics := ['EuStallSampling'], scope := 'tile') AS TABLE
SELECT COLUMNS(lambda name:
    name IN ('source_id', 'sub_device', 'ip')
    OR list_has_any(
        [lower(it) FOR it IN metrics],
        [lower(name), 'eustallsampling', CASE WHEN name = 'PSDepStall' THEN 'tdr' END]))
FROM query_table(CASE
    WHEN scope IN ('tile', 'device') THEN 'eu_stall_' || scope || '_sums'
    ELSE error('scope must be ''tile'' or ''device''') END)
WHERE false NOT IN [_eu_stall_require_metric(it) FOR it IN metrics]
ORDER BY ALL;
