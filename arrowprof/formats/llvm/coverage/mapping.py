"""A binary's coverage mapping, as rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.core.schema import Table
from arrowprof.formats.llvm.coverage import tables
from arrowprof.formats.llvm.coverage.expressions import flatten
from arrowprof.formats.llvm.coverage.regions import Columns, Kind, decode_regions
from arrowprof.formats.llvm.coverage.sections import COVFUN, COVMAP, read_records, read_units
from arrowprof.formats.llvm.names import name_refs, read_names
from arrowprof.io.ahead import map_ahead
from arrowprof.io.gather import Offsets, decode, require

if TYPE_CHECKING:
    from arrowprof.binaries.elf import Elf

NAMES, COVNAMES, COVDATA = "__llvm_prf_names", "__llvm_covnames", "__llvm_covdata"
"""COVNAMES has the names of unused functions, or all under -profile-correlate=binary, which is what
makes COVDATA."""
BATCH_BYTES = 2**19
"""Of records. Decoding takes about a hundred times as much memory."""


def lack_of(elf: Elf) -> str | None:
    """Why coverage cannot come from this file, if it cannot."""
    if not elf.has(COVMAP):
        return (
            "it has no coverage mapping. Build with clang -fcoverage-mapping, "
            "rustc -C instrument-coverage or swiftc -profile-coverage-mapping"
        )
    has_names = elf.has(NAMES) or elf.has(COVDATA)
    return None if has_names else f"it lacks {NAMES}, as a separate debug file does"


class Mapping:
    """Raises `BadInput` for damage, when it is made or asked for its `tables`."""

    def __init__(self, elf: Elf) -> None:
        self.elf = elf
        covmap, covfun, names = map(elf.section, (COVMAP, COVFUN, NAMES))
        digest = xxhash.xxh3_64()
        for section in (covmap, covfun, names):
            digest.update(section)
        self.mapping_id, self.names_size = digest.intdigest(), len(names)
        self._units, self._covfun = read_units(covmap), np.frombuffer(covfun, np.uint8)
        all_names = np.frombuffer(names + elf.section(COVNAMES), np.uint8)
        self._names = read_names(all_names, 0, NAMES).names
        self.name_refs = name_refs(self._names)

        headers, starts = read_records(self._covfun)
        if not len(headers):
            raise BadInput(COVFUN, None, "the mapping has no functions")
        is_named = np.isin(headers["name_ref"], self.name_refs)
        require(is_named, COVFUN, starts, lambda _: f"a function has no name in {NAMES}")
        self.functions, self._starts = headers, starts
        self._sizes = headers["size"].astype(np.int64)

    def tables(self) -> dict[Table, dict[str, Any]]:
        (edges,) = np.diff(self._sizes.cumsum() // BATCH_BYTES).nonzero()
        batches = np.split(np.arange(len(self._sizes)), edges + 1)
        parts = zip(*map_ahead(self._decode, batches), strict=True)
        functions, regions, terms = (
            {name: np.concatenate([batch[name] for batch in part]) for name in part[0]}
            for part in parts
        )
        headers, order = self.functions[functions["function"]], self.name_refs.argsort()
        named = order[self.name_refs[order].searchsorted(headers["name_ref"])]
        paths = self._units.paths
        return {
            tables.MAPPINGS: {
                "binary_path": [decode(bytes(self.elf.path.absolute()))],
                "build_id": pa.array([self.elf.build_id], pa.string()),
            },
            tables.FILES: {"file": np.arange(len(paths)), "path": pa.array(paths, pa.string())},
            tables.FUNCTIONS: {
                **functions,
                "name_ref": headers["name_ref"].copy(),
                "func_hash": headers["func_hash"].copy(),
                "name": pa.array([decode(self._names[at]) for at in named.tolist()], pa.string()),
            },
            tables.REGIONS: regions,
            tables.TERMS: terms,
        }

    def _decode(self, batch: Offsets) -> tuple[dict[str, NDArray[Any]], ...]:
        """The rows of some functions, of their regions and of their terms."""
        starts = self._starts[batch]
        regions, expressions = decode_regions(self._covfun, starts, self._sizes[batch])
        owners = regions["function"]
        units = self.functions["unit_ref"][batch][owners]
        regions["file"] = self._units.look_up(units, regions["file"], starts[owners])
        used = np.concatenate([regions["expression"], regions["false_expression"]])
        terms = flatten(expressions, np.tile(owners, 2), used)
        return (
            _stored(tables.FUNCTIONS, _functions(regions), batch),
            _stored(tables.REGIONS, regions, batch),
            _stored(tables.TERMS, terms, batch),
        )


def _functions(regions: Columns) -> Columns:
    """What the regions in a function's own text say of it."""
    (own,) = ((regions["file_id"] == 0) & (regions["kind"] < Kind.BRANCH)).nonzero()
    (edges,) = np.diff(regions["function"][own], prepend=-1).nonzero()
    of_first = ("function", "file", "line_start", "column_start", "expression")
    return {
        **{name: regions[name][own[edges]] for name in of_first},
        "line_end": np.maximum.reduceat(regions["line_end"][own], edges),
        "is_unused": np.maximum.reduceat(regions["expression"][own], edges) == 0,
    }


def _stored(table: Table, columns: Columns, batch: Offsets) -> dict[str, NDArray[Any]]:
    """In the table's narrower types, with functions numbered in the whole mapping."""
    columns = {**columns, "function": batch[columns["function"]]}
    return {name: values.astype(table.types[name].alias) for name, values in columns.items()}
