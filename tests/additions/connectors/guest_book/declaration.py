from contextlib import nullcontext
from typing import Literal

from console.connectors.base import ConnectionType, Secret, Tested
from console.flows.fields import Kind, setting


class GuestBook(ConnectionType):
    label = "Guest book"
    summary = "Lists who came."
    icon = "users"

    type: Literal["guest_book"] = "guest_book"
    guests: list[str] = setting(Kind.NAMES, "Who came")
    key: Secret = setting(Kind.TEXT, "Key to the book")

    def open(self):
        return nullcontext(self.guests)

    def test(self):
        return Tested(f"It lists {len(self.guests)} guests.")
