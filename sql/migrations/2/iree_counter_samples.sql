-- iree_counter_sums takes the place of these.
SELECT * EXCLUDE (_summed_counters, _counter_sums) FROM old.iree_counter_samples;
