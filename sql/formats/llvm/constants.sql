-- What the numbers in a profile stand for, by InstrProfData.inc and InstrProf.h.

-- The variant flags are the nine highest bits of the version word.
CREATE MACRO _llvm_first_flag_bit() AS 55;

CREATE MACRO _llvm_flag(flag) AS 1::UBIGINT << (_llvm_first_flag_bit() - 1 + coalesce(
    list_position(
        ['loop_entries', 'ir', 'context_sensitive', 'entry_first', 'debug_correlated',
         'byte_coverage', 'entries_only', 'memprof', 'temporal'], flag),
    error('there is no variant flag called ' || flag)))::UBIGINT;

-- Whether a variant flag is set in llvm_segments.flags. Its name is one of loop_entries, ir,
-- context_sensitive, entry_first, debug_correlated, byte_coverage, entries_only, memprof, temporal.
CREATE MACRO llvm_has_flag(flags, flag) AS flags & _llvm_flag(flag) <> 0;

-- The element of a list that has one for each value kind.
CREATE MACRO _llvm_of_kind(by_kind, value_kind) AS by_kind[value_kind + 1];

CREATE MACRO _llvm_kind_names() AS ['indirect_call', 'memop_size', 'vtable'];

CREATE MACRO _llvm_kind_name(value_kind) AS _llvm_of_kind(_llvm_kind_names(), value_kind);

-- IPVK_MemOPSize. The values of the other kinds are the name_refs of targets.
CREATE MACRO _llvm_is_size(value_kind) AS value_kind = 1;

CREATE MACRO _llvm_target_ref(value_kind, value) AS if(_llvm_is_size(value_kind), NULL, value);

CREATE MACRO _llvm_size_bytes(value_kind, value) AS if(_llvm_is_size(value_kind), value, NULL);

-- The bits of a function's hash that are not reserved. The next one is CS_FLAG_IN_FUNC_HASH.
CREATE MACRO _llvm_hash_bits() AS 60;

CREATE MACRO _llvm_is_context_sensitive(func_hash) AS func_hash >> _llvm_hash_bits() & 1 = 1;

CREATE MACRO _llvm_max_u64() AS 18446744073709551615::UBIGINT;

-- getInstrMaxCountValue. The two values above it mark a function as warm and as hot.
CREATE MACRO _llvm_max_count() AS 18446744073709551613;
