-- One row per value that `derive --save` kept, with its kernel and the formula that made it.
CREATE VIEW derived_metrics AS
SELECT source_id, dispatch_id, kernel,
       derived_values.* EXCLUDE (source_id, dispatch_id, formula_index),
       derived_formulas.* EXCLUDE (source_id, metric, formula_index)
FROM derived_values
JOIN derived_formulas USING (source_id, metric, formula_index)
JOIN _fed_dispatches USING (source_id, dispatch_id);
