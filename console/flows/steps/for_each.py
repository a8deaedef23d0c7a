from typing import TYPE_CHECKING, Literal

from console.flows.context import Context
from console.flows.fields import Kind, Source, setting
from console.flows.step import Category, Step

if TYPE_CHECKING:
    from console.flows.step import AnyStep

DRY_RUN_TURNS = 3


class ForEach(Step):
    title = "For each"
    summary = "Runs some steps once for each record."
    icon = "repeat"
    group = Category.CONTROL
    loops = True
    keeps_fields = True

    type: Literal["for_each"]
    source: Source
    steps: list["AnyStep"] = setting(
        Kind.STEPS, "Steps", "In them the record is `row`, and the loop's id is a source of that one record."
    )

    def run(self, context: Context) -> None:
        context.count(0)
        for one in context.batches(self.source, 1):
            context.run_turn(self.steps, one)
            if context.limit and context.result.count == DRY_RUN_TURNS:
                break
