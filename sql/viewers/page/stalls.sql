-- Each kernel's stalls by reason, for the latest sources that have any. A run's sources stay apart,
-- as one may count samples and another cycles.
CREATE OR REPLACE TEMP TABLE _page_reasons AS
SELECT source_id, coalesce(kernel, 'unattributed') AS kernel, reason,
       sum(stalled_samples) AS samples
FROM _stall_reasons
WHERE stalled_samples > 0
GROUP BY ALL;

CREATE OR REPLACE TEMP VIEW _page_stalls AS
WITH latest AS (
    SELECT source_id, count(*) OVER () AS sources,
           _page_title('source', source_id, parse_filename(path), labels) AS title,
           if(status = 'partial', [path], []) AS cut_short
    FROM sources JOIN _page_runs USING (run_id) SEMI JOIN _page_reasons USING (source_id)
    ORDER BY source_id DESC
    LIMIT getvariable('panels')
),
kernels AS (
    SELECT source_id, kernel, sum(samples) AS total,
           list({reason: reason, samples: samples} ORDER BY reason) AS parts
    FROM _page_reasons
    GROUP BY source_id, kernel
),
bars AS (
    SELECT source_id, count(*) AS all_kernels, sum(total) AS total,
           list({kernel: kernel, total: total, parts: parts} ORDER BY total DESC, kernel)
               [:getvariable('symbols')] AS kernels
    FROM kernels
    GROUP BY source_id
),
reasons AS (
    SELECT source_id, list({reason: reason, samples: samples} ORDER BY samples DESC, reason)
               AS reasons
    FROM (SELECT source_id, reason, sum(samples) AS samples FROM _page_reasons GROUP BY ALL)
    GROUP BY source_id
)
FROM latest JOIN bars USING (source_id) JOIN reasons USING (source_id)
ORDER BY source_id DESC;
