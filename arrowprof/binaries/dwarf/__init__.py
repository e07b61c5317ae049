"""A DWARF reader (versions 2 to 5) for one question: which inline stack is at each address?

    forms         how attribute values are encoded, and how to get past them
    units         a file's units, and the attributes of their entries
    split         the other half of a split unit, in a .dwo or .dwp file
    ranges        which entry has each address
    scopes        the functions and inlined calls in a unit
    line_program  the instructions that make a line table's rows
    lines         a unit's line table
    spans         scopes and lines together, as spans of addresses

It is written for speed: pyelftools takes over ten times as long, and the native readers on PyPI
give no discriminators.
"""
