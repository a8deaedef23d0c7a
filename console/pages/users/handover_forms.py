from collections.abc import Iterable
from typing import Any

from django import forms

from console.accounts.models import User
from console.pages.shared.forms import Form
from console.pages.users.forms import UserForm
from runs.operations.users.handover import Work

ONLY_THE_ABLE = "Only those who may use every connection involved are offered."
NOBODY = "(nobody)"  # no user name starts with a bracket


def user_field(
    label: str, some: Iterable[User], nobody: str, *more: tuple[str, str], required: bool
) -> forms.CharField:
    """Any name is passed on, so that one who can no longer be chosen is refused with the reason."""
    choices = [("", nobody), *((user.username, _described(user)) for user in some), *more]
    return forms.CharField(
        label=label, widget=forms.Select(choices=choices), required=required, help_text=ONLY_THE_ABLE
    )


def _described(user: User) -> str:
    note = "service account" if user.service else user.name
    return f"{user} ({note})" if note else user.username


class LeavingForm(Form):
    """Offers to hand a user's work to someone else, if there is any."""

    def __init__(self, work: Work, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if field := self.heir_field(work):
            self.fields["hand_over_to"] = field

    def heir_field(self, work: Work) -> forms.Field | None:
        field = user_field("Hand over to", work.heirs, "Choose", (NOBODY, "Nobody: let them stop"), required=True)
        field.error_messages["required"] = "Choose who takes over, or choose to let them stop."
        return field if work.exists else None

    @property
    def lets_them_stop(self) -> bool:
        return self.cleaned_data.get("hand_over_to") == NOBODY

    def answers(self) -> dict[str, Any]:
        successor = None if self.lets_them_stop else self.cleaned_data.get("hand_over_to") or None
        return self.cleaned_data | {"hand_over_to": successor}


class EditForm(LeavingForm, UserForm):
    def heir_field(self, work: Work) -> forms.Field | None:
        nobody = "Nobody: leave them as they are"
        return user_field("Hand over to", work.heirs, nobody, required=False) if work.exists else None


class HandoverForm(LeavingForm):
    def heir_field(self, work: Work) -> forms.Field:
        return user_field("Hand over to", work.heirs, "Choose someone", required=True)


class ChangeRunAsForm(Form):
    def __init__(self, able: Iterable[User], *args: Any) -> None:
        super().__init__(*args)
        self.fields["run_as"] = user_field("Run as", able, "Choose someone", required=True)
