"""Derived metrics: rocprofiler's expression language, over the counters of any format.

    syntax, tree, printing    text to tree and back
    definitions/              what names mean, from the vendor's files or built in
    layouts                   runs, grouped by device and by what they recorded
    compiler, operands        a tree to a Polars expression, or a refusal with its reason
    evaluation, derive        the expressions over the lake

Its inputs are the unions of `arrowprof.models.counters`.
"""
