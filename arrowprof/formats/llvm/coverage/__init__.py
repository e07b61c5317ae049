"""Source coverage: a binary's coverage mapping, joined with the counters of its runs.

sections, regions, expressions  decode the mapping; mapping makes rows of it
matching, attach                tell which profiles are a binary's, and store that
choice, steps                   choose runs, and count them with sql/formats/llvm/coverage/
questions                       export lcov, and the reports
"""
