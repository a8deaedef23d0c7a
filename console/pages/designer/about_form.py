"""The form that shows while no step is open: the integration's name and description."""

from console.common.errors import Invalid
from console.common.validation import parse
from console.flows.definition import Flow
from console.integrations.designer.draft import Draft
from console.pages.designer.controls.base import Posted, same_lines


class AboutForm:
    template = "designer/about.html"
    at = ""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.typed = {name: same_lines(draft.document.get(name, "")) for name in ("name", "description")}
        self.errors: dict[str, str] = {}
        self.is_saved = True

    def save(self, posted: Posted) -> None:
        before, self.typed = self.typed, {name: posted.text(name, text) for name, text in self.typed.items()}
        try:
            flow = parse(Flow, self.typed)
        except Invalid as error:
            self.errors, self.is_saved = dict(error.problems), False
            return
        if self.typed != before:
            document = self.draft.document
            start = flow.model_copy(update={"code": document["code"]}).document()
            self.draft.document = start | {name: document[name] for name in ("parameters", "steps")}
            self.draft.save()
