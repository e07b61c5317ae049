"""s3fs, with errors that say what went wrong, and with no meaning read into keys."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any

import aiohttp
from botocore.exceptions import BotoCoreError, ClientError
from fsspec.asyn import sync
from s3fs import S3File, S3FileSystem
from s3fs.core import S3_RETRYABLE_ERRORS

READ_AHEAD_BYTES = 2**20

_ERRNO_OF_STATUS = {
    HTTPStatus.FORBIDDEN: errno.EACCES,
    HTTPStatus.NOT_FOUND: errno.ENOENT,
    HTTPStatus.CONFLICT: errno.EBUSY,
    HTTPStatus.PRECONDITION_FAILED: errno.EBUSY,
}
_PERMISSION_FOR_OPERATION = {
    "GetObject": "s3:GetObject",
    "HeadObject": "s3:GetObject",
    "ListObjectsV2": "s3:ListBucket",
    "PutObject": "s3:PutObject",
    "DeleteObject": "s3:DeleteObject",
}


@contextmanager
def as_os_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        raise _refusal(error) from None
    except (BotoCoreError, aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise OSError(errno.EIO, str(error) or "the connection timed out") from None
    except OSError as error:
        if isinstance(error.__cause__, ClientError):  # s3fs gives most of these no errno.
            raise _refusal(error.__cause__) from None
        raise


def _refusal(error: ClientError) -> OSError:
    details, status = error.response["Error"], error.response["ResponseMetadata"]["HTTPStatusCode"]
    message = (details.get("Message") or details.get("Code") or f"HTTP status {status}").rstrip(".")
    permission = _PERMISSION_FOR_OPERATION.get(error.operation_name)
    if permission and details.get("Code") in ("AccessDenied", "403"):
        message += f" (this needs the permission {permission})"
    return OSError(_ERRNO_OF_STATUS.get(status, errno.EIO), message)


class Client(S3FileSystem):  # type: ignore[misc]
    def split_path(self, path: str) -> tuple[str, str, None]:
        """s3fs would cut a key off at `?versionId=`, and drop a slash that it starts with."""
        bucket, _, _ = super().split_path(path)
        return bucket, path.partition(bucket + "/")[2] if bucket else "", None

    def read_with_tag(self, url: str) -> tuple[bytes, str]:
        bucket, key, _ = self.split_path(url)

        def attempt() -> tuple[bytes, str]:
            with as_os_errors():  # The request has been repeated already, if that could help.
                reply = self.call_s3("get_object", Bucket=bucket, Key=key)
            return sync(self.loop, reply["Body"].read), reply["ETag"]

        for _ in range(self.retries - 1):
            with suppress(*S3_RETRYABLE_ERRORS):
                return attempt()
        return attempt()

    def _open(self, path: str, mode: str = "rb", **_: Any) -> S3File:
        with as_os_errors():
            return _File(self, path, mode, block_size=READ_AHEAD_BYTES)


class _File(S3File):  # type: ignore[misc]
    def _fetch_range(self, start: int, end: int) -> Any:
        with as_os_errors():
            return super()._fetch_range(start, end)
