import pytest
from pydantic import SecretStr

from console.connectors.base import ConnectionType
from console.connectors.schema import flat_form


def test_a_field_that_is_not_a_setting_is_refused_since_a_secret_in_it_would_go_unredacted():
    class Careless(ConnectionType):
        token: SecretStr

    with pytest.raises(TypeError, match=r"Declare Careless\.token with setting"):
        flat_form(Careless)
