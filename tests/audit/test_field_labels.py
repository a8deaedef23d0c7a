import pytest

from console.audit_reading.field_labels import in_words, steps_in

INNER = {"id": "m", "name": "Größe", "type": "map"}
STEPS = steps_in({"steps": {"before": None, "after": [{"id": "when", "type": "if", "then": [INNER]}]}})


@pytest.mark.parametrize(
    ("label", "words"),
    [
        ("rules › 1 › kind", "Rule 1, Kind"),
        ("time zone", "Time zone"),
        ("granted to › users", "Granted to, Users"),
        ("parameters › lastRun › default", "Parameter “lastRun”, Default"),
        ("steps › order", "Steps, Order"),
        ("steps › when › then › m › from", "Step “Größe”, Records"),
        ("steps › when › then › m › fields › first_name", "Step “Größe”, Field “first_name”"),
    ],
)
def test_a_changed_field_is_labelled_as_its_page_has_it(label, words):
    assert in_words(label, STEPS) == words
