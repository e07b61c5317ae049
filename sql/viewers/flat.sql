-- A symbol of the sources without stacks is a location too, under the source_id that none has.
INSERT INTO _viewer_frames BY NAME
SELECT 0 AS source_id, row_number() OVER () AS location_id, 0 AS inline_depth, symbol
FROM (SELECT DISTINCT symbol FROM _viewer_flat_costs);
