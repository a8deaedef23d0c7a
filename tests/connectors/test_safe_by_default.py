import pytest

from console.common.validation import parse
from console.connectors import egress_policy
from console.connectors.registry import all_types
from console.flows.messages import UNATTENDED
from console.flows.redaction import Redactor


@pytest.mark.parametrize(("type", "field", "value"), [("folder", "path", "{}"), ("database", "url", "sqlite:///{}/a")])
def test_no_file_is_reached_until_the_guard_is_configured(monkeypatch, tmp_path, type, field, value):
    document = {"code": "it", "name": "It", field: value.format(tmp_path)}
    settings = parse(all_types()[type], document)
    monkeypatch.setattr(egress_policy, "_locate", None)
    with pytest.raises(RuntimeError, match="configure"):
        parse(all_types()[type], document)
    with pytest.raises(RuntimeError, match="configure"), settings.open() as driver:
        driver.write("a", [b"x"], UNATTENDED)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("secret", "text", "as_sentence", "as_reply"),
    [
        ("sa", "usable by sa.", "usable by •••.", "u•••ble by •••."),
        ("secret", "xsecretx", "x•••x", "x•••x"),
        ("p@ss w", "//u:p%40ss+w@host", "//u:•••@host", "//u:•••@host"),
        ("a\\b", "'a\\b'", "'•••'", "'•••'"),
    ],
)
def test_a_secret_is_redacted_however_it_is_escaped(secret, text, as_sentence, as_reply):
    redactor = Redactor([secret])
    assert (redactor.redact_sentence(text), redactor.redact(text)) == (as_sentence, as_reply)
