"""The two ends of a period in a filter. Each is a date, and a time of day only if the person wants one."""

from datetime import datetime, time
from typing import Any

from django import forms
from django.utils import timezone

from console.common.times import has_time_of_day, in_zone, parse_instant, parse_period_end


class DateAndTimeInput(forms.Widget):
    """Two boxes of one name. A browser's one box for both sends nothing until each part of it is filled in."""

    template_name = "components/date_and_time.html"
    shows_zone = True

    def __init__(self, label: str) -> None:
        super().__init__()
        self.label = label

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        return " ".join(filter(None, data.getlist(name)))

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        context = super().get_context(name, value, attrs) | {"label": self.label}
        zone = timezone.get_current_timezone()
        try:
            local = in_zone(parse_instant(value or "", zone), zone)
        except ValueError:
            return context
        clock = local.time().isoformat("seconds" if local.second else "minutes") if has_time_of_day(value) else ""
        return context | {"date": local.date().isoformat(), "time": clock}


class StartField(forms.Field):
    """A date alone starts at its midnight, in the viewer's zone."""

    read = staticmethod(parse_instant)

    def __init__(self, label: str = "From") -> None:
        super().__init__(required=False, label=label, widget=DateAndTimeInput(label))

    def to_python(self, value: Any) -> datetime | None:
        try:
            return self.read(value, timezone.get_current_timezone()) if value else None
        except ValueError as error:
            raise forms.ValidationError(
                "Choose a date to go with the time." if _is_time(value) else str(error)
            ) from None


class EndField(StartField):
    """A date alone includes the whole of that day."""

    read = staticmethod(parse_period_end)

    def __init__(self) -> None:
        super().__init__("Until")


def _is_time(text: str) -> bool:
    try:
        return ":" in text and time.fromisoformat(text) is not None
    except ValueError:
        return False
