"""IREE's part of spans."""

from tests.formats.iree.writer import BEGIN, END, chunk, file_of, host_dispatch, queue_event, save
from tests.support import rows

EXECUTE = 3


def session(submitted, *starts):
    submission = queue_event(EXECUTE, time=submitted, submission_id=1)
    work = (host_dispatch(start, start + 5, event_id=start, submission_id=1) for start in starts)
    return BEGIN, chunk("queue-events", submission), chunk("host-execution-events", *work), END


def test_work_is_not_launched_by_a_later_session_with_the_same_ids(lake, tmp_path):
    lake.ingest(*save(tmp_path, [file_of(*session(10, 20, 90), *session(100, 110))]), jobs=1)
    query = """SELECT work.start_ns, call.start_ns AS submitted
               FROM spans AS work JOIN _spans AS call ON call.span_id = work.launched_by
               ORDER BY ALL"""
    assert rows(lake, query) == [(20, 10), (90, 10), (110, 100)]
