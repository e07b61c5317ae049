"""Copies of the manifest, by which a lake knows what was committed even if that file is replaced.

Each commit leaves a copy in history/, and deletes its predecessor's. So there is normally one. If
an older manifest is put back, the copy of the true last commit stays beside those of later ones.
Its files are then never deleted, and `check --repair` takes them in again.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from uuid import uuid4

import xxhash

from arrowprof.lake.store.base import HISTORY, MANIFEST, Store
from arrowprof.lake.store.manifest import DamagedManifest, Manifest

_COPY_NAME = re.compile(r"(\d+)-[0-9a-f]{16}\.json")


class History:
    """The manifest as it is now, and the commits that it lacks."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # Listed first, so that a commit made meanwhile cannot pass for a bypassed one.
        self._copies = _list_copies(store)
        self._content = content = store.read_manifest()
        self.manifest = manifest = Manifest.decode(content, store.name)
        self._own_copy = _copy_name(manifest, content)
        others = (
            name
            for name, sequence in self._copies.items()
            if name != self._own_copy
            and (sequence >= manifest.sequence or name in manifest.bypassed)
        )
        self.bypassed = {
            name: other
            for name in others
            if (other := _read_copy(store, name)) and other.live_paths() - manifest.named_paths()
        }
        """The commits that have files of which the manifest knows nothing, oldest first."""

    @property
    def is_copied(self) -> bool:
        return _read_copy(self._store, self._own_copy) is not None

    @property
    def is_edited(self) -> bool:
        """Whether the manifest says something else of the data than the copy of its commit."""
        said = attrgetter("tables", "next_source_id", "format_version")
        return self._own_copy not in self._copies and any(
            (copy := _read_copy(self._store, name)) and said(copy) != said(self.manifest)
            for name, sequence in self._copies.items()
            if sequence == self.manifest.sequence
        )

    @property
    def next_source_id(self) -> int:
        return max(other.next_source_id for other in (self.manifest, *self.bypassed.values()))

    def bypassed_paths(self) -> set[str]:
        return {path for other in self.bypassed.values() for path in other.live_paths()}

    def named_paths(self) -> set[str]:
        """Every file that must not be taken for a leftover."""
        return self.manifest.named_paths().union(*map(Manifest.named_paths, self.bypassed.values()))

    def publish(self, manifest: Manifest, repaired: Collection[str] = ()) -> None:
        """Commit. `repaired` names the bypassed commits that are now accounted for."""
        self.bypassed = {name: old for name, old in self.bypassed.items() if name not in repaired}
        sequence = 1 + max([self.manifest.sequence, *self._copies.values()])
        manifest = replace(manifest, sequence=sequence, bypassed=list(self.bypassed))
        content = manifest.encode()
        self._store.replace(MANIFEST, content)
        self.manifest, self._content = manifest, content
        self._own_copy = _copy_name(manifest, content)
        self._store.replace(f"{HISTORY}/{self._own_copy}", content)
        for name in self._copies.keys() - self.bypassed.keys():
            self._store.delete(f"{HISTORY}/{name}")
        self._copies = {name: self._copies[name] for name in self.bypassed}
        self._copies[self._own_copy] = sequence

    def fence(self) -> None:
        """Make a commit that has begun elsewhere fail. This fails if there has been one since.

        Only the commit's name changes, so that a lake of an older format stays one.
        """
        name, new_name = self.manifest.commit.encode(), uuid4().hex.encode()
        self._store.replace(MANIFEST, self._content.replace(name, new_name))


def restore_manifest(store: Store) -> bool:
    """Put the newest sound copy in place of a manifest that is lost, if there is one."""
    for name in reversed(_list_copies(store)):
        if manifest := _read_copy(store, name):
            store.replace(MANIFEST, manifest.encode())
            return True
    return False


def _list_copies(store: Store) -> dict[str, int]:
    matches = filter(None, map(_COPY_NAME.fullmatch, store.names(HISTORY)))
    return {match[0]: int(match[1]) for match in matches}


def _read_copy(store: Store, name: str) -> Manifest | None:
    with suppress(FileNotFoundError, DamagedManifest):
        content = store.read(f"{HISTORY}/{name}")
        manifest = Manifest.decode(content, store.name)
        if _copy_name(manifest, content) == name:
            return manifest
    return None


def _copy_name(manifest: Manifest, content: bytes) -> str:
    return f"{manifest.sequence:012}-{xxhash.xxh3_64_hexdigest(content)}.json"
