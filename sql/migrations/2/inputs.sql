SELECT *, NULL AS earlier_digest FROM old.inputs;
