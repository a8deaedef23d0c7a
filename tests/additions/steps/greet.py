from typing import Literal

from console.common.validation import Code, Name
from console.flows.fields import Kind, ask
from console.flows.records.batches import Objects
from console.flows.step import Group, Step


class Greet(Step):
    title = "Greet the guests"
    summary = "Gives a greeting for each guest."
    icon = "users"
    group = Group.READ
    gives_records = True

    type: Literal["greet"]
    connection: Code = ask(Kind.CONNECTION, "Book", "The connection to use.", types=["guest_book"])
    greeting: Name = ask(Kind.TEXT, "What to say", "It comes before the name.")

    def run(self, context):
        guests = context.connect(self.connection)
        return context.collect([Objects([{"text": f"{self.greeting}, {guest}"} for guest in guests])])
