from django.db import models

from console.fields import JSONTextField
from console.integrations.models import Integration


class Findings(models.Model):
    """The fields that Try has found, for the pickers. Their names and kinds, and never a value."""

    integration = models.OneToOneField(Integration, models.CASCADE, primary_key=True, related_name="+")
    fields = JSONTextField(default=dict)  # by source: a list of [path, kind]

    def __str__(self) -> str:
        return f"fields of {self.integration}"


class EarlierDraft(models.Model):
    """A draft as it was before one change, which Undo or Redo goes back to."""

    integration = models.ForeignKey(Integration, models.CASCADE, db_index=False, related_name="+")
    edition = models.PositiveIntegerField()  # the one that the change made
    changed_by = models.CharField(max_length=150)
    draft = JSONTextField()
    is_undone = models.BooleanField()  # the change was an Undo, so this is for Redo

    class Meta:
        constraints = [models.UniqueConstraint(fields=["integration", "edition"], name="one_earlier_draft_per_edition")]

    def __str__(self) -> str:
        return f"{self.integration} before edition {self.edition}"
