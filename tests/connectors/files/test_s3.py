"""What is particular to a bucket. The promises that it shares with a folder are in test_storage and test_taking."""

import random
from contextlib import nullcontext

import pytest
from werkzeug import Response

from console.common.errors import Invalid
from console.connectors.egress_policy import OffLimits
from console.connectors.s3 import client, driver
from console.flows.errors import StepError, UnknownOutcome
from console.flows.host import Halted
from console.flows.storage.base import Changed
from tests.connectors.files.conftest import configured, files_in
from tests.connectors.files.test_storage import GO, Going, halt, only
from tests.connectors.files.test_taking import copied, ids
from tests.support.tls import identity
from tests.support.web import HANG_UP, WebServer

LARGE = random.Random(1).randbytes(2500)


@pytest.fixture
def connection(bucket):
    return configured(bucket.connection())


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr("moto.s3.models.S3_UPLOAD_PART_MIN_SIZE", 1000)
    monkeypatch.setattr(driver, "PART", 1000)
    monkeypatch.setattr(driver, "COPIED_PART", 1000)
    monkeypatch.setattr(client, "RETRY_DELAYS", (0, 0))


def error(code, status):
    return Response(f"<Error><Code>{code}</Code><Message>No.</Message></Error>", status, mimetype="application/xml")


def publishes(request):
    return "If-None-Match" in request.headers


def test_a_large_file_is_written_read_and_moved_in_parts(storage, bucket, s3):
    storage.write("big.bin", [LARGE], GO)
    assert [len(piece) for piece in storage.read(only(storage), GO)] == [1000, 1000, 500]
    assert max(request.content_length or 0 for request in s3.requests) == 1000
    storage.move(only(storage), "archive/big.bin", GO)
    assert (bucket.files(), dict(bucket.stored.multiparts)) == ({"archive/big.bin": LARGE}, {})


def test_an_empty_file_is_moved(storage, bucket):
    bucket.put("READY", b"")
    storage.move(only(storage), "archive/READY", GO)
    assert bucket.files() == {"archive/READY": b""}


def test_a_halted_upload_leaves_no_parts(storage, bucket, s3):
    control = Going()
    s3.meddle = lambda request: setattr(control, "check", halt) if "partNumber" in request.args else None
    with pytest.raises(Halted):
        storage.write("big.bin", [LARGE], control)
    assert (bucket.files(), dict(bucket.stored.multiparts)) == ({}, {})


@pytest.mark.parametrize("content", [b"ours", LARGE], ids=["whole", "parts"])
@pytest.mark.parametrize("if_exists", ["fail", "keep_both"])
def test_a_name_that_is_taken_at_the_last_moment_is_not_overwritten(storage, bucket, s3, content, if_exists):
    def take_first(request):
        if publishes(request) and not bucket.files():
            bucket.put("a.csv", b"theirs")

    s3.meddle = take_first
    with nullcontext() if if_exists == "keep_both" else pytest.raises(StepError, match="already exists"):
        storage.write("a.csv", [content], GO, if_exists=if_exists)
    assert bucket.files() == {"a.csv": b"theirs"} | ({"a (2).csv": content} if if_exists == "keep_both" else {})
    assert not bucket.stored.multiparts


def test_a_file_that_is_replaced_while_it_is_read_gives_nothing_of_the_new_one(storage, bucket):
    bucket.put("a.bin", LARGE)
    pieces = storage.read(only(storage), GO)
    next(pieces)
    bucket.put("a.bin", LARGE[::-1])
    with pytest.raises(Changed):
        next(pieces)


def test_a_file_that_is_replaced_while_it_is_archived_stays(storage, bucket, s3):
    bucket.put("a.csv", b"old")
    s3.meddle = lambda request: bucket.put("a.csv", b"new") and None if publishes(request) else None
    with pytest.raises(Changed):
        storage.move(only(storage), "archive/a.csv", GO)
    assert bucket.files() == {"a.csv": b"new", "archive/a.csv": b"old"}


def test_a_listing_is_read_to_its_last_page_and_nothing_is_waited_for(host, bucket, monkeypatch):
    monkeypatch.setattr(driver, "PAGE", 2)
    for number in range(5):
        bucket.put(f"{number} +%20.csv", b"id\n%d" % number)
    assert (ids(host), host.control.slept) == (list("01234"), [])


def test_new_content_of_the_same_size_and_second_is_new(host, bucket):
    first = bucket.put("a.csv", b"id\n1\n").last_modified
    assert ids(host, only_new=True) == ["1"]
    bucket.put("a.csv", b"id\n2\n").last_modified = first
    assert (ids(host, only_new=True), ids(host, only_new=True)) == (["2"], [])


def test_keys_that_are_no_paths_lead_nowhere(host, bucket, tmp_path):
    for key in ["", "empty/", "../up.csv", "./here.csv", ".hidden/a.csv"]:
        bucket.put(key, b"x")
    bucket.backend.put_object(bucket.name, f"{bucket.prefix}-other/.b/b.csv", b"x")
    assert copied(host, pattern=".*/*") == [".hidden/a.csv"]
    assert files_in(tmp_path) == {"out/.hidden/a.csv": "x"}


