SELECT *, NULL AS modified_ns FROM old.failures;
