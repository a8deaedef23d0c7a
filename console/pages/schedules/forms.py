from collections.abc import Iterable
from typing import Any

from django import forms

from console.accounts.models import User
from console.accounts.roles import Ability
from console.integrations import parameters, uploads
from console.integrations.activation import require_active
from console.integrations.models import Deployment
from console.pages.schedules.parameters_form import ParametersForm
from console.pages.shared.forms import Form, InstantField, described
from console.pages.shared.upload_field import UploadField
from console.pages.users.forms import user_field
from runs.lifecycle.creation import joins_sequence
from runs.policies import run_as


class RunAsForm(ParametersForm):
    def __init__(self, deployment: Deployment, user: User, *args: Any, kept: User | None = None) -> None:
        require_active(deployment)
        super().__init__(deployment, *args)
        others = run_as.candidates() if user.may(Ability.ADMINISTER) else []
        names = sorted({each.username for each in [*others, user, kept or user]})
        if others or names[1:]:
            self.fields["run_as"] = forms.ChoiceField(
                choices=[(name, name) for name in names],
                initial=(kept or user).username,
                required=False,
                help_text="Runs use this user's access to connections, and don't happen while the user is locked.",
            )

    def request(self) -> dict[str, Any]:
        # A run-as user is passed on even where no such field is shown, so that asking for one is refused, not ignored.
        return {"parameters": self.typed(), "run_as": self.data.get("run_as")}


class StartForm(RunAsForm):
    afresh = forms.BooleanField(required=False)

    def request(self) -> dict[str, Any]:
        return super().request() | {"afresh": self.cleaned_data["afresh"]}


class SubmitForm(RunAsForm):
    mode = forms.ChoiceField(
        label="How to run it",
        initial="schedule",
        widget=forms.RadioSelect,
        choices=[
            described(
                "schedule", "As part of schedule", "Runs in sequence with scheduled runs, and shares their parameters."
            ),
            described("adhoc", "Ad hoc request", "Runs apart from the schedule, and changes no parameter."),
        ],
    )
    reprocess = forms.BooleanField(
        required=False, label="Reprocess", help_text="Take records and files again, even those that earlier runs took."
    )

    def __init__(self, deployment: Deployment, *args: Any) -> None:
        super().__init__(deployment, *args)
        self.wanted = {f"parameters.{each.name}": each for each in uploads.wanted(parameters.declared(deployment))}
        for name, parameter in self.wanted.items():
            label = parameter.name.replace("_", " ")
            self.fields[name] = UploadField(label[0].upper() + label[1:], parameter.description)

    def file_boxes(self) -> list[forms.BoundField]:
        return [self[name] for name in self.wanted]

    def uploaded(self) -> uploads.Files:
        return {parameter.name: self.cleaned_data[name] for name, parameter in self.wanted.items()}

    def request(self) -> dict[str, Any]:
        return super().request() | {name: self.cleaned_data[name] for name in ("mode", "reprocess")}

    def is_ad_hoc(self) -> bool:
        return self.data.get("mode") == "adhoc"

    def waits(self) -> bool:
        typed = self.typed_so_far() | self.wanted
        return joins_sequence(self.deployment, "adhoc" if self.is_ad_hoc() else "schedule", typed)


class PauseForm(Form):
    reason = forms.CharField(help_text="Shown on the schedule, and in the history of what it skips.")
    until = InstantField(required=False, label="Resume by itself at", help_text="Leave it empty to resume by hand.")


class ResumeForm(Form):
    run_latest = forms.BooleanField(
        required=False,
        label="Run the latest skipped time now",
        help_text="It runs as the schedule's run-as user. A time that was marked Skip is never run.",
    )


class ChangeRunAsForm(Form):
    def __init__(self, able: Iterable[User], *args: Any) -> None:
        super().__init__(*args)
        self.fields["run_as"] = user_field("Run as", able, "Choose someone", required=True)