def test_an_object_with_a_content_encoding_is_read_as_it_is_stored(storage, bucket):
    bucket.put("a.gz", LARGE).set_metadata({"Content-Encoding": "gzip"})
    assert b"".join(storage.read(only(storage), GO)) == LARGE


def test_a_busy_server_is_asked_again(storage, bucket, s3):
    refusals = [error("SlowDown", 503), error("ConditionalRequestConflict", 409)]
    s3.meddle = lambda request: refusals.pop() if publishes(request) and refusals else None
    storage.write("a.csv", [b"x"], GO)
    assert (bucket.files(), refusals) == ({"a.csv": b"x"}, [])


def test_a_write_whose_reply_is_lost_is_not_sent_again():
    with WebServer() as server:
        server.on("*", HANG_UP)
        document = {"type": "s3", "bucket": "abc", "endpoint_url": server.url, "access_key": "a", "secret_key": "b"}
        with configured(document).open() as storage, pytest.raises(UnknownOutcome):
            storage.write("a.csv", [b"x"], GO, if_exists="replace")
        assert server.targets == ["/abc/a.csv"]


def test_keys_that_may_only_write_do_so(connection, storage, bucket, s3):
    s3.meddle = lambda request: error("AccessDenied", 403) if request.method != "PUT" else None
    assert "may not list" in connection.test().message
    assert storage.write("a.csv", [b"x"], GO) == "a.csv"
    with pytest.raises(StepError, match="already exists"):
        storage.write("a.csv", [b"y"], GO)
    with pytest.raises(StepError, match="permission was denied"):
        storage.entries()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (error("InvalidAccessKeyId", 403), "access key ID is not known"),
        (error("SignatureDoesNotMatch", 403), "secret access key does not go with"),
        (error("NoSuchBucket", 404), "no such bucket"),
        (Response("<html><body>Welcome</body></html>"), "as S3 does"),
        (Response("Welcome"), "as S3 does"),
        (Response("Not found", 404), "as S3 does"),
    ],
)
def test_a_fault_in_the_settings_is_named(connection, s3, reply, cause):
    s3.meddle = lambda request: reply
    with pytest.raises(StepError, match=cause) as failure:
        connection.test()
    assert failure.value.connection == "inbox"


def test_nothing_of_the_machines_is_used(connection, bucket, s3, tmp_path, monkeypatch):
    (tmp_path / "config").write_text("[not a config file")
    with WebServer() as decoy:
        for name in ["ENDPOINT_URL", "ENDPOINT_URL_S3", "EC2_METADATA_SERVICE_ENDPOINT"]:
            monkeypatch.setenv(f"AWS_{name}", decoy.url)
        for name in ["CONFIG_FILE", "SHARED_CREDENTIALS_FILE"]:
            monkeypatch.setenv(f"AWS_{name}", str(tmp_path / "config"))
        for name in ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "PROFILE", "DEFAULT_REGION"]:
            monkeypatch.setenv(f"AWS_{name}", "machine")
        monkeypatch.setenv("AWS_DEFAULTS_MODE", "machine")
        monkeypatch.setenv("http_proxy", decoy.url)
        bucket.put("a.csv", b"x")
        assert connection.test().message == "The folder holds 1 file."
        assert not decoy.connections
    for request in s3.requests:
        assert "Credential=AKIAGIVEN/" in request.headers["Authorization"]
        assert "machine" not in str(request.headers)


def test_every_address_passes_the_egress_policy(connection, s3, monkeypatch):
    def refuse(host):
        raise OffLimits("Not there.")

    monkeypatch.setattr("console.connectors.network.check_host", refuse)
    with pytest.raises(StepError, match="Not there"):
        connection.test()
    assert not s3.requests


def test_a_certificate_must_be_trusted(bucket):
    with WebServer(identity().context) as server:
        server.on("*", "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>")
        with pytest.raises(StepError, match="can't be trusted"):
            configured(bucket.connection(endpoint_url=server.url)).test()
        trusting = configured(bucket.connection(endpoint_url=server.url, certificate=identity().certificate))
        assert trusting.test().message == "The folder holds 0 files."


def test_an_address_is_not_taken_for_a_prefix(bucket):
    with pytest.raises(Invalid, match="only the folder"):
        configured(bucket.connection(prefix="s3://acme/in/"))


def test_settings_are_taken_as_people_paste_them(bucket):
    pasted = configured(bucket.connection(bucket=" s3://acme/ ", prefix="/in/out/", secret_key="abc\n"))
    assert (pasted.bucket, pasted.prefix, pasted.secret_key.get_secret_value()) == ("acme", "in/out", "abc")


@pytest.mark.parametrize(
    "fault",
    [{"access_key": ""}, {"secret_key": ""}, {"bucket": "acme/in"}, {"prefix": "../a"}, {"region": "EU (Ireland)"}],
)
def test_bad_settings_are_refused(bucket, fault):
    with pytest.raises(Invalid) as refusal:
        configured(bucket.connection(**fault))
    assert [problem.field for problem in refusal.value.problems] == list(fault)
