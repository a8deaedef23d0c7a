"""A file box that states its limit, takes a dropped file and shows progress, with `static/js/uploads.js`."""

from typing import Any

from django import forms

from console.uploads.store import MAX_BYTES, TOO_LARGE

LIMIT = f"Up to {MAX_BYTES // 10**6} MB."


class UploadInput(forms.FileInput):
    template_name = "components/upload.html"

    def __init__(self, sends_to: Any = None) -> None:
        """With an address in `sends_to`, a file is posted there as soon as it is chosen."""
        super().__init__({"data-max-bytes": MAX_BYTES, "data-send": sends_to is not None})
        self.sends_to = sends_to

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        return super().get_context(name, value, attrs) | {"too_large": TOO_LARGE, "sends_to": self.sends_to}


class UploadField(forms.FileField):
    """The operation says what is wrong with an empty file, as it does in the API."""

    default_error_messages = {"required": "Choose a file to upload."}

    def __init__(self, label: str, about: str = "", *, sends_to: Any = None) -> None:
        widget, help_text = UploadInput(sends_to), f"{about} {LIMIT}".strip()
        super().__init__(label=label, help_text=help_text, widget=widget, allow_empty_file=True)
