-- The format has no escapes. A semicolon would split a frame, and a line break its line; a number
-- that ends the last frame, after a space, would be read as the first count of a differential.
CREATE OR REPLACE TEMP VIEW _folded_lines AS
WITH folded AS (
    SELECT value, array_to_string(
        list_transform(
            if(thread IS NULL, frames, list_prepend(thread, frames)),
            lambda frame: replace(frame, ';', ':')),
        ';') AS raw,
        regexp_replace(
            regexp_replace(raw, '[\p{Cc}\p{Zl}\p{Zp}]', ' ', 'g'), ' ([0-9.]+ *)$', '_\1') AS stack
    FROM (SELECT *, _viewer_symbols(_viewer_site_ids(place_ids)) AS frames FROM _viewer_stacks)
    WHERE value > 0
)
SELECT concat(stack, ' ', sum(value), chr(10)) AS line
FROM folded
GROUP BY stack
ORDER BY stack;
