-- The messages of a profile, from the tables of places.sql and stacks.sql. No id may be 0.

CREATE OR REPLACE TEMP TABLE _exported_locations AS
SELECT DISTINCT place_id, site_ids
FROM _viewer_places
WHERE place_id IN (SELECT unnest(place_ids) FROM _viewer_stacks WHERE value <> 0);

CREATE OR REPLACE TEMP TABLE _exported_sites AS
SELECT *, dense_rank() OVER (ORDER BY symbol, mangled_name, file) AS function_id,
       dense_rank() OVER (ORDER BY "binary" LIKE '[%' OR "binary" LIKE '%.so%', "binary")
           AS mapping_id
FROM (
    SELECT DISTINCT site_id, symbol, mangled_name, "binary", file, line
    FROM _viewer_sites
    WHERE site_id IN (SELECT unnest(site_ids) FROM _exported_locations));

-- The string table: the variable `words`, and every name. The empty string, one of the words, sorts
-- first and so gets the id 0 that the format requires.
CREATE OR REPLACE TEMP TABLE _exported_strings AS
SELECT text, row_number() OVER (ORDER BY text) - 1 AS id, bool_or(is_word) AS is_word
FROM (
    SELECT unnest(getvariable('words')) AS text, true AS is_word
    UNION ALL
    SELECT thread, false FROM _viewer_stacks
    UNION ALL
    SELECT unnest([symbol, mangled_name, "binary", file]), false FROM _exported_sites
)
WHERE text IS NOT NULL
GROUP BY text;

CREATE OR REPLACE TEMP MACRO _exported_string(wanted) AS
    (SELECT id FROM _exported_strings WHERE text = wanted);

-- pprof takes the first for the program, so libraries and the kernel come last.
CREATE OR REPLACE TEMP VIEW _exported_mappings AS
SELECT mapping_id, _exported_string("binary") AS filename
FROM (SELECT DISTINCT mapping_id, "binary" FROM _exported_sites)
ORDER BY mapping_id;

-- pprof rewrites a name that equals its system_name, so such a system_name is left out.
CREATE OR REPLACE TEMP VIEW _exported_functions AS
SELECT function_id, _exported_string(symbol) AS name,
       _exported_string(nullif(mangled_name, symbol)) AS system_name,
       _exported_string(file) AS filename
FROM (SELECT DISTINCT function_id, symbol, mangled_name, file FROM _exported_sites)
ORDER BY function_id;

CREATE OR REPLACE TEMP VIEW _exported_lines AS
SELECT place_id, min(mapping_id) AS mapping_id,
       list({function_id: function_id, line: line} ORDER BY depth) AS lines
FROM (
    SELECT place_id, unnest(site_ids) AS site_id, generate_subscripts(site_ids, 1) AS depth
    FROM _exported_locations)
JOIN _exported_sites USING (site_id)
GROUP BY place_id
ORDER BY place_id;

-- A sample has a cost for every metric.
CREATE OR REPLACE TEMP VIEW _exported_samples AS
SELECT place_ids, _exported_string(thread) AS thread,
       list_transform(getvariable('metrics'), lambda name: coalesce(costs[name], 0)::BIGINT)
           AS costs
FROM (
    SELECT thread, place_ids, map(list(metric), list(value)) AS costs
    FROM _viewer_stacks
    WHERE value <> 0
    GROUP BY ALL)
ORDER BY thread, place_ids;
