"""A prefix in an S3 bucket, as storage."""

import math
import posixpath
import stat
import zlib
from base64 import b64encode
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import md5
from typing import Any

from console.connectors.base import Tested
from console.connectors.s3.client import PreconditionFailed, S3Client
from console.connectors.s3.declaration import S3
from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.records.files import File
from console.flows.storage.base import Changed, FileEntry, Hidden, IfExists, Storage

PART = 8 << 20  # what is in memory at one time. S3 takes no part under 5 MB but the last.
COPIED_PART = 256 << 20
MAX_PARTS = 10_000
PAGE = 1000

Arguments = dict[str, Any]


class Bucket(Storage):
    """An object appears whole or not at all, so there are no drafts, and none is ever still changing."""

    def __init__(self, settings: S3, client: S3Client) -> None:
        server = settings.endpoint_url.partition("://")[2] or "amazonaws.com"
        super().__init__(settings.code, settings.name, posixpath.join(f"s3:{server}", settings.bucket, settings.prefix))
        self._settings, self._call = settings, client.call

    def describe(self) -> str:
        with self._explaining("listed", ""), suppress(PermissionError):
            self._call("list_objects_v2", Prefix=self._key(""), MaxKeys=1)
            return super().describe()
        return "The keys may not list this folder, so files can't be taken from it. They may still allow writing."

    def still_for(self, entry: FileEntry) -> float:
        return math.inf

    def _key(self, path: str) -> str:
        return posixpath.join(self._settings.prefix, path)

    def _missing(self) -> None:
        """A prefix needs no making, and the client names a bucket that is not there."""

    def _stat(self, path: str) -> FileEntry:
        try:
            head = self._call("head_object", Key=self._key(path))
        except PermissionError as error:  # as S3 answers for a name that is free, to keys that may not list
            raise Hidden(*error.args) from None
        return _entry(path, head["ContentLength"], head)

    def _list(self, folder: str) -> list[FileEntry]:
        prefix, found = posixpath.join(self._key(folder), ""), []
        after: Arguments = {}
        while True:
            page = self._call("list_objects_v2", Prefix=prefix, Delimiter="/", MaxKeys=PAGE, **after)
            if "IsTruncated" not in page or (page["IsTruncated"] and not page.get("NextContinuationToken")):
                raise OSError(None, "the server did not list it as S3 does. Check the endpoint")
            for item in page.get("CommonPrefixes", []):
                found.append(FileEntry(item["Prefix"][len(prefix) : -1], stat.S_IFDIR, 0, 0))
            found += [_entry(item["Key"][len(prefix) :], item["Size"], item) for item in page.get("Contents", [])]
            if not page["IsTruncated"]:
                break
            after = {"ContinuationToken": page["NextContinuationToken"]}
        # A key may hold what no path may, and a copy of such a file could land outside its folder.
        named = [entry for entry in found if entry.path not in ("", ".", "..") and "/" not in entry.path]
        return [entry._replace(path=posixpath.join(folder, entry.path)) for entry in named]

    def _read(self, entry: FileEntry) -> Generator[bytes]:
        for span in _spans(entry.size, PART):
            with _as_changed():
                reply = self._call("get_object", Key=self._key(entry.path), Range=span, IfMatch=entry.tag)
            if entry.size > PART and "ContentRange" not in reply:
                raise OSError(None, "the server does not give a file in parts, as S3 does")
            yield reply["Body"].read()

    def _put(self, path: str, chunks: Iterable[bytes], control: Control, if_exists: IfExists) -> str:
        """The file is first made on the worker, since it must be sent again if another takes its name meanwhile."""
        file = File(path, chunks)
        size = max(PART, math.ceil(file.size / MAX_PARTS))

        def parts(upload: Arguments) -> Iterator[str]:
            for number, start in enumerate(range(0, file.size, size), 1):
                control.check()
                yield self._call("upload_part", **upload, PartNumber=number, **_body(file.part(start, size)))["ETag"]

        def publish(operation: str, **arguments: Any) -> None:
            control.before_write()
            with self._publishing():
                self._call(operation, repeatable=False, **arguments)

        def take(name: str) -> None:
            with self._taking(name, replace=if_exists == "replace") as target:
                if file.size > size:
                    self._upload(target, {"ContentType": file.media_type}, parts, publish)
                else:
                    publish("put_object", **target, ContentType=file.media_type, **_body(file.part(0, size)))

        return self._place(path, if_exists, take)

    def _move(self, entry: FileEntry, path: str) -> None:
        """The server copies it in parts, which unlike CopyObject can be of any size, and refuse a taken name."""
        source = {"Bucket": self._settings.bucket, "Key": self._key(entry.path)}
        head = self._call("head_object", Key=source["Key"])
        kept = {name: head[name] for name in ("ContentType", "ContentEncoding", "Metadata") if head.get(name)}

        def parts(upload: Arguments) -> Iterator[str]:
            copy = upload | {"CopySource": source, "CopySourceIfMatch": entry.tag}
            for number, span in enumerate(_spans(entry.size, COPIED_PART), 1):
                # A small object allows no range.
                part: Arguments = copy | ({"CopySourceRange": span} if entry.size > COPIED_PART else {})
                with _as_changed():
                    yield self._call("upload_part_copy", **part, PartNumber=number)["CopyPartResult"]["ETag"]

        def take(name: str) -> None:
            with self._taking(name, replace=False) as target:
                if entry.size:
                    self._upload(target, kept, parts, self._call)
                else:
                    self._call("put_object", **target, **kept, **_body(b""))

        self._place(path, "keep_both", take)
        self._delete(self._expect(entry))

    def _delete(self, entry: FileEntry) -> None:
        with _as_changed():
            self._call("delete_object", Key=self._key(entry.path), IfMatch=entry.tag)

    @contextmanager
    def _taking(self, path: str, *, replace: bool) -> Iterator[Arguments]:
        """Gives the arguments of the request that names an object, with which S3 lets one of several writers win."""
        if not replace and self._peek(path):
            raise FileExistsError  # which spares the upload, and some services ignore the condition
        try:
            yield {"Key": self._key(path)} | ({} if replace else {"IfNoneMatch": "*"})
        except PreconditionFailed:
            raise FileExistsError from None

    def _upload(
        self,
        target: Arguments,
        headers: Arguments,
        parts: Callable[[Arguments], Iterator[str]],
        publish: Callable[..., object],
    ) -> None:
        upload = {"Key": target["Key"]}
        upload["UploadId"] = self._call("create_multipart_upload", **upload, **headers)["UploadId"]
        try:
            sent = [{"PartNumber": number, "ETag": tag} for number, tag in enumerate(parts(upload), 1)]
            publish("complete_multipart_upload", **upload | target, MultipartUpload={"Parts": sent})
        except BaseException:
            with suppress(OSError, StepError):
                self._call("abort_multipart_upload", **upload)
            raise


def _entry(path: str, size: int, item: Arguments) -> FileEntry:
    """Times are in whole seconds, so the ETag supplies a fraction that tells two contents of one second apart."""
    modified, tag = int(item["LastModified"].timestamp()) * 10**9, '"{}"'.format(item["ETag"].strip('"'))
    return FileEntry(path, stat.S_IFREG, size, modified, modified + zlib.crc32(tag.encode()) % 10**9, tag)


def _spans(size: int, most: int) -> Iterator[str]:
    return (f"bytes={start}-{min(start + most, size) - 1}" for start in range(0, size, most))


def _body(content: bytes) -> Arguments:
    return {"Body": content, "ContentMD5": b64encode(md5(content, usedforsecurity=False).digest()).decode()}


@contextmanager
def _as_changed() -> Iterator[None]:
    try:
        yield
    except PreconditionFailed:
        raise Changed from None


@contextmanager
def connect(settings: S3) -> Iterator[Bucket]:
    with closing(S3Client(settings)) as client:
        yield Bucket(settings, client)


def test(settings: S3) -> Tested:
    with connect(settings) as bucket:
        return Tested(bucket.describe())
