from arrowprof.lake import engine


def test_a_query_that_cannot_spill_gets_all_the_memory_and_leaves_it_so(monkeypatch):
    monkeypatch.setattr(engine, "_FRUGAL_BYTES_PER_THREAD", 10**6)
    database, limit = engine.new_database(), "SELECT current_setting('memory_limit')"
    before = database.execute(limit).fetchall()
    engine.run_frugally(
        database, "CREATE TABLE t AS SELECT list(i) FROM range($n) _(i)", {"n": 10**6}
    )
    assert database.execute("SELECT len(#1) FROM t").fetchall() == [(10**6,)]
    assert database.execute(limit).fetchall() == before
