"""A DWARF reader (versions 2 to 5) for one question: which inline stack is at each address?

    forms     how attribute values are encoded, and how to get past them
    units     a file's units, and the attributes and address ranges of their entries
    scopes    the functions and inlined calls in a unit
    lines     a unit's line table
    runs      the two together, as runs of addresses

It is written for speed, as a program has millions of entries and few of them are functions.
"""
