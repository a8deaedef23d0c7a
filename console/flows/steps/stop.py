from collections.abc import Iterator, Mapping
from typing import Any, Literal

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.errors import StepError, Stopped
from console.flows.fields import Kind, SourceId, setting
from console.flows.step import Category, Step
from console.flows.templates import Template


class Stop(Step):
    title = "Stop"
    summary = "Ends the run here, as a success or a failure."
    icon = "octagon-x"
    group = Category.CONTROL

    type: Literal["stop"]
    outcome: Literal["succeeded", "failed"] = setting(
        Kind.CHOICE, "End as", "Only a success keeps what earlier steps assigned and remembered.", default="succeeded"
    )
    text: Template = setting(
        Kind.TEMPLATE,
        "Reason",
        "If it inserts a value, only people who may see record values can read it.",
        default=Template(""),
    )
    send_again: SourceId | None = setting(
        Kind.SOURCE,
        "Have the next run repeat",
        "A call that started a job which has failed. Otherwise it counts as delivered, and is not made again.",
        default=None,
        labels={"": "No call"},
        advanced=True,
    )

    @classmethod
    def emphasis(cls, data: Mapping[str, Any]) -> Mapping[str, bool]:
        return {} if data.get("outcome") == "failed" or data.get("send_again") else {"send_again": False}

    def problems(self) -> Iterator[Problem]:
        if self.send_again and self.outcome != "failed":
            yield Problem("send_again", "This applies only when the run ends as a failure.")

    def problems_after(self, earlier: Mapping[str, Step]) -> Iterator[Problem]:
        id = self.send_again or ""
        if (call := earlier.get(id.partition(".")[0])) and (call.id != id or call.type != "http" or call.main_source):
            yield Problem("send_again", "Only a single call to a web service can be sent again.")

    def run(self, context: Context) -> None:
        text = self.text.text(context)[:2000]
        public, detail = (text, "") if self.text.is_fixed else ("", text)
        if self.outcome == "failed":
            if self.send_again:
                self._take_back(context, self.send_again)
            raise StepError(public or "The integration stopped itself, as a failure.", detail=detail)
        context.say(public, detail=detail)
        raise Stopped(f"Stopped at “{self.label}”")

    def _take_back(self, context: Context, id: str) -> None:
        """In a loop over that step's replies, only the call that gave this turn's."""
        steps = context.route.routes.by_id
        turn = next((turn for turn in context.turns if steps[turn.loop].main_source == id), None)
        context.outbox.take_back(id, turn.row.records()[0] if turn else None)
