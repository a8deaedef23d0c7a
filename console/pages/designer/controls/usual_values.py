"""A text that is nearly always one of a few, such as a delimiter: they are listed, and any other can be typed."""

from console.pages.designer.controls.base import options_html
from console.pages.designer.controls.choices import ANOTHER, NameChoice


class UsualValues(NameChoice):
    def load(self, value: object) -> None:
        self.text = str(value or "")

    def names(self) -> list[str]:
        return list(self.field.labels)

    def options(self) -> str:
        label = self.text.replace("\t", "Tab").replace(" ", "Space")
        return options_html({"": {**self.field.labels, ANOTHER: "Another…"}}, self.text, label)
