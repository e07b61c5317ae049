-- Clang hashes up to ten statements by packing their kinds into a few bits each. Beyond that it
-- takes an MD5, which nearly always has a larger digit.
CREATE MACRO _llvm_statement_bits() AS 6;

CREATE MACRO _llvm_last_statement_kind() AS 32;

CREATE MACRO _llvm_is_digest(func_hash) AS list_bool_or([
    (func_hash >> shift::UBIGINT) % (1 << _llvm_statement_bits()) > _llvm_last_statement_kind()
    FOR shift IN range(0, _llvm_hash_bits(), _llvm_statement_bits())]);

-- From this indexed version on, clang takes a digest's reserved bits to be cleared.
CREATE MACRO _llvm_masked_hashes_from() AS 13;

-- What the oldest compiler that writes a segment's encoding takes.
CREATE MACRO _llvm_indexed_version(encoding, version) AS CASE encoding
    WHEN 'indexed' THEN greatest(version, 4)  -- The first with a summary, and the oldest written.
    WHEN 'text' THEN 7  -- LLVM 14's.
    ELSE MAP {4: 4, 5: 5, 6: 7, 7: 7, 8: 7, 9: 11, 10: 12, 11: 14}[version]
END;

-- For each kind of input, an indexed version that the compiler that made it accepts.
--
-- A front-end profile's version also picks clang's hash function: from version 13 on, the top four
-- bits of a digest are cleared. Clang 19 and 22 both write raw version 10, so only the hashes tell
-- them apart. Without digests the two functions agree, and 12 suits both compilers.
CREATE MACRO _llvm_producer_versions(segments) AS TABLE
WITH inputs AS (
    SELECT DISTINCT layout_id, llvm_has_flag(flags, 'ir') AS is_ir,
           _llvm_indexed_version(encoding, version) AS version,
           encoding = 'text' OR (encoding, version) = ('raw', 10) AS may_be_newer
    FROM llvm_segments SEMI JOIN query_table(segments) USING (source_id, segment)
),
evidence AS (
    SELECT layout_id, bool_or(func_hash >> _llvm_hash_bits() > 0) AS has_whole_digests,
           count(DISTINCT func_hash) FILTER (_llvm_is_digest(func_hash)) AS digests
    FROM llvm_layout_functions SEMI JOIN (FROM inputs WHERE NOT is_ir) USING (layout_id)
    GROUP BY layout_id
)
SELECT CASE
           WHEN has_whole_digests THEN least(version, _llvm_masked_hashes_from() - 1)
           WHEN digests > 0 AND may_be_newer THEN _llvm_masked_hashes_from()
           ELSE version
       END AS version,
       coalesce(has_whole_digests OR digests > 0, false) AS picks_hash,
       -- One whole digest in 16 has four clear bits by chance.
       coalesce(may_be_newer AND NOT has_whole_digests AND digests IN (1, 2), false) AS is_guess
FROM inputs LEFT JOIN evidence ON evidence.layout_id = inputs.layout_id AND NOT is_ir;
