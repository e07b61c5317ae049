-- One row per call site and target, summed over sources. The busiest sites come first.
--   share: Fraction of the site's calls, 0 to 1; NULL if the site never ran.
CREATE VIEW call_target_shares AS
WITH totals AS (
    SELECT * EXCLUDE (source_id, count), sum(count) AS count FROM call_targets GROUP BY ALL
),
sites AS (
    SELECT *, sum(count) OVER (PARTITION BY kind, caller, caller_hash, site) AS calls FROM totals
)
SELECT kind, caller, caller_hash, site, target, count, count / nullif(calls, 0) AS share,
       caller_demangled, target_demangled
FROM sites
ORDER BY calls DESC, kind, caller, caller_hash, site, count DESC, target;
