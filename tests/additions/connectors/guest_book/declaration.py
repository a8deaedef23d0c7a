from contextlib import nullcontext
from typing import Literal

from pydantic import Field

from console.connectors.base import ConnectionType, Secret, Tested


class GuestBook(ConnectionType):
    label = "Guest book"
    summary = "Lists who came."
    icon = "users"

    type: Literal["guest_book"] = "guest_book"
    guests: list[str] = Field(title="Who came")
    key: Secret = Field(title="Key to the book")

    def open(self):
        return nullcontext(self.guests)

    def test(self):
        return Tested(f"It lists {len(self.guests)} guests.")
