"""Key rotation. The keys on disk can read all that is stored at every moment, so it is safe to interrupt."""

from typing import NamedTuple

from django.apps import apps
from django.conf import settings
from django.db import transaction

from console import keyfiles
from console.audit import trail
from console.common.errors import Conflict
from console.connections.encryption import WrongKey, decrypt, encrypt
from console.fields import EncryptedField
from console.installation import keys
from console.installation.keys import Key
from console.installation.models import Installation


class Rotated(NamedTuple):
    keys: list[Key]
    unreadable: list[str]  # what holds secrets under none of the keys


def rotate(*, lost: bool = False) -> Rotated:
    """Moves everything to the first key of each list, after which the others are needed no more.

    An embedded installation's key files get new keys first. On PostgreSQL other machines may have copies of them.
    """
    if lost:
        Installation.objects.update(key_prints={})
    keys.require_match()
    renewed = [key for key in Key if settings.EMBEDDED and key.is_in_file and not lost]
    for key in renewed:
        key.store([keyfiles.new_key(), *key.in_use()])
    changing = [key for key in Key if lost or len(key.in_use()) > 1]
    if not changing:
        raise Conflict(
            f"There is no new key to change to. On every part, set {Key.ENCRYPTION.variable} or "
            f"{Key.SECRET.variable} to OLD,NEW and restart; then to NEW,OLD and restart; then run this again."
        )
    with transaction.atomic():
        installation = Installation.locked()
        unreadable = [holder for field in encrypted_fields() for holder in _reencrypt(field)]
        installation.key_prints = {key.value: key.fingerprints()[:1] for key in Key}
        installation.save(update_fields=["key_prints"])
        trail.record(None, "keys.rotate", installation, after={f"{key}_key": "(changed)" for key in changing})
    for key in renewed:
        key.store(key.in_use()[:1])
    return Rotated(changing, unreadable)


def encrypted_fields() -> list[EncryptedField]:
    return [field for model in apps.get_models() for field in model._meta.fields if isinstance(field, EncryptedField)]


def _reencrypt(field: EncryptedField) -> list[str]:
    rows, unreadable = field.model._base_manager, []
    for row in rows.select_for_update().exclude(**{field.name: ""}):
        try:
            rows.filter(pk=row.pk).update(**{field.name: encrypt(decrypt(getattr(row, field.name)))})
        except WrongKey:
            unreadable.append(f"{row._meta.verbose_name} {row}")
    return unreadable
