-- The page's tables and charts, from call_stacks.sql, metrics.sql and timed.sql. The variables are
-- the limits of viewers/page/sections.py. Each view also counts what it leaves out.

CREATE OR REPLACE TEMP TABLE _page_diagnostics AS FROM diagnostics;

CREATE OR REPLACE TEMP VIEW _page_health AS
SELECT sources.*, coalesce(warnings, 0) AS warnings,
       concat('source ', source_id, ': ', parse_filename(path)) AS title
FROM sources LEFT JOIN (
    SELECT source_id, count_if(severity <> 'info') AS warnings FROM _page_diagnostics GROUP BY 1
) USING (source_id);

CREATE OR REPLACE TEMP VIEW _page_formats AS
SELECT coalesce(format, 'unknown') AS format, count(source_id) AS sources,
       sum(size_bytes) AS size_bytes, count(*) FILTER (status = 'partial') AS partial,
       count(*) FILTER (warnings > 0) AS warned, count(*) FILTER (source_id IS NULL) AS failed
FROM (FROM _page_health UNION ALL BY NAME SELECT format FROM failures)
GROUP BY 1
ORDER BY 1;

CREATE OR REPLACE TEMP MACRO _page_findings(severities) AS TABLE
SELECT *, count(*) OVER () AS total
FROM _page_diagnostics
WHERE list_contains(severities, severity)
ORDER BY list_position(severities, severity), source_id DESC, path, byte_offset, message
LIMIT getvariable('table_rows');

CREATE OR REPLACE TEMP VIEW _page_sources AS
SELECT *, count(*) OVER () AS total
FROM _page_health LEFT JOIN (
    SELECT source_id, string_agg(key || '=' || value, ', ' ORDER BY key, value) AS labels
    FROM labels
    GROUP BY source_id
) USING (source_id)
ORDER BY status = 'complete', warnings = 0, source_id DESC
LIMIT getvariable('table_rows');

CREATE OR REPLACE TEMP VIEW _page_top_symbols AS
WITH costliest AS (
    SELECT metric, symbol, sum(value) AS cost
    FROM _viewer_costs
    GROUP BY metric, symbol
    QUALIFY row_number() OVER (PARTITION BY metric ORDER BY cost DESC, symbol)
        <= getvariable('symbols')
)
SELECT metric, unit, total, sources, symbols, 1 - sum(cost) / total AS hidden_share,
       list({symbol: symbol, value: cost, share: cost / total} ORDER BY cost DESC, symbol) AS top
FROM _viewer_metrics JOIN costliest USING (metric)
GROUP BY metric, unit, total, sources, symbols, rank
ORDER BY rank;

-- The latest sources of a table: those that get a chart.
CREATE OR REPLACE TEMP MACRO _page_latest(relation) AS TABLE
SELECT source_id, title, count(*) OVER () AS sources
FROM _page_health SEMI JOIN query_table(relation) USING (source_id)
ORDER BY source_id DESC
LIMIT getvariable('panels');

CREATE OR REPLACE TEMP MACRO _page_latest_runs(relation) AS TABLE
SELECT *, count(*) OVER () AS runs
FROM _viewer_runs SEMI JOIN query_table(relation) USING (run_id)
ORDER BY run_id DESC
LIMIT getvariable('panels');

CREATE OR REPLACE TEMP TABLE _page_timed_runs AS FROM _page_latest_runs('_viewer_spans');

-- Kernels and copies have a lane for each queue, and the host's spans one for each thread and
-- category. The two sides each have their own limits, so that neither crowds out the other.
CREATE OR REPLACE TEMP VIEW _page_spans AS
SELECT run_id, span_id, name, track.on_device AS on_device, kind = 'kernel' AS is_kernel,
       {track: track, category: if(on_device, NULL, category)} AS lane,
       start_ns::HUGEINT - origin_ns AS start_ns, end_ns::HUGEINT - origin_ns AS end_ns
FROM _viewer_spans JOIN _page_timed_runs USING (run_id)
WHERE NOT track.is_around_work;

CREATE OR REPLACE TEMP TABLE _page_totals AS
SELECT run_id, on_device, lane, if(on_device, name, NULL) AS name, count(*) AS spans,
       count_if(is_kernel) AS kernels, sum(end_ns - start_ns) AS busy_ns,
       max(start_ns) AS last_start_ns
FROM _page_spans
GROUP BY 1, 2, 3, 4;

