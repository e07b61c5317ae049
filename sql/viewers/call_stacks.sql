-- The sources that have call stacks, and those stacks, root first. Stacks have no model yet.

CREATE OR REPLACE TEMP VIEW _viewer_stacked_sources AS
SELECT source_id FROM counted_sources WHERE format = 'perf';

-- A view would be bound here as well, which is slow.
CREATE OR REPLACE TEMP MACRO _viewer_call_stacks() AS TABLE
SELECT event AS metric, comm AS thread, frames, period AS value
FROM perf_stacks SEMI JOIN _viewer_stacked_sources USING (source_id);
