-- Call stacks as lists of frame ids, from which the page builds each view of a flame graph. The
-- table _page_sides gives each run its side, base or head, and the label of its workload.

-- A frame is a function, inlined or not. Ids count from 1.
CREATE OR REPLACE TEMP TABLE _page_sites AS
SELECT *, _page_function_name(symbol, namesake) AS name,
       symbol IN ("binary", '[' || "binary" || ']') AND starts_with(symbol, '[') AS is_unnamed,
       dense_rank() OVER (ORDER BY name, is_inlined) AS frame_id
FROM _viewer_sites
WHERE source_id <> 0;

CREATE OR REPLACE TEMP VIEW _page_frames AS
SELECT frame_id, name, is_inlined, _only_value("binary") AS "binary",
       bool_and(is_unnamed) AS is_unnamed
FROM _page_sites
GROUP BY ALL;

-- The binaries whose functions have names in some recordings, and none at all in others.
CREATE OR REPLACE TEMP VIEW _page_partly_named AS
SELECT "binary"
FROM (SELECT "binary", bool_and(is_unnamed) AS has_no_names
      FROM _page_sites GROUP BY source_id, "binary")
GROUP BY "binary"
HAVING min(has_no_names) <> max(has_no_names);

-- A comparison sets each workload's mean run against that of the other side. Where no workload has
-- a metric on both sides, the head's runs are added up.
CREATE OR REPLACE TEMP TABLE _page_weights AS
WITH measured AS (
    SELECT DISTINCT metric, label, side, run_id, source_id
    FROM _viewer_costs JOIN sources USING (source_id) JOIN _page_sides USING (run_id)
    WHERE has_stacks
),
matched AS (
    SELECT *, count(DISTINCT side) OVER (PARTITION BY metric, label) = 2 AS is_matched,
           count(DISTINCT run_id) OVER (PARTITION BY metric, label, side) AS repeats
    FROM measured
)
SELECT metric, side, run_id, source_id, bool_or(is_matched) OVER (PARTITION BY metric) AS is_diff,
       if(is_diff, 1 / repeats, 1) AS weight
FROM matched
QUALIFY if(is_diff, is_matched, side = 'head');

-- A negative cost, as a profile of differences has, is a positive one of the other side.
CREATE OR REPLACE TEMP TABLE _page_placed_costs AS
SELECT metric, thread, place_ids, bool_or(value < 0) AS has_negatives,
       sum(if((side = 'base') = (value > 0), abs(value) * weight, 0)) AS base,
       sum(if((side = 'head') = (value > 0), abs(value) * weight, 0)) AS head
FROM _viewer_placed_costs() JOIN _page_weights USING (source_id, metric)
WHERE value <> 0
GROUP BY ALL;

SET VARIABLE frames_of_places = (
    SELECT list(frame_ids ORDER BY place_id)
    FROM (
        SELECT place_id, coalesce(any_value(frame_ids), []) AS frame_ids
        FROM _viewer_places LEFT JOIN (
            SELECT source_id, location_id, _viewer_in_order(inline_depth, frame_id) AS frame_ids
            FROM _page_sites
            GROUP BY ALL
        ) USING (source_id, location_id)
        GROUP BY place_id));

-- Stacks begin at the root.
CREATE OR REPLACE TEMP TABLE _page_whole_stacks AS
SELECT metric, thread,
       list_reverse(flatten(list_select(getvariable('frames_of_places'), place_ids))) AS frame_ids,
       sum(base) AS base, sum(head) AS head
FROM _page_placed_costs
GROUP BY 1, 2, 3;

-- Past the limit, the lightest stacks keep only their leaf, under the frame 0. So totals and self
-- costs stay whole. Stacks are in order, as like neighbours compress well.
CREATE OR REPLACE TEMP TABLE _page_stacks AS
WITH lightest AS (
    SELECT rowid AS stack FROM _page_whole_stacks
    QUALIFY sum(len(frame_ids)) OVER (PARTITION BY metric ORDER BY base + head DESC, rowid)
        > getvariable('stack_frames')
)
SELECT metric, thread, if(stack IS NULL, frame_ids, [0] || frame_ids[-1:]) AS frame_ids,
       sum(base) AS base, sum(head) AS head, count(stack) AS cut_stacks
FROM _page_whole_stacks AS whole LEFT JOIN lightest ON stack = whole.rowid
GROUP BY 1, 2, 3
ORDER BY 1, 3, 2;

CREATE OR REPLACE TEMP VIEW _page_flames AS
WITH stacks AS (
    SELECT metric, max(len(frame_ids)) > 1 AS has_callers, sum(cut_stacks) AS cut_stacks,
           sum(base + head) FILTER (cut_stacks > 0) / sum(base + head) AS cut_share
    FROM _page_stacks
    GROUP BY metric
),
sides AS (
    SELECT metric, is_diff, count(DISTINCT run_id) FILTER (side = 'base') AS base_runs,
           count(DISTINCT run_id) FILTER (side = 'head') AS head_runs
    FROM _page_weights
    GROUP BY ALL
)
SELECT * REPLACE (coalesce(cut_short, []) AS cut_short),
       metric IN (SELECT metric FROM _page_placed_costs WHERE has_negatives) AS has_negatives
FROM _viewer_metrics JOIN stacks USING (metric) JOIN sides USING (metric)
LEFT JOIN _page_cut_short_costs USING (metric)
ORDER BY has_callers DESC, rank;
