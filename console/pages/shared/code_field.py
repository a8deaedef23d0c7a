from typing import Any

from django import forms


class CodeField(forms.CharField):
    """A code from an authenticator app, or a recovery code. That has letters, so a phone must not show only digits."""

    def __init__(self, label: str = "Code", *, autofocus: bool = True, **kwargs: Any) -> None:
        attributes = {"autocomplete": "one-time-code", "autocapitalize": "off", "spellcheck": "false"}
        kwargs.setdefault("help_text", "The six digits in your authenticator app, or one of your recovery codes.")
        widget = forms.TextInput(attributes | {"autofocus": autofocus})
        super().__init__(label=label, max_length=100, widget=widget, **kwargs)
