-- The name of an enum's value: they count from 1, and each enum has its own word for 0.
CREATE MACRO _iree_enum(value, zero, names) AS
    CASE WHEN value = 0 THEN zero WHEN value > len(names) THEN 'unknown' ELSE names[value] END;

-- The name of a command operation's type.
CREATE MACRO iree_command_name(type) AS _iree_enum(type, 'unknown', [
    'barrier', 'dispatch', 'fill', 'copy', 'update', 'profile_marker', 'branch', 'cond_branch',
    'return',
    -- Only in AMD's fork.
    'atomic_wait', 'atomic_store', 'atomic_rmw', 'timestamp']);

-- The name of the type of a queue, queue-device or host-execution event.
CREATE MACRO iree_queue_operation_name(type) AS _iree_enum(type, 'unknown', [
    'barrier', 'dispatch', 'execute', 'copy', 'fill', 'update', 'read', 'write', 'alloca',
    'dealloca', 'host_call',
    -- Only in AMD's fork.
    'atomic_wait', 'atomic_store', 'atomic_rmw', 'map', 'transfer', 'timestamp']);

-- The name of a queue event's dependency_strategy.
CREATE MACRO iree_dependency_strategy_name(strategy) AS
    _iree_enum(strategy, 'none', ['inline', 'device_barrier', 'software_defer']);

-- The name of a memory event's type.
CREATE MACRO iree_memory_event_name(type) AS _iree_enum(type, 'unknown', [
    'slab_acquire', 'slab_release', 'pool_reserve', 'pool_materialize', 'pool_release',
    'pool_wait', 'queue_alloca', 'queue_dealloca', 'buffer_allocate', 'buffer_free',
    'buffer_import', 'buffer_unimport']);

-- The name of a relationship's type.
CREATE MACRO iree_relationship_name(type) AS _iree_enum(type, 'unknown', [
    'queue_submission_dispatch', 'queue_submission_queue_device_event',
    'queue_event_host_execution_event', 'queue_submission_host_execution_event']);

-- The name of a relationship's source_type or target_type.
CREATE MACRO iree_endpoint_name(type) AS _iree_enum(type, 'unknown', [
    'queue_submission', 'queue_event', 'dispatch_event', 'command_operation', 'memory_event',
    'artifact', 'queue_device_event', 'host_execution_event']);

-- The name of a counter's unit.
CREATE MACRO iree_counter_unit_name(unit) AS _iree_enum(unit, 'none', ['count', 'cycles', 'bytes']);

-- The name of a counter sample's scope.
CREATE MACRO iree_scope_name(scope) AS
    _iree_enum(scope, 'none', ['dispatch', 'command_operation', 'device_time_range']);

-- The name of a sensor's device_class.
CREATE MACRO iree_device_class_name(class) AS
    if(_iree_is_other_class(class), 'other', _iree_enum(class, 'none', ['cpu', 'gpu', 'npu']));

-- The name of a sensor metric's unit.
CREATE MACRO iree_metric_unit_name(unit) AS _iree_enum(unit, 'none', [
    'count', 'hz', 'bytes', 'bytes_per_second', 'millipercent', 'millidegrees_celsius',
    'microwatts', 'microjoules', 'bitfield', 'enum']);

-- The name of a sensor metric's value_kind.
CREATE MACRO iree_value_kind_name(kind) AS _iree_enum(kind, 'none', ['i64', 'u64', 'f64']);

-- The name of a sensor metric's semantic.
CREATE MACRO iree_semantic_name(semantic) AS
    _iree_enum(semantic, 'none', ['instant', 'average', 'cumulative', 'delta', 'state']);

-- The name of a sensor metric's plot_hint.
CREATE MACRO iree_plot_hint_name(hint) AS _iree_enum(hint, 'none', [
    'number', 'memory', 'percentage', 'frequency', 'temperature', 'power', 'energy', 'bandwidth']);

-- The name of a trace's format.
CREATE MACRO iree_trace_format_name(format) AS _iree_enum(format, 'none', ['amdgpu_att']);

-- The name of a status code, of a session or a host execution.
CREATE MACRO iree_status_name(code) AS _iree_enum(code, 'OK', [
    'CANCELLED', 'UNKNOWN', 'INVALID_ARGUMENT', 'DEADLINE_EXCEEDED', 'NOT_FOUND', 'ALREADY_EXISTS',
    'PERMISSION_DENIED', 'RESOURCE_EXHAUSTED', 'FAILED_PRECONDITION', 'ABORTED', 'OUT_OF_RANGE',
    'UNIMPLEMENTED', 'INTERNAL', 'UNAVAILABLE', 'DATA_LOSS', 'UNAUTHENTICATED', 'DEFERRED',
    'INCOMPATIBLE']).replace('unknown', 'UNKNOWN_STATUS');
