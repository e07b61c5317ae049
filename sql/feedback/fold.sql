-- From counts with inline stacks to the nested profile of LLVM. Nothing here reads a table.

CREATE MACRO _fdo_u64_max() AS 18446744073709551615;

-- A discriminator packs a base, a duplication factor and a copy id, from its low end. Each is in
-- the prefix encoding of llvm/Support/Discriminator.h: one set bit for 0, else 7 bits or 14.
CREATE MACRO _fdo_component_bits(packed) AS
    CASE WHEN packed & 1 = 1 THEN 1 WHEN packed & 64 = 64 THEN 14 ELSE 7 END;

-- getUnsignedFromPrefixEncoding
CREATE MACRO _fdo_first_component(packed) AS CASE _fdo_component_bits(packed)
    WHEN 1 THEN 0
    WHEN 14 THEN (packed >> 1 & 31) + (packed >> 7 & 127) * 32
    ELSE packed >> 1 & 31
END;

-- The discriminator that a sample profile has for one in DWARF: `decoded` takes the base, while
-- `raw`, `flow_sensitive` and `gcc` keep it whole.
CREATE MACRO _fdo_base_discriminator(packed, mode) AS
    if(mode = 'decoded', _fdo_first_component(packed), packed)::UINTEGER;

-- How many times the compiler copied a line, as by unrolling. Its count is multiplied by this.
CREATE MACRO _fdo_duplication_factor(packed, mode) AS if(mode IN ('flow_sensitive', 'gcc'), 1,
    greatest(1, _fdo_first_component(packed >> _fdo_component_bits(packed))));

-- FunctionSamples::getOffset keeps 16 bits.
CREATE MACRO _fdo_line_offset(line, start_line) AS ((line::BIGINT - start_line) & 65535)::UINTEGER;

-- Where a frame is in its function; NULL if its line or its function's is unknown.
CREATE MACRO _fdo_location(line, start_line, packed, mode) AS CASE
    WHEN line > 0 AND start_line > 0 THEN {
        line_offset: _fdo_line_offset(line, start_line),
        discriminator: _fdo_base_discriminator(packed, mode)}
END;

CREATE MACRO _fdo_before_first_null(items) AS
    items[:coalesce(list_position(items, NULL) - 1, len(items))];

-- The inlined calls that lead to a stack's leaf, outermost first, as far as they are known.
CREATE MACRO _fdo_inline_path(functions, start_lines, lines, discriminators, mode) AS
    _fdo_before_first_null(list_transform(
        range(len(lines), 1, -1),
        lambda i: CASE WHEN lines[i] > 0 AND start_lines[i] > 0 AND functions[i - 1] <> '' THEN {
            site: _fdo_location(lines[i], start_lines[i], discriminators[i], mode),
            callee: functions[i - 1]}
        END));

-- The nested profile, as a row per node: a function, or a path of calls inlined into it. Its
-- `items` are (line offset, discriminator, target, count), for its lines and their call targets.
--
-- `counts` has the lists of perf_address_spans, a discriminator `mode`, and a `function` that may
-- be made of several `part`s. A row with no `target` says that the stack's bytes ran `total` times
-- in all and one of them `count` times. A row with a `target` is `count` calls, from a branch whose
-- place in its part is `rank`.
--
-- Totals are sums and lines are maxima, so a total cannot be worked out from the lines.
CREATE MACRO _fdo_fold(counts, call_counts) AS TABLE
WITH placed AS (
    SELECT function, part, target, count, total, rank,
           _fdo_inline_path(functions, start_lines, lines, discriminators, mode) AS path,
           _fdo_location(lines[1], start_lines[1], discriminators[1], mode) AS site,
           if(target IS NULL, _fdo_duplication_factor(discriminators[1], mode), 1) AS factor
    FROM query_table(counts)
),
in_parts AS MATERIALIZED (
    SELECT function, part, path, site, target, sum(total * factor) AS total,
           CASE WHEN target IS NULL THEN max(count * factor)
                WHEN call_counts = 'last' THEN arg_max(count, rank)
                ELSE sum(count) END AS count
    FROM placed
    GROUP BY function, part, path, site, target
),
bodies AS (
    SELECT function, path,
           list((site.line_offset, site.discriminator, target, count::UBIGINT)) AS items
    FROM (SELECT function, path, site, target, sum(count) AS count FROM in_parts GROUP BY ALL)
    WHERE site IS NOT NULL
    GROUP BY ALL
),
nodes AS (
    SELECT function, path[:depth] AS path, sum(total)::UBIGINT AS total
    FROM (
        SELECT function, path, sum(total) AS total, unnest(range(len(path) + 1)) AS depth
        FROM in_parts
        WHERE target IS NULL
        GROUP BY function, path)
    GROUP BY ALL
)
SELECT function,
       list_transform(path, lambda inlined:
           (inlined.site.line_offset, inlined.site.discriminator, inlined.callee)) AS path,
       total, coalesce(items, []) AS items
FROM nodes LEFT JOIN bodies USING (function, path);
