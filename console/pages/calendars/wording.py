"""A calendar's country and weekend, in words."""

from datetime import date

from django.utils import timezone
from django.utils.text import get_text_list

from console.common.times import WEEKDAY_NAMES
from schedules.recurrence.calendars.business_days import CalendarDefinition
from schedules.recurrence.calendars.countries import countries, public_year, subdivisions
from schedules.recurrence.days import of_year
from schedules.recurrence.fields import WEEKDAY_CODES, WeekdayCode


def place(definition: CalendarDefinition) -> str:
    """Whose public holidays it follows: “Bayern, Germany”."""
    if not definition.country:
        return ""
    region = subdivisions(definition.country).get(definition.subdivision or "")
    return ", ".join(filter(None, [region, countries()[definition.country]]))


def weekend_days(definition: CalendarDefinition) -> list[WeekdayCode]:
    """Its own weekend, or its country's as of the end of this year."""
    if definition.weekend is not None:
        return list(definition.weekend)
    if not definition.country:
        return ["SA", "SU"]
    year = timezone.now().year
    weekend = public_year(definition.country, definition.subdivision, year).weekend
    last_week = list(enumerate(of_year(year)))[-7:]
    return [
        WEEKDAY_CODES[day]
        for day in sorted(date.fromordinal(day).weekday() for n, day in last_week if weekend >> n & 1)
    ]


def weekend(definition: CalendarDefinition) -> str:
    return str(get_text_list([WEEKDAY_NAMES[WEEKDAY_CODES.index(code)] for code in weekend_days(definition)], "and"))
