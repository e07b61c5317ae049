def picked(table, *columns):
    """An Arrow table's rows, as tuples of these columns."""
    return [tuple(row.values()) for row in table.select(columns).to_pylist()]
