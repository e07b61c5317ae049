-- The sample profiles that were ingested, as rows for SampleProfile.add_rows.
CREATE MACRO _fdo_ingested_nodes() AS TABLE
SELECT function,
       list_transform(callees, lambda callee, i: (call_offsets[i], call_discriminators[i], callee))
           AS path,
       total_samples AS total,
       list_transform(counts, lambda n, i: (line_offsets[i], discriminators[i], targets[i], n))
           AS items,
       head_samples AS head, if(checksum IS NULL, [], [checksum]) AS checksums, attributes
FROM _fdo_profile_nodes;

CREATE MACRO _fdo_saturated(count) AS least(count, _fdo_u64_max())::UBIGINT;

-- Such rows added up, as by `llvm-profdata merge --sample`.
CREATE MACRO _fdo_merge(nodes) AS TABLE
WITH merged AS (
    SELECT function, path, _fdo_saturated(sum(total)) AS total, _fdo_saturated(sum(head)) AS head,
           list_distinct(flatten(list(DISTINCT checksums))) AS checksums,
           bit_or(attributes) AS attributes
    FROM query_table(nodes)
    GROUP BY function, path
),
items AS (
    SELECT function, path, item[1] AS line_offset, item[2] AS discriminator, item[3] AS target,
           _fdo_saturated(sum(item[4])) AS count
    FROM (SELECT function, path, unnest(items) AS item FROM query_table(nodes))
    GROUP BY ALL
),
bodies AS (
    SELECT function, path, list((line_offset, discriminator, target, count)) AS items
    FROM items
    GROUP BY ALL
)
SELECT function, path, total, coalesce(items, []) AS items, head, checksums, attributes
FROM merged LEFT JOIN bodies USING (function, path);
