"""Objects on S3. Credentials, region and endpoint are found as the AWS tools find them.

Keys are flat strings, and are taken as they are. Every failure is an OSError with an errno, which
is ENOENT only if the server said that there is no such thing.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from arrowprof.core.errors import missing_extra

if TYPE_CHECKING:
    from arrowprof.io.s3_client import Client

SCHEME = "s3://"


class Object(NamedTuple):
    url: str
    size: int
    tag: str
    """Its ETag, with the quotes."""
    written: datetime


@contextmanager
def client() -> Iterator[Client]:
    try:
        from arrowprof.io.s3_client import Client, as_os_errors
    except ImportError as error:
        raise missing_extra("An s3:// URL", "s3") from error
    with as_os_errors():
        yield Client(use_listings_cache=False)


def call(operation: str, url: str, **arguments: Any) -> Any:
    """One request about one object, by its name in botocore."""
    with client() as s3:
        bucket, key, _ = s3.split_path(url)
        return s3.call_s3(operation, Bucket=bucket, Key=key, **arguments)


def head(url: str) -> Object | None:
    try:
        reply = call("head_object", url)
    except FileNotFoundError:
        return None
    return Object(url, reply["ContentLength"], reply["ETag"], reply["LastModified"])


def read(url: str) -> tuple[bytes, str]:
    """The content and the ETag of one and the same version."""
    with client() as s3:
        return s3.read_with_tag(url)


def objects_under(prefix: str) -> Iterator[Object]:
    """The objects whose URL starts with `prefix`."""
    for bucket_url, page in _pages(prefix):
        yield from _objects_in(bucket_url, page)


def list_folder(url: str) -> tuple[list[Object], list[str]]:
    """The objects right below a URL, and the URLs of the prefixes there."""
    objects: list[Object] = []
    folders: list[str] = []
    for bucket_url, page in _pages(f"{url}/", Delimiter="/"):
        objects += _objects_in(bucket_url, page)
        folders += (bucket_url + row["Prefix"][:-1] for row in page.get("CommonPrefixes", ()))
    return objects, folders


def _pages(prefix: str, **arguments: str) -> Iterator[tuple[str, Any]]:
    while True:
        with client() as s3:
            bucket, key, _ = s3.split_path(prefix)
            page = s3.call_s3("list_objects_v2", Bucket=bucket, Prefix=key, **arguments)
        yield f"{SCHEME}{bucket}/", page
        if not page.get("IsTruncated"):
            return
        arguments["ContinuationToken"] = page["NextContinuationToken"]


def _objects_in(bucket_url: str, page: Any) -> Iterator[Object]:
    for row in page.get("Contents", ()):
        if not row["Key"].endswith("/"):  # What consoles make to stand for a folder.
            yield Object(bucket_url + row["Key"], row["Size"], row["ETag"], row["LastModified"])
