import pytest

from console.audit.models import Entry
from console.common.errors import Invalid
from console.connections import store
from console.connections.models import Connection
from console.flows.errors import StepError
from runs.operations.connections import editing, testing


def save(document, **changes):
    return editing.save("g", document | changes, by=None)


def key_of(connection):
    with connection.open() as driver:
        return driver.auth.value.get_secret_value()


def test_a_secret_is_stored_encrypted_and_audited_only_as_changed(gadget):
    connection = save(gadget, certificate="line one\nline two\n")
    assert "s3cret" not in str([connection.document(), *Connection.objects.values(), *Entry.objects.values()])
    assert Entry.objects.get().changes["auth.value"] == {"before": None, "after": "(changed)"}
    assert connection.configured().certificate.get_secret_value() == "line one\nline two\n"


def test_opening_makes_no_query(gadget, django_assert_num_queries):
    save(gadget)
    connection = store.named("g")
    with django_assert_num_queries(0):
        assert key_of(connection) == "s3cret-key"


def test_a_secret_that_is_left_out_is_kept_and_an_empty_one_is_removed(gadget):
    shown = save(gadget, certificate="pem").document()
    assert key_of(save(shown)) == "s3cret-key"
    assert Entry.objects.count() == 1
    assert not save(shown, certificate="").configured().certificate


def test_a_stored_secret_is_never_sent_to_a_new_address(gadget):
    shown = save(gadget).document()
    with pytest.raises(Invalid, match=r"auth\.value: The address has changed"):
        save(shown, host="two.example")
    assert key_of(save(gadget, host="two.example")) == "s3cret-key"


def test_another_way_of_signing_in_drops_the_secret(gadget):
    save(gadget)
    assert save(gadget, auth={"kind": "none"}).secrets == ""


def test_what_a_test_learns_is_kept_until_the_address_changes(gadget):
    assert testing.test(save(gadget), by=None) == (True, "It answers.")
    assert save(gadget).settings["fingerprint"] == "print of one.example"
    assert save(gadget, host="two.example", fingerprint="print of one.example").settings["fingerprint"] == ""


def test_a_fault_names_the_connection_and_no_secret(gadget):
    with pytest.raises(StepError, match="It refused •••") as raised:
        key_of(save(gadget, host="down.example"))
    assert raised.value.connection == "g"


def test_the_first_key_writes_and_any_key_reads(gadget, settings):
    settings.ENCRYPTION_KEY = "old phrase"
    connection = save(gadget)
    settings.ENCRYPTION_KEY = "new"
    with pytest.raises(StepError, match="another encryption key"):
        key_of(connection)
    settings.ENCRYPTION_KEY = "new, old phrase"
    connection = save(connection.document())
    settings.ENCRYPTION_KEY = "new"
    assert key_of(connection) == "s3cret-key"
