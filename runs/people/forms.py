from collections.abc import Iterable
from typing import Any

from django import forms

from console.accounts.forms import UserForm
from console.accounts.models import User
from console.forms import Form
from runs.people.handover import Work

ONLY_THE_ABLE = "Only those who may use every connection involved are offered."


def user_field(label: str, some: Iterable[User], nobody: str, *, required: bool) -> forms.CharField:
    """Any name is passed on, so that one who can no longer be chosen is refused with the reason."""
    choices = [("", nobody), *((user.username, _described(user)) for user in some)]
    return forms.CharField(
        label=label, widget=forms.Select(choices=choices), required=required, help_text=ONLY_THE_ABLE
    )


def _described(user: User) -> str:
    note = "service account" if user.service else user.name
    return f"{user} ({note})" if note else user.username


class LeavingForm(Form):
    """Offers to hand a user's work to someone else, if there is any."""

    nobody = "Nobody: let them stop"
    needs_heir = False

    def __init__(self, work: Work, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if work.schedules or work.runs_not_begun or self.needs_heir:
            self.fields["hand_over_to"] = user_field("Hand over to", work.heirs, self.nobody, required=self.needs_heir)

    def answers(self) -> dict[str, Any]:
        return self.cleaned_data | {"hand_over_to": self.cleaned_data.get("hand_over_to") or None}


class EditForm(LeavingForm, UserForm):
    nobody = "Nobody: leave them as they are"


class HandoverForm(LeavingForm):
    nobody = "Choose someone"
    needs_heir = True


class RunAsForm(Form):
    def __init__(self, able: Iterable[User], *args: Any) -> None:
        super().__init__(*args)
        self.fields["run_as"] = user_field("Run as", able, "Choose someone", required=True)
