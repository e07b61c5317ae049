"""Source coverage: a binary's coverage mapping, joined with the counters of its runs.

sections, regions, expressions  decode the mapping; mapping makes rows of it
matching, attach                tell which profiles are a binary's, and store that
steps                           runs sql/formats/llvm/coverage/, for reports and lcov
"""
