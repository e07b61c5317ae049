-- Each span of a table of _in_nesting_order, with the innermost operator in which it starts. Its
-- end does not count, as times that were cut to microseconds may put that past its caller's.
CREATE MACRO _innermost_operators(placed) AS TABLE
SELECT span_id, end_ns - start_ns AS duration_ns, operator_id
FROM query_table(placed) JOIN (
    SELECT place, arg_max(outer_id, outer_place) AS operator_id
    FROM (SELECT *, _inner_places(outer_place, last_place) AS place
          FROM _reaches(placed, kind = 'operator'))
    GROUP BY place
) USING (place);

-- One row per call of an operator that launched work itself, or else per API call that did, or else
-- per kernel or copy. Its kernels may overlap, and that time counts once. The first table named has
-- spans on a device with their origin_id, and the second the columns of _innermost_operators.
CREATE MACRO _launchers(work, callers) AS TABLE
WITH reached AS (
    SELECT coalesce(operator_id, origin_id, work_.span_id) AS launcher_id, source_id, kind,
           end_ns - start_ns AS duration_ns,
           _new_time(start_ns, end_ns, max(end_ns) OVER (
               PARTITION BY launcher_id, device ORDER BY start_ns
               ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)) AS new_ns
    FROM query_table(work) AS work_
    LEFT JOIN (SELECT span_id AS origin_id, operator_id FROM query_table(callers)) USING (origin_id)
)
SELECT source_id, launcher_id, sum(new_ns) AS device_time_ns, sum(duration_ns) AS summed_ns,
       count(*) FILTER (kind = 'kernel') AS kernels, count(*) - kernels AS copies
FROM reached
GROUP BY source_id, launcher_id;

-- The costs that follow from the spans with these indexes: of a source with GPU work, the time of
-- that work, and of any other, each operator's time less that of the operators within it.
CREATE MACRO _operator_costs(first_index, last_index) AS TABLE
WITH own AS NOT MATERIALIZED (
    SELECT source_id, source_id AS run_id, _span_id(source_id, span_index) AS span_id, kind, name,
           rank, pid, tid, device, start_ns, duration_ns, try(start_ns + duration_ns) AS end_ns,
           span_index BETWEEN first_index AND last_index AS is_chosen
    FROM _fed__operator_spans
    WHERE end_ns IS NOT NULL
),
origins AS (
    SELECT _span_id(source_id, span_index) AS span_id,
           _span_id(origin_source_id, origin_index) AS origin_id
    FROM _fed__operator_launches
    WHERE span_index BETWEEN first_index AND last_index
),
work AS MATERIALIZED (
    SELECT source_id, span_id, kind, device, start_ns, end_ns, origin_id
    FROM own LEFT JOIN origins USING (span_id)
    WHERE kind IN ('kernel', 'copy') AND is_chosen
),
inners AS MATERIALIZED (
    FROM own WHERE kind = 'api' AND span_id IN (SELECT origin_id FROM work)
    UNION ALL
    FROM own SEMI JOIN (FROM _operator_sources WHERE NOT has_work) USING (source_id)
    WHERE kind = 'operator' AND is_chosen
),
operators AS MATERIALIZED (
    SELECT own.* FROM own JOIN (
        SELECT source_id, tid, min(start_ns) AS from_ns, max(start_ns) AS until_ns
        FROM inners GROUP BY ALL
    ) USING (source_id, tid)
    WHERE kind = 'operator' AND start_ns <= until_ns AND end_ns >= from_ns
),
members AS (FROM operators UNION ALL FROM inners ANTI JOIN operators USING (span_id)),
placed AS MATERIALIZED (FROM _in_nesting_order('members')),
callers AS MATERIALIZED (SELECT span_id, operator_id FROM _innermost_operators('placed')),
parts AS (
    SELECT launcher.source_id, coalesce(name, '(no operator)') AS symbol,
           'operator_device_time' AS metric, device_time_ns AS value
    FROM _launchers('work', 'callers') AS launcher LEFT JOIN operators ON span_id = launcher_id
    UNION ALL
    SELECT callee.source_id, unnest([callee.name, caller.name]), 'operator_host_time',
           unnest([callee.duration_ns, -callee.duration_ns])
    FROM inners AS callee LEFT JOIN callers USING (span_id)
    LEFT JOIN operators AS caller ON caller.span_id = operator_id
    WHERE callee.kind = 'operator'
)
SELECT source_id, symbol, metric, sum(value) AS value
FROM parts
WHERE symbol IS NOT NULL
GROUP BY ALL;

CREATE VIEW _operator_hotspots AS
SELECT source_id, symbol, metric, 'ns' AS unit, greatest(sum(value), 0) AS value
FROM operator_costs
GROUP BY source_id, symbol, metric;
