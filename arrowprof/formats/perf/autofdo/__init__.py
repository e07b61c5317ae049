"""Sample profiles for compilers, as AutoFDO makes them."""
