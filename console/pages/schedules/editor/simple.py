"""The Simple tab, which holds two kinds of rule: Only Once, and one that its rows narrow."""

import re

from django import forms

from console.pages.schedules.editor.fields import ChoiceField, TextField, Ticks, moment, number, time_of_day
from console.pages.schedules.editor.section_form import Fields, SectionForm
from schedules import wording
from schedules.recurrence.fields import WEEKDAY_CODES
from schedules.recurrence.wording.words import position

DAY_ROWS = ("days", "weeks", "months")

_BETWEEN_TIMES = re.compile(r"[,;&]|\band\b|\s(?=\d\d?:\d\d)", re.IGNORECASE)


def _week(number: int | str) -> str:
    return position(int(number)).capitalize()


class SimpleForm(SectionForm):
    template_name = "schedules/rules/simple.html"

    rows = Ticks(
        "Frequency",
        {
            "once": wording.KINDS["once"],
            "times": "Hours and Minutes",
            "days": "Days",
            "weeks": "Weeks",
            "months": "Months",
        },
        ["once"],
        look="chips frequency",
    )

    once = ChoiceField("Which date", {"own": "On a date of its own", "from": "On the start date, under From"})
    once_at = moment("Date and time of the run")

    times = ChoiceField(
        "Which times",
        {
            "repeat": "Repeat around the clock",
            "between": "Repeat between two times",
            "at": "At set times",
            "start": "At the time of day it starts",
        },
    )
    repeat_minutes = number("Minutes", "0", required=False)
    repeat_hours = number("Hours", "1", required=False)
    between_0 = time_of_day("First time", "09:00")
    between_1 = time_of_day("Last time", "17:00")
    at = TextField(
        "Times of day",
        "09:00",
        if_blank="Enter at least one time, such as 06:00.",
        help_text="Put commas between several, as in 06:00, 12:30, 6 pm.",
    )

    days = ChoiceField(
        "Which days",
        {
            "weekdays": "On days of the week",
            "of_month": "On days of the month",
            "business": "On business days of the month",
            "every": "Every so many days",
        },
    )
    days_weekdays = Ticks("Days of the week", wording.short(wording.WEEKDAYS), WEEKDAY_CODES[:5])
    days_of_month = Ticks("Days of the month", wording.places(31, 3), look="chips numbers", naming=wording.place)
    days_business = Ticks("Business days", wording.places(23, 3), look="chips numbers", naming=wording.place)
    days_every = number("Number of days", "1")

    weeks = ChoiceField("Which weeks", {"every": "Every so many weeks", "of_month": "In weeks of the month"})
    weeks_every = number("Number of weeks", "1")
    weeks_of_month = Ticks("Weeks of the month", {week: _week(week) for week in (1, 2, 3, 4, 5, -1)}, naming=_week)

    months = ChoiceField("Which months", {"every": "Every so many months", "of_year": "In months of the year"})
    months_every = number("Number of months", "1")
    months_of_year = Ticks("Months of the year", wording.short(wording.MONTHS), look="chips months")

    def shown(self, opened: Fields) -> Fields:
        if opened["kind"] == "once":
            return {"once_at": opened["at"]} if "at" in opened else {"once": "from"}
        rows = [row for row in DAY_ROWS if row in opened]
        values: Fields = {"rows": rows}
        for row in rows:
            [(way, value)] = opened[row].items()
            values |= {row: way, f"{row}_{way}": value}
        times = next((way for way in ("between", "repeat", "at") if way in opened), None)
        if times or not rows:
            values |= {"rows": ["times", *rows], "times": times or "start"}
        if "repeat" in opened:
            values |= {f"repeat_{unit}": opened["repeat"].get(unit, 0) for unit in ("hours", "minutes")}
        if "at" in opened:
            values["at"] = ", ".join(opened["at"])
        return values | {f"between_{end}": time for end, time in enumerate(opened.get("between", ()))}

    def field_at(self, path: str) -> forms.BoundField | None:
        return super().field_at("once_at" if path == "at" and self._is_once else path)

    @property
    def _is_once(self) -> bool:
        return not set(self["rows"].value() or ()) - {"once"}

    def entered(self) -> Fields:
        if self._is_once:
            return {"kind": "once"} | ({"at": self.typed("once_at")} if self.typed("once") == "own" else {})
        rows = set(self.typed("rows"))
        rule: Fields = {"kind": "simple"}
        times = self.typed("times") if "times" in rows else None
        if times in ("repeat", "between"):
            rule["repeat"] = {unit: self.typed(f"repeat_{unit}") for unit in ("hours", "minutes")}
        if times == "between":
            rule["between"] = [self.typed("between_0"), self.typed("between_1")]
        if times == "at":
            rule["at"] = [time.strip() for time in _BETWEEN_TIMES.split(self.typed("at")) if time.strip()]
        for row in rows.intersection(DAY_ROWS):
            name = f"{row}_{self.typed(row)}"
            rule[row] = {self.typed(row): self.typed(name)} if name in self.fields else {}
        return rule
