-- The format has no escapes. A semicolon would split a frame, and a line break its line.
CREATE OR REPLACE TEMP MACRO _folded_text(text) AS
    regexp_replace(replace(text, ';', ':'), '[\p{Cc}\p{Zl}\p{Zp}]', ' ', 'g');

-- A number that ends a line's last frame, after a space, would be read as the first count of a
-- differential. A function has one name wherever it is in a stack.
CREATE OR REPLACE TEMP TABLE _folded_sites AS
SELECT site_id, regexp_replace(_folded_text(symbol), ' ([0-9.]+ *)$', '_\1') AS name,
       dense_rank() OVER (ORDER BY name)::INTEGER AS name_id
FROM (SELECT DISTINCT site_id, symbol FROM _viewer_sites);

-- Stacks are merged and sorted as numbers, which take a tenth of the memory of their text.
CREATE OR REPLACE TEMP TABLE _folded_stacks AS
SELECT _folded_text(thread) AS thread,
       list_select((SELECT list(name_id ORDER BY site_id) FROM _folded_sites),
                   _viewer_site_ids(place_ids)) AS name_ids,
       sum(value) AS value
FROM _viewer_stacks
WHERE value > 0
GROUP BY 1, 2
ORDER BY 1, 2;

SET VARIABLE folded_names = (
    SELECT list(name ORDER BY name_id) FROM (SELECT DISTINCT name_id, name FROM _folded_sites));

CREATE OR REPLACE TEMP VIEW _folded_lines AS
SELECT concat(
    thread || ';', array_to_string(list_select(getvariable('folded_names'), name_ids), ';'),
    ' ', value, chr(10)) AS line
FROM _folded_stacks;
