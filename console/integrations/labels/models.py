import unicodedata

from django.db import models

from console.integrations.models import Integration


def key_of(name: str) -> str:
    """What two spellings of one label share. It is worked out here, because SQLite knows the case of A to Z only."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Label(models.Model):
    """A word that groups integrations. It stays when its last integration drops it, since an alert may name it."""

    name = models.CharField(max_length=40)
    key = models.TextField(unique=True)
    integrations = models.ManyToManyField(Integration, related_name="labels")

    class Meta:
        ordering = ["key"]

    def __str__(self) -> str:
        return self.name
