"""The conversions that a picker offers for a field, each with the filter or arithmetic that it writes."""

import json
import re
from datetime import datetime
from typing import NamedTuple

from console.common.errors import Invalid
from console.flows.expressions.time_formats.formats import time_format

DATE_FORMATS = (
    *("DD/MM/YYYY", "MM/DD/YYYY", "DD.MM.YYYY", "DD-MM-YYYY", "YYYY-MM-DD", "YYYYMMDD", "DDMMYYYY", "DD-MON-YYYY"),
    *("D MMM YYYY", "D MMMM YYYY", "MMMM D, YYYY", "MMMM YYYY", "YYYY-MM", "DD/MM/YYYY HH:mm", "DD.MM.YYYY HH:mm"),
    *("MM/DD/YYYY h:mm AM/PM", "YYYY-MM-DD HH:mm:ss"),
)
SHORT_FORMATS = ("DD/MM/YY", "MM/DD/YY", "DD.MM.YY", "DD-MON-YY", "YYMMDD")
SIGNS = ("$", "€", "£", "%")
# By key: how 1234.5 comes out, and the arguments of format_number that give that.
NUMBER_STYLES = {
    "fixed": ("1234.50", ""),
    "fixed_comma": ("1234,50", ', decimal=","'),
    "grouped": ("1,234.50", ', thousands=","'),
    "grouped_comma": ("1.234,50", ', decimal=",", thousands="."'),
    "spaced_comma": ("1 234,50", ', decimal=",", thousands=" "'),
    "swiss": ("1'234.50", ', thousands="\'"'),
}

_EXAMPLE_TIME = datetime(2027, 1, 31, 18, 30)


LOOKUP = "lookup"  # its argument is a table's code, a colon, and one of its columns


class Conversion(NamedTuple):
    group: str
    label: str
    pattern: str  # what follows the value, with {} for the argument
    result_kind: str = ""  # the kind of the result; empty if it stays as it was
    argument_label: str = ""  # the argument's label
    default: str = ""
    examples: tuple[str, ...] = ()
    whole: bool = False  # the argument is a whole number
    needs: str = ""  # the conversion that must come first, if the value may be text

    @property
    def formats(self) -> dict[str, str]:
        """If its argument is a time's format: the usual ones, each with how it writes a date."""
        formats = self.examples if self.argument_label == "Format" else ()
        return {format: time_format(format).write(_EXAMPLE_TIME) for format in formats}

    @property
    def is_arithmetic(self) -> bool:
        return not self.pattern.startswith("|")

    def suffix(self, argument: str) -> str:
        if self.whole and not re.fullmatch(r"[0-9]{1,6}", argument):
            raise Invalid(f"{self.argument_label} must be a whole number, such as {self.default}.")
        if self is CONVERSIONS[LOOKUP]:
            return self.pattern.format(*map(quote, argument.partition(":")[::2]))
        return self.pattern.format(int(argument) if self.whole else quote(argument))


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


CONVERSIONS = {
    LOOKUP: Conversion("Tables", "Look up in a table", "| lookup({}, {})", "", "Table and column"),
    "upper": Conversion("Text", "Upper case", "| upper", "text"),
    "lower": Conversion("Text", "Lower case", "| lower", "text"),
    "title": Conversion("Text", "Capital first letters", "| title", "text"),
    "trim": Conversion("Text", "No spaces at the ends", "| trim", "text"),
    "without": Conversion("Text", "Without the text", '| replace({}, "")', "text", "Text to leave out", "$", SIGNS),
    "left": Conversion("Text", "First characters", "| left({})", "text", "How many", "10", whole=True),
    "right": Conversion("Text", "Last characters", "| right({})", "text", "How many", "4", whole=True),
    "fit": Conversion("Text", "Spaces after it", "| fit({})", "text", "Width", "10", whole=True),
    "text": Conversion("Text", "As text", "| text", "text"),
    "number": Conversion("Numbers", "Number", "| number", "number"),
    "point": Conversion("Numbers", "Number: 1,234.50", '| number(decimal=".")', "number"),
    "comma": Conversion("Numbers", "Number: 1.234,50", '| number(decimal=",")', "number"),
    "int": Conversion("Numbers", "Whole number", "| int", "number"),
    "round": Conversion(
        "Numbers", "Rounded", "| round({})", "number", "Decimal places", "2", whole=True, needs="number"
    ),
    **{
        key: Conversion(
            "Numbers",
            f"Write as {example}",
            f"| format_number({{}}{marks})",
            "text",
            "Decimal places",
            "2",
            whole=True,
            needs="number",
        )
        for key, (example, marks) in NUMBER_STYLES.items()
    },
    "digits": Conversion("Numbers", "Zeros in front", "| digits({})", "text", "Width", "6", whole=True),
    "cents": Conversion(
        "Numbers", "In cents, with zeros", "| digits({}, decimals=2)", "text", "Width", "12", whole=True
    ),
    "implied": Conversion("Numbers", "With implied decimals", "| from_digits({})", "number", "Places", "2", whole=True),
    "date": Conversion("Dates", "Date", "| date", "time"),
    "read": Conversion("Dates", "Date written as", "| date({})", "time", "Format", "DD/MM/YYYY", DATE_FORMATS),
    **{
        f"read{first}": Conversion(
            "Dates",
            f"Two-digit year: {first}–{first + 99}",
            f"| date({{}}, century={first})",
            "time",
            "Format",
            SHORT_FORMATS[0],
            SHORT_FORMATS,
        )
        for first in (1900, 1950, 2000)
    },
    "serial": Conversion("Dates", "Date from Excel's number", "| from_serial", "time"),
    "local": Conversion("Dates", "Date and time in the zone", "| date(zone={})", "time", "Time zone", "UTC"),
    "format": Conversion(
        "Dates",
        "Write the date as",
        "| format({})",
        "text",
        "Format",
        "YYYY-MM-DD",
        DATE_FORMATS + SHORT_FORMATS,
        needs="date",
    ),
    "zone": Conversion("Dates", "In the time zone", "| in_zone({})", "time", "Time zone", "UTC"),
    "date_only": Conversion("Dates", "Date only", "| date_only", "time"),
    "day": Conversion("Dates", "Start of its day", '| start_of("day")', "time"),
    "week": Conversion("Dates", "Start of its week", '| start_of("week")', "time"),
    "month": Conversion("Dates", "Start of its month", '| start_of("month")', "time"),
    "minutes": Conversion("Dates", "Minutes earlier", "- minutes({})", "time", "Minutes", "5", whole=True),
    "hours": Conversion("Dates", "Hours earlier", "- hours({})", "time", "Hours", "1", whole=True),
    "days": Conversion("Dates", "Days earlier", "- days({})", "time", "Days", "1", whole=True),
    "months": Conversion("Dates", "Months earlier", "- months({})", "time", "Months", "1", whole=True),
    "base64": Conversion("Other", "In base64", "| base64", "text"),
    "from_base64": Conversion("Other", "Decoded from base64", "| from_base64", "text"),
    "sha256": Conversion("Other", "SHA-256 checksum", "| sha256", "text"),
    "boolean": Conversion("Other", "Yes or no", "| boolean", "boolean"),
    "default": Conversion("Other", "If empty, use", "| default({})", "", "Text to use"),
    "required": Conversion("Other", "Must not be empty", "| required"),
    "join": Conversion("Other", "List of the field", '| join(", ", attribute={})', "text", "Field", "name"),
}
