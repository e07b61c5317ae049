-- The sources, their labels and their health. Here and in the other scripts of this folder, the
-- variables are the limits of viewers/page/parts.py, and each view counts what it leaves out.

CREATE OR REPLACE TEMP TABLE _page_diagnostics AS FROM diagnostics;

CREATE OR REPLACE TEMP VIEW _page_health AS
SELECT sources.*, coalesce(warnings, 0) AS warnings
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

CREATE OR REPLACE TEMP MACRO _page_diagnostics_of(severities) AS TABLE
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

CREATE OR REPLACE TEMP TABLE _page_cut_short AS
SELECT source_id, run_id, path FROM counted_sources WHERE status = 'partial';

-- One row per run: what a menu says of it. A label that all runs have tells none from another.
CREATE OR REPLACE TEMP TABLE _page_runs AS
WITH telling AS (
    SELECT run_id, key || '=' || value AS label
    FROM _run_labels
    QUALIFY count(*) OVER (PARTITION BY key, value) < (SELECT count(DISTINCT run_id) FROM sources)
),
files AS (
    SELECT run_id, parse_filename(arg_min(path, source_id)) AS file FROM sources GROUP BY run_id
)
SELECT run_id, file, labels, coalesce(cut_short, []) AS cut_short
FROM files
LEFT JOIN (SELECT run_id, string_agg(label, ', ' ORDER BY label) AS labels FROM telling GROUP BY 1)
    USING (run_id)
LEFT JOIN (
    SELECT run_id, list(path ORDER BY source_id) AS cut_short FROM _page_cut_short GROUP BY 1
) USING (run_id);

CREATE OR REPLACE TEMP MACRO _page_title(noun, id, file, labels) AS
    concat(noun, ' ', id, ': ', file, ' (' || labels || ')');

-- The latest of the runs in a table: those that get a chart.
CREATE OR REPLACE TEMP MACRO _page_latest_runs(relation) AS TABLE
SELECT run_id, _page_title('run', run_id, file, labels) AS title, cut_short,
       count(*) OVER () AS runs
FROM _page_runs SEMI JOIN query_table(relation) USING (run_id)
ORDER BY run_id DESC
LIMIT getvariable('panels');
