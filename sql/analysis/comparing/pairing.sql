-- Pairing the names that a symbol has had in different builds.

-- Compilers number these in program order, so one more or less shifts the others.
CREATE MACRO _without_numbering(name) AS name
    .regexp_replace('(^|_)dispatch_\d+', '\1dispatch_*', 'g')                           -- IREE
    .regexp_replace('^(triton_[a-z]+_fused\w*)_\d+', '\1_*')                            -- Inductor
    .regexp_replace('fusion[._]\d+', 'fusion_*', 'g')                                   -- XLA
    .regexp_replace('\$Lambda\$\d+', '$Lambda$*', 'g');                                 -- The JVM

CREATE MACRO _without_hashes(name) AS name
    .regexp_replace('( \[clone | \()?\.(llvm|__uniq|lto_priv)\.\d+[\])]?', '', 'g')     -- LTO
    .regexp_replace('\.(constprop|isra|part)\.\d+', '.\1', 'g')                         -- GCC
    .regexp_replace('::h[0-9a-f]{16}\b|17h[0-9a-f]{16}E$', '', 'g')                     -- Rust
    .regexp_replace('(?i)([^0-9a-z])(0x[0-9a-f]{6,}|[0-9a-f]{8,})(\b|_)', '\1*', 'g');  -- JITs

CREATE MACRO _stem(name) AS _without_numbering(_without_hashes(name));

-- The names that do not stand for themselves, each with an identity that it shares with its other
-- names. The table named has a row per label, format, side, run_id and symbol; sides are in order.
--
-- Names pair if they differ only in a hash or a number, come and go between the sides, and never
-- meet in one run. If several numbered ones are alike and their numbers have shifted, even equal
-- names may be different kernels. Three or more pair in order, if there are as many on each side.
-- The others are given identities that pair with nothing.
CREATE MACRO _identities(names) AS TABLE
WITH stems AS MATERIALIZED (
    SELECT symbol, _stem(symbol) AS stem, stem <> _without_hashes(symbol) AS is_numbered
    FROM (SELECT DISTINCT symbol FROM query_table(names))
    QUALIFY count(*) OVER (PARTITION BY stem) > 1
),
alike AS MATERIALIZED (FROM query_table(names) JOIN stems USING (symbol)),
lives AS (
    SELECT label, format, stem, symbol, is_numbered, count(DISTINCT side) AS sides,
           max(side) AS last_side
    FROM alike
    GROUP BY ALL
),
families AS (
    SELECT label, format, stem, count(DISTINCT side) AS family_sides, max(side) AS family_last_side
    FROM alike
    GROUP BY ALL
),
movers AS MATERIALIZED (
    SELECT label, format, stem, symbol, is_numbered, sides < family_sides AS moves,
           bool_or(is_numbered AND last_side < family_last_side)
               OVER (PARTITION BY label, format) AS is_renumbered
    FROM lives JOIN families USING (label, format, stem)
),
crowds AS (
    SELECT label, format, stem, max(present) AS most_names, max(moving) AS most_movers
    FROM (SELECT label, format, stem, count(*) AS present, count(*) FILTER (moves) AS moving
          FROM alike JOIN movers USING (label, format, stem, symbol)
          GROUP BY label, format, stem, side, run_id)
    GROUP BY ALL
)
SELECT label, format, side, symbol, CASE
    WHEN most_names = 1 THEN hash(stem, 'paired')
    WHEN is_numbered AND is_renumbered AND count(*) OVER family > 2
        THEN hash(stem, count(*) OVER family,
                  row_number() OVER (family ORDER BY _natural_order(symbol)))
    WHEN is_numbered AND is_renumbered THEN hash(symbol, bit_xor(hash(symbol)) OVER family)
    WHEN moves AND most_movers = 1 THEN hash(stem, 'paired')
    ELSE hash(symbol) END AS identity
FROM (SELECT DISTINCT label, format, side, symbol FROM alike)
JOIN movers USING (label, format, symbol)
JOIN crowds USING (label, format, stem)
WINDOW family AS (PARTITION BY label, format, stem, side);
