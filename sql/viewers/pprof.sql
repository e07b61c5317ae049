-- The string table: the variable `words`, and every name in _viewer_stacks. The empty string,
-- one of the words, sorts first and so gets the id 0 that the format requires.
CREATE OR REPLACE TEMP TABLE _exported_strings AS
SELECT text, row_number() OVER (ORDER BY text) - 1 AS id,
       bool_or(role = 'word') AS is_word, bool_or(role = 'frame') AS is_frame
FROM (
    SELECT unnest(getvariable('words')) AS text, 'word' AS role
    UNION ALL
    SELECT thread, 'thread' FROM _viewer_stacks WHERE thread IS NOT NULL
    UNION ALL
    SELECT unnest(frames), 'frame' FROM _viewer_stacks
)
GROUP BY text;

-- A function's id must not be 0.
CREATE OR REPLACE TEMP VIEW _exported_functions AS
SELECT id + 1 AS id, id AS name, text FROM _exported_strings WHERE is_frame ORDER BY id;

-- A sample lists its leaf first, and has a cost for every metric: here 0 for all but its own.
CREATE OR REPLACE TEMP VIEW _exported_samples AS
WITH frames AS (
    SELECT rowid AS stack, unnest(frames) AS text, generate_subscripts(frames, 1) AS depth
    FROM _viewer_stacks
),
located AS (
    SELECT stack,
           list_transform(list_reverse_sort(list([depth, id])), lambda pair: pair[2]) AS locations
    FROM frames JOIN _exported_functions USING (text)
    GROUP BY stack
)
SELECT locations, threads.id AS thread,
       list_transform(getvariable('metrics'), lambda name: if(name = metric, value::BIGINT, 0))
           AS costs
FROM _viewer_stacks
JOIN located ON stack = _viewer_stacks.rowid
LEFT JOIN _exported_strings AS threads ON threads.text = _viewer_stacks.thread
ORDER BY metric, thread, locations;
