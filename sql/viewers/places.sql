-- Numbers, from 1, for what the sources' stacks have in common. A site is a function and a line,
-- and a place is a location's sites, the innermost first.

-- An aggregate: the ids, by position. Sorting a list of integers is far quicker than ORDER BY.
CREATE OR REPLACE TEMP MACRO _viewer_in_order(position, id) AS list_transform(
    list_sort(list((position::BIGINT << 32) + id)), lambda entry: (entry & 4294967295)::INTEGER);

CREATE OR REPLACE TEMP TABLE _viewer_sites AS
SELECT *,
       dense_rank() OVER (ORDER BY symbol, mangled_name, "binary", file, line, namesake) AS site_id
FROM _viewer_frames;

CREATE OR REPLACE TEMP TABLE _viewer_places AS
SELECT *, dense_rank() OVER (ORDER BY site_ids) AS place_id
FROM (
    SELECT source_id, location_id, _viewer_in_order(inline_depth, site_id) AS site_ids
    FROM _viewer_sites
    GROUP BY ALL);

-- Each stack's places, leaf first.
CREATE OR REPLACE TEMP MACRO _viewer_placed_stacks() AS TABLE
SELECT source_id, stack_id, _viewer_in_order(position, place_id) AS place_ids
FROM (
    SELECT source_id, stack_id, unnest(location_ids) AS location_id,
           generate_subscripts(location_ids, 1) AS position
    FROM _stacks)
JOIN _viewer_places USING (source_id, location_id)
GROUP BY ALL;

-- The sites of a stack's places, root first.
CREATE OR REPLACE TEMP MACRO _viewer_site_ids(place_ids) AS list_reverse(flatten(list_select(
    (SELECT list(site_ids ORDER BY place_id)
     FROM (SELECT DISTINCT place_id, site_ids FROM _viewer_places)),
    place_ids)));
