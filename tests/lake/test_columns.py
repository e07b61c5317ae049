import numpy as np

from arrowprof.core.schema import U32, U64, Column, Table, list_of
from arrowprof.lake.write.columns import FIELDS, join_pieces, make_piece

TABLE = Table("t", "", (Column("id", U64, "", absent=0), Column("pair", list_of(U32), "")))


def test_whole_records_join_with_columns_and_with_records_of_other_layouts():
    little = np.array(
        [(9, 1, (2, 3)), (9, 0, (4, 5))], [("x", "u1"), ("id", "<u8"), ("pair", "2u4")]
    )
    big = np.array([(2**64 - 1,)], [("id", ">u8")])
    given = [{FIELDS: little}, {FIELDS: little[::-1]}, {"id": 7}, {FIELDS: big, "pair": [[6]]}]
    pieces = [make_piece(TABLE, {**rows, "source_id": n}) for n, rows in enumerate(given)]
    assert join_pieces(TABLE, pieces).to_pydict() == {
        "source_id": [0, 0, 1, 1, 2, 3],
        "id": [1, None, None, 1, 7, 2**64 - 1],
        "pair": [[2, 3], [4, 5], [4, 5], [2, 3], None, [6]],
    }
