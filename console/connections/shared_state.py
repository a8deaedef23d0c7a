"""The database's side of `console.flows.shared_state`."""

from contextlib import suppress

from django.db import models
from django.db.models import Max
from django.db.models.functions import Now

from console.connections.encryption import WrongKey, decrypt, encrypt
from console.fields import EncryptedField
from console.flows.shared_state import Stored


class SharedText(models.Model):
    """It has no connection, because settings are tested before they are saved, and a test can use up a token."""

    name = models.CharField(max_length=100, unique=True)
    secrets = EncryptedField(blank=True)
    version = models.BigIntegerField(default=0)
    changed_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name[:20]


class StoredState:
    def read(self, name: str) -> Stored:
        # An aggregate gives a row, and so the time, even when nothing is stored.
        found = SharedText.objects.filter(name=name).aggregate(
            secrets=Max("secrets"), version=Max("version", default=0), now=Max(Now(), default=Now())
        )
        text = ""
        with suppress(WrongKey):
            text = decrypt(found["secrets"]).get("text", "")
        return Stored(text, found["version"], found["now"].timestamp())

    def replace(self, name: str, version: int, text: str) -> bool:
        if not version:
            SharedText.objects.bulk_create([SharedText(name=name, changed_at=Now())], ignore_conflicts=True)
        unchanged = SharedText.objects.filter(name=name, version=version)
        return bool(unchanged.update(secrets=encrypt({"text": text}), version=version + 1, changed_at=Now()))
