-- From regions to lines, by the rules of llvm-cov's SegmentBuilder and LineCoverageStats.
--
-- A scope is the text whose regions are laid over each other: a file, or for the summary one
-- function. Regions of a scope with one start and one stop are an area, and their counts add up. A
-- line's count is the largest of the area that wraps into it and of those that start on it:
--
--     1  int f(int x) {      A starts           A
--     2    if (x) {          B starts, in A     max(A, B)
--     3      g();                               B
--     4    }                 B stops            B
--     5  }                   A stops            A

-- The table named has regions, with their scope. Areas are numbered outer before inner. Of the
-- kinds in an area only the first counts, or a macro that is just another would count twice.
CREATE MACRO _llvm_areas(scoped) AS TABLE
SELECT scope, start, stop, kind, _llvm_paired(scope, row_number() OVER in_order) AS area,
       lead(start) OVER in_order AS next_start
FROM query_table(scoped)
WHERE kind < _llvm_kind('branch')
WINDOW in_order AS (PARTITION BY scope ORDER BY start, stop DESC, kind DESC)
QUALIFY next_start IS DISTINCT FROM start OR lead(stop) OVER in_order <> stop;

-- The areas that each group ran.
CREATE MACRO _llvm_area_counts(scoped, areas, counts) AS TABLE
SELECT group_id, area, _llvm_as_count(sum(count)) AS count
FROM query_table(scoped)
JOIN query_table(counts) USING (function_key, expression)
JOIN query_table(areas) USING (scope, start, stop, kind)
GROUP BY ALL;

-- The places where a line's count may rise: the start of the innermost area that starts there,
-- unless that is a gap. An empty area shows the one around it. If there is none it shows itself,
-- up to the next.
CREATE MACRO _llvm_entries(areas) AS TABLE
WITH empty AS (FROM query_table(areas) WHERE start = stop),
enclosed AS (
    SELECT empty.*, max(around.area) AS shown_area, arg_max(around.kind, around.area) AS shown_kind,
           empty.kind = _llvm_kind('skipped') OR empty.next_start IS NULL AS is_skipped
    FROM empty LEFT JOIN query_table(areas) AS around
        ON around.scope = empty.scope AND around.start <= empty.start AND empty.start < around.stop
    GROUP BY ALL
)
SELECT scope, start, area, kind, NULL::BIGINT AS lasts_until
FROM query_table(areas)
WHERE start < stop AND next_start IS DISTINCT FROM start AND kind <> _llvm_kind('gap')
UNION ALL
SELECT scope, start, coalesce(shown_area, area),
       if(is_skipped, _llvm_kind('skipped'), coalesce(shown_kind, kind)),
       if(shown_area IS NULL AND NOT is_skipped, next_start, NULL)
FROM enclosed
WHERE kind <> _llvm_kind('gap');

-- The area that wraps into each line: of those that are open, the last to have started. But where
-- areas cross rather than nest, llvm-cov goes on, once any has stopped, with the next that will
-- stop before another starts.
CREATE MACRO _llvm_wrapping_areas(areas) AS TABLE
WITH open AS (
    SELECT area, stop, unnest(range(_llvm_paired(scope, _llvm_line_of(start)) + 1,
                                    _llvm_paired(scope, _llvm_line_of(stop)) + 1)) AS key
    FROM query_table(areas)
    WHERE _llvm_line_of(start) < _llvm_line_of(stop)
),
innermost AS MATERIALIZED (
    SELECT scope, _llvm_low_half(key) AS line, area, kind, first_stop,
           stop > first_stop AS is_crossed
    FROM (SELECT key, max(area) AS area, min(stop) AS first_stop FROM open GROUP BY key)
    JOIN (FROM query_table(areas) WHERE _llvm_line_of(start) < _llvm_line_of(stop)) USING (area)
),
crossed AS (
    SELECT scope, line, first_stop, _llvm_place(line, 0) AS here FROM innermost WHERE is_crossed
),
nearby AS (
    SELECT scope, line, first_stop,
           max(start) FILTER (start < here) AS last_start,
           max(stop) FILTER (stop < here) AS last_stop,
           min(start) FILTER (start > here) AS first_start,
           max((area, kind)) FILTER (stop = first_stop AND start < here) AS stopping
    FROM crossed JOIN query_table(areas) USING (scope)
    GROUP BY ALL
),
exceptions AS (
    SELECT scope, line, stopping[1] AS area, stopping[2] AS kind
    FROM nearby
    WHERE last_stop > last_start AND coalesce(first_stop <= first_start, true)
)
SELECT scope, line, area, kind FROM innermost ANTI JOIN exceptions USING (scope, line)
UNION ALL
FROM exceptions;

