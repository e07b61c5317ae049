-- One row per span of addresses and frame of its inline stack.
--   depth: 0 for the leaf; each frame is inlined into the next.
--   function: Its linkage name or, failing that, its plain one.
--   demangled: The same, for people to read.
--   start_line: Where the function is declared; 0 if unknown.
--   line: The line in it; 0 if unknown.
--   discriminator: That line's discriminator, as stored.
--   source_file: The file that holds the line.
CREATE VIEW perf_frames AS
SELECT binary_id, build_id, start_address, end_address, unnest(range(len(lines))) AS depth,
       unnest(functions) AS function, unnest(demangled_functions) AS demangled,
       unnest(start_lines) AS start_line, unnest(lines) AS line,
       unnest(discriminators) AS discriminator, unnest(source_files) AS source_file
FROM perf_address_spans JOIN perf_binaries USING (binary_id);

-- The name under which a function's parts and clones are one in a sample profile.
CREATE MACRO _perf_canonical_name(name) AS regexp_replace(regexp_replace(regexp_replace(name,
    '(.*)\.cold', '\1'), '(.*)\.llvm\.\d+', '\1'), '(.*)\.__part\.\d+', '\1');

-- One row per function of the selected recordings' binaries, under the name that perf shows.
CREATE VIEW _perf_functions AS
SELECT binary_id, address AS function_start, address + size_bytes AS function_end, name, demangled,
       namesake, is_function
FROM _in_use('perf_symbols', 'perf_file_binaries', binary_id)
WHERE is_preferred;

-- The functions as AutoFDO has them: without labels and stubs, and under the name that comes first.
CREATE VIEW _perf_compiled_functions AS
SELECT binary_id, address AS function_start, address + size_bytes AS function_end, name, demangled
FROM _in_use('perf_symbols', 'perf_file_binaries', binary_id)
WHERE is_function AND NOT is_alias;

-- A place with no time has the last code that was put there.
CREATE MACRO _perf_end_of_time() AS 18446744073709551615;

-- The rows of `places`, which have a source_id, file_id, file_offset and time_ns, each with its
-- binary_id, its link-time address, and its row of `functions`. What is unknown is NULL.
CREATE MACRO _perf_symbolize(places, functions := '_perf_functions') AS TABLE
WITH in_binaries AS (
    SELECT place.*, binary_id, try(file_offset - base_offset) AS own_offset
    FROM query_table(places) AS place LEFT JOIN perf_file_binaries USING (source_id, file_id)
),
linked AS (
    SELECT place.* EXCLUDE (own_offset),
           coalesce(try(own_offset - segment.file_offset + segment.address), load.address)
               AS address
    FROM in_binaries AS place
        ASOF LEFT JOIN perf_segments AS segment
            ON place.binary_id = segment.binary_id AND own_offset >= segment.file_offset
        ASOF LEFT JOIN perf_code_loads AS load
            ON place.binary_id = load.binary_id AND own_offset = load.file_offset
                AND coalesce(time_ns, _perf_end_of_time()) >= loaded_ns
)
SELECT linked.*,
       if(address < function_end, COLUMNS(function.* EXCLUDE (binary_id)), NULL)
FROM linked ASOF LEFT JOIN query_table(functions) AS function
    ON linked.binary_id = function.binary_id AND address >= function_start;

CREATE MACRO _perf_block(address) AS (address >> 8)::BIGINT;

-- The rows of `places`, which have a binary_id and an address, each with its span's lists.
CREATE MACRO _perf_with_frames(places) AS TABLE
-- Spans do not overlap, so each is listed under the 256-byte blocks that it touches. The plain
-- DuckDB shell may run an ASOF join as a nested loop, and a sweep would mix all sources.
WITH blocks AS (
    SELECT binary_id AS block_binary_id, start_address, end_address,
           unnest(generate_series(_perf_block(start_address), _perf_block(end_address))) AS block
    FROM perf_address_spans
)
SELECT * EXCLUDE (start_address, end_address, unit_id)
FROM (
    SELECT place.*, start_address
    FROM query_table(places) AS place LEFT JOIN blocks
        ON binary_id = block_binary_id AND _perf_block(address) = block
            AND address >= start_address AND address < end_address
) LEFT JOIN perf_address_spans USING (binary_id, start_address);

-- One row per mapped file and reason why some of its DWARF is not in the lake.
CREATE VIEW _perf_unread_dwarf AS
SELECT DISTINCT source_id, binary_id, format('no lines from {}: {}', debug_path, problem) AS message
FROM perf_file_binaries JOIN perf_binaries USING (binary_id) JOIN (
    SELECT source_id, binary_id, dwarf_problem AS problem
    FROM perf_file_binaries JOIN perf_binaries USING (binary_id)
    UNION ALL
    SELECT source_id, binary_id, problem FROM shared_sets JOIN perf_units ON share_id = unit_id
) USING (source_id, binary_id)
WHERE problem IS NOT NULL;
