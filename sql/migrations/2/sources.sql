-- body_digest moves to arrivals.
SELECT * EXCLUDE (body_digest) FROM old.sources;