-- For each line that has a count, the areas whose largest it is. The area is NULL if it adds only
-- that the line has one. A line that opens with skipped text has no count unless code starts on it.
CREATE MACRO _llvm_line_areas(areas) AS TABLE
WITH entries AS MATERIALIZED (SELECT *, _llvm_line_of(start) AS line FROM _llvm_entries(areas)),
counted AS NOT MATERIALIZED (FROM entries WHERE kind <> _llvm_kind('skipped')),
edges AS (SELECT scope, unnest([start, stop]) AS place FROM query_table(areas)),
skipped AS (
    SELECT scope, line FROM (FROM entries WHERE kind = _llvm_kind('skipped')) AS skip
    ANTI JOIN edges ON edges.scope = skip.scope AND _llvm_line_of(place) = line AND place < start
    ANTI JOIN counted USING (scope, line)
)
SELECT scope, line, if(kind = _llvm_kind('gap'), NULL, area) AS area FROM counted
UNION ALL
SELECT scope, line, area
FROM (FROM _llvm_wrapping_areas(areas) WHERE kind <> _llvm_kind('skipped')
      UNION ALL BY NAME
      SELECT scope, area, unnest(range(line + 1, _llvm_line_of(lasts_until) + 1))::UINTEGER AS line
      FROM entries WHERE lasts_until IS NOT NULL)
ANTI JOIN skipped USING (scope, line);

-- The lines that each group ran.
CREATE MACRO _llvm_hit_lines(line_areas, area_counts) AS TABLE
SELECT group_id, scope, line, max(count) AS count
FROM query_table(line_areas) JOIN query_table(area_counts) USING (area)
GROUP BY ALL;

-- Those, and the lines that it did not. The table scopes has each group's.
CREATE MACRO _llvm_all_lines(scopes, line_areas, area_counts) AS TABLE
SELECT group_id, scope, line, coalesce(max(count), 0) AS count
FROM query_table(line_areas)
JOIN query_table(scopes) USING (scope)
LEFT JOIN query_table(area_counts) USING (group_id, area)
GROUP BY ALL;

-- The functions whose lines are the same in their file's scope as in their own, so that an export
-- need not count them twice. No other region touches those lines, and none in the file is empty.
CREATE MACRO _llvm_solitary_functions(regions) AS TABLE
WITH spans AS (
    SELECT file_key, function_key, file_id, bool_or(start = stop) AS has_empty,
           _llvm_line_of(min(start)) AS first_line, _llvm_line_of(max(stop)) AS last_line
    FROM query_table(regions)
    GROUP BY file_key, function_key, file_id
)
SELECT function_key, file_key FROM spans
WINDOW earlier AS (PARTITION BY file_key ORDER BY first_line
                   ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
QUALIFY file_id = 0 AND NOT bool_or(has_empty) OVER (PARTITION BY file_key)
    AND coalesce(max(last_line) OVER earlier < first_line, true)
    AND coalesce(last_line < lead(first_line) OVER earlier, true);

CREATE MACRO _llvm_group_files(members, files) AS TABLE
SELECT group_id, file_key AS scope, path
FROM (SELECT DISTINCT group_id, program FROM query_table(members))
JOIN (SELECT DISTINCT program, file_key, path FROM query_table(files)) USING (program);
