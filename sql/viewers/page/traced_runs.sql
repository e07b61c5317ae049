-- The runs that have spans or memory events. The latest are drawn, until the page has its fill of
-- spans; the very latest is, however many it has.
CREATE OR REPLACE TEMP TABLE _page_traced_runs AS
WITH counts AS (
    SELECT run_id, sum(spans) AS spans
    FROM (SELECT run_id, count(*) AS spans FROM _spans WHERE end_ns IS NOT NULL GROUP BY run_id
          UNION ALL
          SELECT DISTINCT run_id, 0 FROM memory_usage JOIN sources USING (source_id))
    GROUP BY run_id
)
SELECT run_id, row_number() OVER latest <= getvariable('panels')
           AND sum(spans) OVER latest - spans < getvariable('spans') AS is_drawn
FROM counts
WINDOW latest AS (ORDER BY run_id DESC);

CREATE OR REPLACE TEMP TABLE _page_dispatch_runs AS
SELECT run_id, count_if(start_ns IS NULL) AS untimed, bool_or(has_counters) AS has_counters
FROM dispatches JOIN sources USING (source_id)
WHERE first_source_id = source_id
GROUP BY run_id;
