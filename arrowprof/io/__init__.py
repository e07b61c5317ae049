"""Bytes, text, archives and files, whatever their format."""
