CREATE MACRO _sample_profile_site(line_offset, discriminator) AS
    concat(line_offset, '.' || nullif(discriminator, 0));

-- The inlined calls that lead to a node, as `3 @ apply:1 @ step`; NULL if there are none.
CREATE MACRO _sample_profile_path(offsets, discriminators, callees) AS nullif(array_to_string(
    list_transform(callees, lambda callee, i:
        _sample_profile_site(offsets[i], discriminators[i]) || ' @ ' || callee), ':'), '');

-- One row per function of a profile, and per call that is inlined into one.
--   inlined: The calls that lead to it, each a location and a callee, as `3 @ apply:1.2 @ step`.
--            NULL for the function itself.
--   demangled: The function, for people to read.
CREATE VIEW sample_profile_functions AS
SELECT node.source_id, function, demangled,
       _sample_profile_path(call_offsets, call_discriminators, callees) AS inlined,
       total_samples, head_samples, checksum, attributes
FROM sample_profile_nodes AS node JOIN sample_profile_names AS own
    ON node.source_id = own.source_id AND function = name;

-- One row per line of a row of sample_profile_functions, and per call target of a line.
--   inlined: As in sample_profile_functions.
--   line_offset: From the function's first line, or a probe's index.
--   discriminator: Tells apart the blocks of one line.
--   target: The function that is called; NULL for the line itself.
--   count: The samples of the line or the call.
CREATE VIEW sample_profile_lines AS
SELECT source_id, function,
       _sample_profile_path(call_offsets, call_discriminators, callees) AS inlined,
       unnest(line_offsets) AS line_offset, unnest(discriminators) AS discriminator,
       unnest(targets) AS target, unnest(counts) AS count
FROM sample_profile_nodes;

CREATE VIEW _sample_profile_listed_symbols AS
SELECT source_id, names
FROM sample_profile_headers JOIN sample_profile_symbol_lists USING (list_id);

-- A total weighs each sample by the code that it stands for, so it is no number of samples taken.
CREATE VIEW _sample_profile_hotspots AS
SELECT source_id, demangled AS symbol, 'total_samples' AS metric, 'samples' AS unit,
       sum(total_samples) AS value
FROM sample_profile_functions
WHERE inlined IS NULL
GROUP BY ALL;

CREATE VIEW _sample_profile_call_targets AS
SELECT line.source_id, 'sample_profile' AS kind, function AS caller,
       concat(inlined || ':', _sample_profile_site(line_offset, discriminator)) AS site, target,
       sum(count) AS count, own.demangled AS caller_demangled, callee.demangled AS target_demangled
FROM sample_profile_lines AS line
    JOIN sample_profile_names AS own ON line.source_id = own.source_id AND function = own.name
    JOIN sample_profile_names AS callee
        ON line.source_id = callee.source_id AND target = callee.name
GROUP BY ALL;
