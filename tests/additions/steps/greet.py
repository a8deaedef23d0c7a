from typing import Literal

from console.common.validation import Code, Name
from console.flows.fields import Kind, setting
from console.flows.records.batches import Objects
from console.flows.step import Category, Step


class Greet(Step):
    title = "Greet the guests"
    summary = "Gives a greeting for each guest."
    icon = "users"
    group = Category.READ
    gives_records = True

    type: Literal["greet"]
    connection: Code = setting(Kind.CONNECTION, "Book", "The connection to use.", types=["guest_book"])
    greeting: Name = setting(Kind.TEXT, "What to say", "It comes before the name.")

    def run(self, context):
        guests = context.connect(self.connection)
        return context.collect([Objects([{"text": f"{self.greeting}, {guest}"} for guest in guests])])
