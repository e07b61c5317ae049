-- Format 1 has only functions, and showed the first at each address.
SELECT *, true AS is_function, NOT is_alias AS is_preferred,
       if(count(*) OVER namesakes > 1 AND NOT is_alias,
          '#' || row_number() OVER (namesakes ORDER BY name, address), NULL) AS namesake
FROM old.perf_symbols
WINDOW namesakes AS (PARTITION BY binary_id, demangled, is_alias);
