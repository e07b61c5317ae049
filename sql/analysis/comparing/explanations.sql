-- What moved together with a cost.

CREATE MACRO _movement(name, unit, base, head) AS name || ' ' || if(
    _is_time(unit) AND base <> 0,
    format('{:+.0f}%', _percent_change(base, head)),
    format('{:.7g} → {:.7g}', base, head));

-- One row per symbol, with its other figures that clearly changed: all of how it was launched, and
-- the three counters or other costs that changed most. The table named has the columns of diff.
CREATE MACRO _companions(changes) AS TABLE
SELECT label, format, identity,
       list({metric: metric, text: _movement(metric, unit, base, head)} ORDER BY place) AS moved
FROM (
    SELECT *, row_number() OVER (
               PARTITION BY label, format, identity
               ORDER BY kind <> 'dispatch', kind <> 'launch', abs(change_percent) DESC NULLS FIRST,
                        metric) AS place,
           count(*) FILTER (kind IN ('dispatch', 'launch'))
               OVER (PARTITION BY label, format, identity) AS always_shown
    FROM query_table(changes)
    WHERE NOT is_total AND change <> 0 AND base_runs > 0 AND head_runs > 0
        AND coalesce(abs(change_percent) >= 1, true) AND coalesce(p_value < 0.05, true)
)
WHERE place <= always_shown + 3
GROUP BY ALL;

-- One row per cost that grew, with the caller under which it grew most, if its stacks name any.
CREATE MACRO _growing_callers(changes, chosen_runs) AS TABLE
WITH grown AS (
    SELECT label, format, metric, identity, base_runs, head_runs, unnest(['base', 'head']) AS side,
           unnest([coalesce(base_symbol, symbol), symbol]) AS symbol
    FROM query_table(changes)
    WHERE kind = 'cost' AND is_significant AND change > 0 AND NOT is_total
),
growths AS (
    SELECT label, format, metric, identity, _without_hashes(caller) AS caller,
           sum(if(side = 'head', value / head_runs, -value / base_runs)) AS growth
    FROM hotspot_callers
    JOIN sources USING (source_id)
    JOIN (SELECT DISTINCT label, side, run_id FROM query_table(chosen_runs)) USING (run_id)
    JOIN grown USING (label, side, format, metric, symbol)
    GROUP BY ALL
)
SELECT label, format, metric, identity,
       format('{:.0f}% of the growth is under {}', 100 * max(growth) / sum(growth),
              arg_max_null(caller, growth)) AS under_caller
FROM growths
WHERE growth > 0
GROUP BY label, format, metric, identity;
