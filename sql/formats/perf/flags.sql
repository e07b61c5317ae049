-- The bits and numbers of include/uapi/linux/perf_event.h and tools/perf/util/header.h.

-- PERF_RECORD_KSYMBOL
CREATE MACRO _perf_is_ksymbol(type) AS type = 17;

-- PERF_RECORD_MISC_MMAP_DATA
CREATE MACRO _perf_is_data_mapping(misc) AS misc & 8192 <> 0;

-- PERF_RECORD_MISC_CPUMODE_MASK, and of its values _HYPERVISOR, _GUEST_KERNEL and _GUEST_USER
CREATE MACRO _perf_cpu_mode(misc) AS misc & 7;
CREATE MACRO _perf_is_hypervisor(cpu_mode) AS cpu_mode = 3;
CREATE MACRO _perf_is_guest(cpu_mode) AS cpu_mode IN (4, 5);

-- PERF_RECORD_MISC_KERNEL
CREATE MACRO _perf_is_kernel(cpu_mode) AS cpu_mode = 1;

-- HOST_KERNEL_ID: the pid that perf puts on the kernel's mappings.
CREATE MACRO _perf_host_kernel_id() AS -1;

-- PERF_TYPE_SOFTWARE, with PERF_COUNT_SW_CPU_CLOCK or PERF_COUNT_SW_TASK_CLOCK
CREATE MACRO _perf_is_clock(type, config) AS type = 1 AND config IN (0, 1);

-- Of perf_event_attr: use_clockid, which `perf record -k` sets.
CREATE MACRO _perf_uses_clockid(flags) AS flags >> 25 & 1 = 1;

-- PERF_SAMPLE_BRANCH_ANY; or none of _ANY_CALL to _ABORT_TX and _COND to _CALL, which keep to some
-- kinds. `perf inject` names no kind for the stacks that it makes of a trace, which has them all.
CREATE MACRO _perf_samples_any_branch(branch_sample_type) AS
    branch_sample_type & 8 <> 0 OR branch_sample_type & '0x3cf0'::INTEGER = 0;

-- PERF_SAMPLE_BRANCH_CALL_STACK
CREATE MACRO _perf_samples_call_stack(branch_sample_type) AS branch_sample_type & 2048 <> 0;

-- Of struct perf_branch_entry: mispred; spec, if it is PERF_BR_SPEC_WRONG_PATH; and cycles.
CREATE MACRO _perf_is_mispredicted(flags) AS flags & 1 <> 0;
CREATE MACRO _perf_is_wrong_path(flags) AS flags >> 24 & 3 = 1;
CREATE MACRO _perf_with_cycles(flags, cycles) AS flags | (cycles::UBIGINT << 4);

-- A little-endian number of up to eight bytes.
CREATE MACRO _perf_u64(bytes) AS
    ('0x' || array_to_string(list_reverse(regexp_extract_all(hex(bytes), '..')), ''))::UBIGINT;

CREATE MACRO _perf_u64_max() AS 18446744073709551615;

-- PERF_CONTEXT_MAX, which is -4095 as a u64
CREATE MACRO _perf_context_max() AS 18446744073709547521;

-- PERF_CONTEXT_USER, which is -512
CREATE MACRO _perf_context_user() AS 18446744073709551104;

-- Whether a call-chain entry is a context marker, such as "user", rather than an address.
CREATE MACRO perf_is_context_marker(ip) AS ip >= _perf_context_max();

-- HEADER_CLOCK_DATA, and simpleperf's FEAT_META_INFO
CREATE MACRO _perf_is_clock_data(feature) AS feature = 29;
CREATE MACRO _perf_is_meta_info(feature) AS feature = 129;

-- simpleperf's DSO_KERNEL_MODULE and DSO_ELF_FILE
CREATE MACRO _perf_is_module_dso(dso_type) AS dso_type = 1;
CREATE MACRO _perf_is_elf_dso(dso_type) AS dso_type = 2;
