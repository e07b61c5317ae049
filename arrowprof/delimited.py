"""One line of a CSV file, under whichever separator it was saved with."""

import csv

SEPARATORS = ",;\t|"


def separator_of(header: str) -> str:
    return max(SEPARATORS, key=header.count)


def split_cells(line: str, separator: str) -> list[str]:
    """The cells, without their quotes and padding. May raise `csv.Error`."""
    (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
    return list(map(str.strip, cells))
