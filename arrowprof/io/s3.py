"""The S3 client. Credentials, region and endpoint are found as the AWS tools find them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from arrowprof.core.errors import missing_extra

SCHEME = "s3://"


@contextmanager
def client() -> Iterator[Any]:
    """An fsspec file system, whose every failure within the block is an OSError."""
    try:
        from botocore.exceptions import BotoCoreError, ClientError
        from s3fs import S3FileSystem
    except ImportError as error:
        raise missing_extra("An s3:// URL", "s3") from error
    try:
        yield S3FileSystem(use_listings_cache=False)
    except (BotoCoreError, ClientError) as error:
        raise OSError(str(error)) from error
