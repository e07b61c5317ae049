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

CREATE OR REPLACE TEMP VIEW _page_timed AS FROM _viewer_dispatches WHERE is_timed;

-- A bar for each dispatch if there are few. Otherwise time is cut into steps of step_ns, and a bar
-- stands for the dispatches that start in one step on one queue.
CREATE OR REPLACE TEMP VIEW _page_timelines AS
WITH runs AS MATERIALIZED (
    SELECT source_id, dispatch_id, kernel, first_source_id, (device, executor, queue) AS lane,
           concat(_viewer_device_name(device), ', ', _viewer_queue_name(executor, queue))
               AS queue_name,
           start_ns::HUGEINT - origin_ns AS start_ns, end_ns::HUGEINT - origin_ns AS end_ns
    FROM _page_timed JOIN _viewer_time_spans USING (source_id)
    SEMI JOIN _page_latest('_page_timed') USING (source_id)
),
lanes AS (
    SELECT source_id, lane, row_number() OVER (
        PARTITION BY source_id ORDER BY sum(end_ns - start_ns) DESC, lane) AS rank
    FROM runs
    GROUP BY source_id, lane
    QUALIFY rank <= getvariable('queues')
),
kernels AS (
    SELECT source_id, kernel, row_number() OVER (
        PARTITION BY source_id ORDER BY sum(end_ns - start_ns) DESC, kernel) AS kernel_rank
    FROM runs
    GROUP BY source_id, kernel
),
charts AS (
    SELECT source_id, min(first_source_id) AS first_source_id, count(*) AS dispatches,
           greatest(count(DISTINCT lane) - getvariable('queues'), 0) AS hidden_queues,
           getvariable('bars') // (count(DISTINCT lane) - hidden_queues) AS steps,
           if(count(*) > getvariable('bars'), max(start_ns) // steps + 1, NULL) AS step_ns
    FROM runs
    GROUP BY source_id
),
parts AS (
    SELECT source_id, lane, queue_name, coalesce(start_ns // step_ns, dispatch_id) AS step, kernel,
           min(start_ns) AS first_ns, max(end_ns) AS last_ns,
           count(*) AS dispatches, sum(end_ns - start_ns) AS busy_ns
    FROM runs SEMI JOIN lanes USING (source_id, lane) JOIN charts USING (source_id)
    GROUP BY ALL
),
bars AS (
    SELECT source_id, lane, step, {
        queue: queue_name,
        kernel: first(kernel ORDER BY busy_ns DESC, kernel),
        kernel_rank: first(kernel_rank ORDER BY busy_ns DESC, kernel),
        start_ns: min(first_ns), end_ns: max(last_ns),
        dispatches: sum(dispatches), busy_ns: sum(busy_ns),
        busy_share: round(least(sum(busy_ns) / greatest(max(last_ns) - min(first_ns), 1), 1), 2)
    } AS bar
    FROM parts JOIN kernels USING (source_id, kernel)
    GROUP BY source_id, lane, queue_name, step
)
FROM (SELECT source_id, list(bar ORDER BY lane, step) AS bars FROM bars GROUP BY source_id)
JOIN charts USING (source_id) JOIN _page_latest('_page_timed') USING (source_id)
JOIN (SELECT source_id, count_if(NOT is_timed) AS untimed FROM _viewer_dispatches GROUP BY 1)
    USING (source_id)
ORDER BY source_id DESC;

-- A line with too many points keeps the extremes and the last of each step, so no peak is lost.
CREATE OR REPLACE TEMP VIEW _page_memory AS
WITH changes AS (
    SELECT source_id, device, kind, row_index, bytes, time_ns::HUGEINT - origin_ns AS since_ns,
           span_ns // getvariable('memory_steps') + 1 AS step_ns,
           count(*) OVER (PARTITION BY source_id, device, kind) AS changes
    FROM _viewer_balances JOIN _viewer_time_spans USING (source_id)
    SEMI JOIN _page_latest('_viewer_balances') USING (source_id)
),
kept AS (
    FROM changes
    WINDOW step AS (PARTITION BY source_id, device, kind, since_ns // step_ns)
    QUALIFY changes <= 3 * getvariable('memory_steps') OR row_index IN (
        arg_min(row_index, (bytes, row_index)) OVER step,
        arg_max(row_index, (bytes, row_index)) OVER step,
        arg_max(row_index, (since_ns, row_index)) OVER step)
),
lines AS (
    SELECT source_id, device, kind, step_ns, changes, count(*) AS points, {
        name: concat(_viewer_device_name(device), ', ', kind),
        times_ns: list(since_ns ORDER BY since_ns, row_index),
        bytes: list(bytes ORDER BY since_ns, row_index)
    } AS line
    FROM kept
    GROUP BY source_id, device, kind, step_ns, changes
)
SELECT source_id, title, sources, step_ns, sum(changes) AS changes, sum(points) AS points,
       list(line ORDER BY device, kind) AS lines
FROM lines JOIN _page_latest('_viewer_balances') USING (source_id)
GROUP BY ALL
ORDER BY source_id DESC;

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
    SELECT metric, ['all', thread] || frames AS names, sum(value) AS value
    FROM _viewer_call_stacks()
    WHERE value > 0
    GROUP BY ALL
),
frames AS (
    SELECT metric, depth, names[depth + 1] AS name, hash(names[:depth + 1]) AS id,
           hash(names[:depth]) AS parent, sum(value) AS value
    FROM (SELECT *, unnest(range(len(names))) AS depth FROM stacks)
    GROUP BY ALL
),
widest AS (
    SELECT *, count(*) OVER (PARTITION BY metric) AS all_frames,
           max(depth) OVER (PARTITION BY metric) > 2 AS has_chains,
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
