-- Profiles by pseudo-probes, as llvm-profgen makes them. `counts` is of _fdo_counts_in_parts, and
-- `probes` and `nodes` have the columns of binaries/pseudo_probes.py and a binary_id.

-- The parts of the functions that ran at all.
CREATE MACRO _fdo_parts_that_ran(counts, parts, use_branches) AS TABLE
FROM query_table(parts) SEMI JOIN (
    FROM query_table(counts) WHERE kind = if(use_branches, 'range', 'ip'))
    USING (binary_id, function);

-- A probe ran as often as the ranges that cover it.
CREATE MACRO _fdo_probes_by_ranges(counts, probes) AS TABLE
SELECT binary_id, node, index, discriminator,
       sum(change) OVER (PARTITION BY binary_id ORDER BY address) AS count
FROM (
    SELECT binary_id, unnest([address, least(far_address + 1, part_end)::UBIGINT]) AS address,
           unnest([count, -count]) AS change
    FROM query_table(counts)
    WHERE kind = 'range'
    UNION ALL BY NAME
    SELECT binary_id, address, 0 AS change, node, index, discriminator FROM query_table(probes))
QUALIFY node IS NOT NULL;

-- Plain samples seldom fall on a probe's own address. As a line does, a probe gets the count of
-- the hottest instruction in its block, which runs to the next block's probe.
CREATE MACRO _fdo_probes_by_samples(counts, probes) AS TABLE
WITH blocks AS MATERIALIZED (
    SELECT DISTINCT binary_id, part,
           if(address = min(address) OVER (PARTITION BY binary_id, part), part, address) AS block
    FROM query_table(probes)
    WHERE NOT is_call
),
hottest AS (
    SELECT sampled.binary_id, block, max(count) AS count
    FROM query_table(counts) AS sampled ASOF JOIN blocks
        ON sampled.binary_id = blocks.binary_id AND sampled.part = blocks.part AND address >= block
    WHERE kind = 'ip'
    GROUP BY ALL
)
SELECT probe.binary_id, node, index, discriminator, coalesce(count, 0) AS count
FROM query_table(probes) AS probe
    ASOF JOIN blocks ON probe.binary_id = blocks.binary_id AND address >= block
    LEFT JOIN hottest ON probe.binary_id = hottest.binary_id AND blocks.block = hottest.block;

-- The branches from a call's probe to the start of a function. Of several names for one, the
-- compiler knows that which has probes.
CREATE MACRO _fdo_probed_calls(counts, probes, nodes) AS TABLE
WITH entries AS (
    SELECT binary_id, address AS far_address, _perf_canonical_name(name) AS target
    FROM perf_symbols
    WHERE is_function AND NOT _fdo_is_fragment(name, 'probes')
        AND binary_id IN (SELECT binary_id FROM query_table(nodes))
    QUALIFY 1 = row_number() OVER (
        PARTITION BY binary_id, address
        ORDER BY target NOT IN (SELECT function FROM query_table(nodes)), is_alias, target)
),
sites AS (
    FROM query_table(probes) WHERE is_call
    QUALIFY 1 = row_number() OVER (PARTITION BY binary_id, address ORDER BY node, index)
)
SELECT binary_id, node, index, discriminator, target, count
FROM query_table(counts)
    JOIN sites USING (binary_id, address)
    JOIN entries USING (binary_id, far_address)
WHERE kind = 'branch';

-- The compiler cannot find a call that had no probe, whose index is 0. What was inlined there
-- counts for the callee itself.
CREATE MACRO _fdo_probe_paths(nodes) AS TABLE
SELECT binary_id, node, checksum, coalesce(callees[cut], function) AS function,
       list_transform(callees, lambda callee, i: (call_indexes[i], 0::UINTEGER, callee))[cut + 1:]
           AS path
FROM (
    SELECT *, coalesce(len(callees) + 1 - list_position(list_reverse(call_indexes), 0), 0) AS cut
    FROM query_table(nodes));

-- Every unit has functions of these names, so one profile would do for none of them.
CREATE MACRO _fdo_is_ambiguous(name) AS regexp_matches(name, '^(__cxx_global_var_init|__tls_init)');

-- Rows for SampleProfile.add_rows. The copies of a probe add up, and that of a call in no inlined
-- function counts no less than its targets together, which does not change the totals.
CREATE MACRO _fdo_probe_profile(counts, kept, probes, nodes, use_branches) AS TABLE
WITH in_parts AS MATERIALIZED (
    SELECT probe.*, part
    FROM query_table(probes) AS probe ASOF JOIN query_table(kept) AS own
        ON probe.binary_id = own.binary_id AND address >= part
    WHERE address < part_end
),
-- A probe that lost its inline stack seems to be in its own function, which may never have run.
ran AS (
    SELECT split_part(name, '.', 1) AS stem FROM perf_symbols AS symbol
    SEMI JOIN query_table(kept) AS own ON symbol.binary_id = own.binary_id AND address = part
),
rooted AS (FROM query_table(nodes) WHERE split_part(function, '.', 1) IN (FROM ran)),
named AS MATERIALIZED (FROM _fdo_probe_paths('rooted')),
items AS MATERIALIZED (
    SELECT function, path, index, discriminator, target, sum(count) AS count
    FROM (
        FROM _fdo_probes_by_ranges(counts, 'in_parts') WHERE use_branches
        UNION ALL
        FROM _fdo_probes_by_samples(counts, 'in_parts') WHERE NOT use_branches
        UNION ALL BY NAME
        FROM _fdo_probed_calls(counts, 'in_parts', nodes)) JOIN named USING (binary_id, node)
    GROUP BY ALL
),
bodies AS (
    SELECT function, path, list((index, discriminator, target, raised::UBIGINT)) AS items,
           sum(count) FILTER (target IS NULL) AS own_total,
           sum(count) FILTER (target IS NULL AND index = 1) AS head
    FROM (
        SELECT *, greatest(count, if(target IS NULL AND len(path) = 0,
               sum(count) FILTER (target IS NOT NULL)
                   OVER (PARTITION BY function, path, index, discriminator), 0)) AS raised
        FROM items)
    GROUP BY function, path
),
totals AS (
    SELECT function, path[:depth] AS path, sum(own_total)::UBIGINT AS total
    FROM (SELECT function, path, own_total, unnest(range(len(path) + 1)) AS depth FROM bodies)
    GROUP BY ALL
),
checksums AS (SELECT function, path, list(DISTINCT checksum) AS checksums FROM named GROUP BY ALL)
SELECT function, path, total, coalesce(items, []) AS items, coalesce(head, 0) AS head, checksums,
       0 AS attributes
FROM totals JOIN checksums USING (function, path) LEFT JOIN bodies USING (function, path)
WHERE NOT _fdo_is_ambiguous(function)
    AND len(list_filter(path, lambda inlined: _fdo_is_ambiguous(inlined[3]))) = 0;
