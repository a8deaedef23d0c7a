from django.db import models

from console.fields import JSONTextField
from console.integrations.models import Integration


class Findings(models.Model):
    """The fields that Try has found, for the pickers. Their names and kinds, and never a value."""

    integration = models.OneToOneField(Integration, models.CASCADE, primary_key=True, related_name="+")
    fields = JSONTextField(default=dict)  # by source: a list of [path, kind]

    def __str__(self) -> str:
        return f"fields of {self.integration}"
