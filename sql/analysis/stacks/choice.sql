-- Which samples and frames a question is about. An argument that is NULL leaves nothing out.

CREATE MACRO _seconds_as_ns(seconds) AS (seconds::DECIMAL(28, 9) * 1_000_000_000)::HUGEINT;

-- An end of a window: seconds on the source's clock, `+SECONDS` after its first sample, or `N%`
-- of the way to its last.
CREATE MACRO _window_end_ns(bound, first_ns, last_ns) AS CASE
    WHEN ends_with(bound::VARCHAR, '%') THEN first_ns
        + ((last_ns - first_ns) * rtrim(bound::VARCHAR, '%')::DOUBLE / 100)::HUGEINT
    WHEN starts_with(bound::VARCHAR, '+') THEN first_ns + _seconds_as_ns(bound)
    ELSE _seconds_as_ns(bound)
END;

CREATE MACRO _is_named(name, id, pattern) AS
    pattern IS NULL OR matches_glob(name, pattern::VARCHAR) OR id = try_cast(pattern AS BIGINT);

-- As in `perf report --time`, a window includes both of its ends.
CREATE MACRO _chosen_samples(in_thread, in_process, since, until) AS TABLE
WITH windows AS (
    SELECT source_id, _window_end_ns(since, min(time_ns), max(time_ns)) AS since_ns,
           _window_end_ns(until, min(time_ns), max(time_ns)) AS until_ns
    FROM stack_samples
    WHERE since IS NOT NULL OR until IS NOT NULL
    GROUP BY source_id
)
SELECT * EXCLUDE (since_ns, until_ns)
FROM stack_samples LEFT JOIN windows USING (source_id)
WHERE (since IS NULL OR time_ns >= since_ns) AND (until IS NULL OR time_ns <= until_ns)
    AND _is_named(thread, tid, in_thread) AND _is_named(process, pid, in_process);

-- A demangled name without its parameters, their qualifiers, and a clone's suffix such as (.cold).
-- Parentheses may be three deep among the parameters.
CREATE MACRO _without_parameters(symbol) AS regexp_replace(
    symbol, '\(([^()]|\(([^()]|\(([^()]|\([^()]*\))*\))*\))*\)[ a-z&]*( \(\.[^()]*\))?$', '');

-- The same, and without a version, as in malloc@@GLIBC_2.2.5.
CREATE MACRO _short_name(symbol) AS _without_parameters(regexp_replace(symbol, '@@.*', ''));

-- A C++ template and a Java method start with their return type. A thunk's or an operator's first
-- words are none.
CREATE MACRO _follows_return_type(name, pattern) AS ends_with(name, ' ' || pattern)
    AND NOT regexp_matches(name[:-len(pattern) - 1], '\b(to|for|operator) $');

-- Whether a user means this function: by a glob, by its mangled name, or by its short name.
CREATE MACRO _is_function(symbol, mangled_name, pattern) AS
    mangled_name = pattern::VARCHAR OR matches_glob(symbol, pattern::VARCHAR)
    OR matches_glob(_short_name(symbol), pattern::VARCHAR)
    OR _follows_return_type(_short_name(symbol), pattern::VARCHAR);
