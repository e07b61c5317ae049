"""The views and macros through which a lake is queried."""
