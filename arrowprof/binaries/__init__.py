"""Names and lines for addresses: ELF, DWARF, and finding the files that hold them."""
