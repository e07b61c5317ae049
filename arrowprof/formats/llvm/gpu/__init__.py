"""Profiles that the ROCm runtime drains from a GPU."""