CREATE OR REPLACE TEMP TABLE _page_lanes AS
SELECT run_id, on_device, lane, row_number() OVER (ORDER BY run_id, lane) AS lane_id,
       if(on_device, concat(_viewer_group_name(lane.track), ', ', _viewer_track_name(lane.track)),
          concat('rank ' || lane.track.rank || ', ', _viewer_track_name(lane.track), ', ',
                 lane.category)) AS lane_name
FROM _page_totals
GROUP BY run_id, on_device, lane
QUALIFY row_number() OVER (PARTITION BY run_id, on_device ORDER BY sum(busy_ns) DESC, lane)
    <= getvariable('queues');

-- A bar for each span if there are few. Otherwise time is cut into steps of step_ns, and a bar
-- stands for the spans that start in one step in one lane.
CREATE OR REPLACE TEMP TABLE _page_sides AS
SELECT run_id, on_device, sum(kernels) AS kernels,
       greatest(count(DISTINCT lane) - getvariable('queues'), 0) AS hidden_lanes,
       getvariable('bars') // (count(DISTINCT lane) - hidden_lanes) AS steps,
       if(sum(spans) > getvariable('bars'), max(last_start_ns) // steps + 1, NULL) AS step_ns
FROM _page_totals
GROUP BY run_id, on_device;

-- Only a bar that is one span has an arrow.
CREATE OR REPLACE TEMP TABLE _page_launches AS
WITH drawn AS MATERIALIZED (
    SELECT span_id
    FROM _page_spans SEMI JOIN (FROM _page_sides WHERE step_ns IS NULL) USING (run_id, on_device)
)
SELECT launch.span_id, {queue: lane_name, start_ns: start_ns} AS launch
FROM (FROM _launches SEMI JOIN drawn USING (span_id) WHERE is_call) AS launch
JOIN _page_spans AS call ON call.span_id = origin_id
JOIN _page_lanes USING (run_id, lane);

CREATE OR REPLACE TEMP TABLE _page_timelines AS
WITH kernels AS (
    SELECT run_id, name, on_device,
           row_number() OVER (PARTITION BY run_id ORDER BY sum(busy_ns) DESC, name) AS kernel_rank
    FROM _page_totals
    WHERE on_device
    GROUP BY run_id, name, on_device
),
parts AS (
    SELECT lane_id, coalesce(start_ns // step_ns, span_id) AS step, name,
           min(start_ns) AS first_ns, max(end_ns) AS last_ns,
           count(*) AS spans, sum(end_ns - start_ns) AS busy_ns
    FROM _page_spans JOIN _page_lanes USING (run_id, on_device, lane)
    JOIN _page_sides USING (run_id, on_device)
    GROUP BY ALL
),
bars AS (
    SELECT run_id, lane_id, step, {
        queue: lane_name,
        kernel: first(coalesce(name, '') ORDER BY busy_ns DESC, name),
        kernel_rank: first(kernel_rank ORDER BY busy_ns DESC, name),
        start_ns: min(first_ns), end_ns: max(last_ns), launch: any_value(launch),
        dispatches: sum(spans), busy_ns: sum(busy_ns),
        busy_share: round(least(sum(busy_ns) / greatest(max(last_ns) - min(first_ns), 1), 1), 2)
    } AS bar
    FROM parts JOIN _page_lanes USING (lane_id) JOIN _page_sides USING (run_id, on_device)
    LEFT JOIN kernels USING (run_id, name, on_device)
    LEFT JOIN _page_launches ON span_id = if(step_ns IS NULL, step, NULL)
    GROUP BY run_id, lane_id, lane_name, step
),
charts AS (
    SELECT run_id, sum(kernels) AS dispatches, sum(hidden_lanes) AS hidden_lanes,
           max(step_ns) FILTER (on_device) AS step_ns,
           max(step_ns) FILTER (NOT on_device) AS host_step_ns
    FROM _page_sides
    GROUP BY run_id
),
devices AS (
    SELECT run_id, list({name: _viewer_device_name(timeline), busy_percent: busy_percent}
                        ORDER BY rank, device) AS devices
    FROM gpu_timeline AS timeline SEMI JOIN charts USING (run_id)
    WHERE busy_percent IS NOT NULL
    GROUP BY run_id
)
FROM (SELECT run_id, list(bar ORDER BY lane_id, step) AS bars FROM bars GROUP BY run_id)
JOIN charts USING (run_id) JOIN _page_timed_runs USING (run_id)
LEFT JOIN devices USING (run_id) LEFT JOIN _viewer_untimed USING (run_id)
ORDER BY run_id DESC;

-- A line with too many points keeps the extremes and the last of each step, so no peak is lost.
CREATE OR REPLACE TEMP VIEW _page_memory AS
WITH changes AS (
    SELECT run_id, title, runs, owner, pool, sequence, bytes,
           time_ns::HUGEINT - origin_ns AS since_ns,
           span_ns // getvariable('memory_steps') + 1 AS step_ns,
           count(*) OVER (PARTITION BY run_id, owner, pool) AS changes
    FROM _viewer_memory JOIN _page_latest_runs('_viewer_memory') USING (run_id)
),
kept AS (
    FROM changes
    WINDOW step AS (PARTITION BY run_id, owner, pool, since_ns // step_ns)
    QUALIFY changes <= 3 * getvariable('memory_steps') OR sequence IN (
        arg_min(sequence, (bytes, sequence)) OVER step,
        arg_max(sequence, (bytes, sequence)) OVER step,
        arg_max(sequence, (since_ns, sequence)) OVER step)
),
lines AS (
    SELECT run_id, title, runs, owner, pool, step_ns, changes, count(*) AS points, {
        name: concat(_viewer_device_name(owner), ', ', pool),
        times_ns: list(since_ns ORDER BY since_ns, sequence),
        bytes: list(bytes ORDER BY since_ns, sequence)
    } AS line
    FROM kept
    GROUP BY run_id, title, runs, owner, pool, step_ns, changes
)
SELECT run_id, title, runs, step_ns, sum(changes) AS changes, sum(points) AS points,
       list(line ORDER BY owner, pool) AS lines
FROM lines
GROUP BY ALL
ORDER BY run_id DESC;

CREATE OR REPLACE TEMP TABLE _page_reasons AS
SELECT source_id, coalesce(kernel, 'unattributed') AS kernel, reason,
       sum(stalled_samples) AS samples
FROM _stall_reasons
WHERE stalled_samples > 0
GROUP BY ALL;

CREATE OR REPLACE TEMP VIEW _page_stalls AS
WITH kernels AS (
    SELECT source_id, kernel, sum(samples) AS total,
           row_number() OVER (PARTITION BY source_id ORDER BY total DESC, kernel) AS rank,
           greatest(count(*) OVER (PARTITION BY source_id) - getvariable('symbols'), 0)
               AS hidden_kernels
    FROM _page_reasons
    GROUP BY source_id, kernel
)
SELECT source_id, title, sources, hidden_kernels,
       list({kernel: kernel, reason: reason, samples: samples, share: samples / total}
            ORDER BY rank, reason) AS bars
FROM _page_reasons JOIN kernels USING (source_id, kernel)
JOIN _page_latest('_page_reasons') USING (source_id)
WHERE rank <= getvariable('symbols')
GROUP BY ALL
ORDER BY source_id DESC;

-- A frame is a beginning of stacks, and its id a hash of that. No frame is wider than its caller,
-- so the widest frames make a tree, if ties go to the shallower.
CREATE OR REPLACE TEMP VIEW _page_flames AS
WITH stacks AS MATERIALIZED (
    SELECT metric, if(thread IS NULL, ['all'], ['all', thread]) || frames AS names,
           sum(value) AS value, max(len(frames)) > 1 AS has_callers
    FROM _viewer_call_stacks()
    WHERE value > 0
    GROUP BY ALL
),
entries AS (
    SELECT *, hash(concat(depth, ' ', name)) AS own_hash
    FROM (
        SELECT metric, value, has_callers, stack,
               unnest(names) AS name, unnest(range(len(names))) AS depth
        FROM (SELECT *, row_number() OVER () AS stack FROM stacks))
),
-- To hash each beginning anew would take time by the square of the depth.
frames AS (
    SELECT metric, depth, name, id, xor(id, own_hash) AS parent,
           sum(value) AS value, bool_or(has_callers) AS has_callers
    FROM (SELECT *, bit_xor(own_hash) OVER (PARTITION BY stack ORDER BY depth) AS id FROM entries)
    GROUP BY ALL
),
widest AS (
    SELECT *, count(*) OVER (PARTITION BY metric) AS all_frames,
           bool_or(has_callers) OVER (PARTITION BY metric) AS has_chains,
           row_number() OVER (
               PARTITION BY metric
               ORDER BY depth > getvariable('flame_depth'), value DESC, depth, id) AS place
    FROM frames
    QUALIFY place <= getvariable('flame_frames') AND depth <= getvariable('flame_depth')
)
SELECT metric, unit, all_frames, has_chains,
       list({id: id::VARCHAR, parent: if(depth = 0, '', parent::VARCHAR), name: name, depth: depth,
             value: value} ORDER BY place) AS frames
FROM widest JOIN _viewer_metrics USING (metric)
GROUP BY ALL
ORDER BY has_chains DESC, metric;
