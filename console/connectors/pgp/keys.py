"""What can be told of a PGP key without its passphrase."""

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from pysequoia import Cert, Tsk
from pysequoia.packet import KeyFlags, Packet, PacketPile, SignatureType, Tag

from console.common.wording import day

_SECRETS = (Tag.SecretKey, Tag.SecretSubkey)
_BINDINGS = (SignatureType.SubkeyBinding, SignatureType.SubkeyRevocation)


class PgpKey(NamedTuple):
    owner: str
    fingerprint: str
    expires_at: datetime | None  # the first moment at which it can no longer encrypt, or no longer sign
    is_revoked: bool
    is_private: bool
    public_key: str

    def fault(self, now: datetime) -> str:
        """Why it can't be used, to follow its name in a sentence."""
        if self.is_revoked:
            return "has been revoked"
        return f"expired on {day(self.expires_at)}" if self.expires_at and self.expires_at <= now else ""


@lru_cache(maxsize=256)
def read_key(text: str) -> PgpKey:
    try:
        certificates = Cert.split_bytes(text.encode())
    except RuntimeError:
        certificates = []
    if not certificates:
        raise ValueError("Paste the whole key, from its BEGIN PGP line to its END PGP line.")
    if certificates[1:]:
        raise ValueError(f"This holds {len(certificates)} keys. Export and paste only the one that is meant.")
    [certificate] = certificates
    try:
        owner = str(next(iter(certificate.user_ids), ""))
        is_private = any(packet.tag in _SECRETS for packet in PacketPile.from_bytes(text.encode()))
        ends = [certificate.expiration, *_ends_of_subkeys(certificate)]
    except RuntimeError:
        raise ValueError("This key is damaged, or too weak to trust (SHA-1, or under 2,048 bits).") from None
    digits = certificate.fingerprint.upper()
    fingerprint = " ".join(digits[at : at + 4] for at in range(0, len(digits), 4))
    expires_at = min(filter(None, ends), default=None)
    return PgpKey(owner, fingerprint, expires_at, certificate.is_revoked, is_private, str(certificate))


def each_decrypting_key(private_key: str) -> Iterator[str]:
    """The whole key, and then each part that can decrypt, alone. The library tries one, and a sender may use any."""
    yield private_key
    primary, *subkeys = _parts(private_key.encode())
    public, *_ = _parts(bytes(Cert.from_bytes(private_key.encode())))
    for part in [*reversed(subkeys), primary]:
        if any(_encrypts(packet.key_flags) for packet in part):
            yield str(Tsk.from_packets(part if part is primary else public + part))


def _parts(key: bytes) -> list[list[Packet]]:
    """The primary key and then each subkey, with the packets that belong to it."""
    parts: list[list[Packet]] = [[]]
    for packet in PacketPile.from_bytes(key):
        if packet.tag in (Tag.PublicSubkey, Tag.SecretSubkey):
            parts.append([])
        parts[-1].append(packet)
    return parts


def _encrypts(flags: KeyFlags | None) -> bool:
    return bool(flags and (flags.storage_encryption or flags.transport_encryption))


def _ends_of_subkeys(certificate: Cert) -> list[datetime | None]:
    """When the last subkey for encrypting ends, and the last for signing. The library would encrypt past that."""
    primary, *subkeys = _parts(bytes(certificate))
    primary_signs = any(packet.key_flags and packet.key_flags.signing for packet in primary)
    encrypting: list[datetime | None] = []
    signing: list[datetime | None] = [None] if primary_signs else []
    for subkey, *packets in subkeys:
        signatures = [each for each in packets if each.signature_type in _BINDINGS]
        bindings = [each for each in signatures if each.key_flags and each.signature_created]
        if not (bindings and subkey.key_created):
            continue
        binding = max(bindings, key=lambda each: str(each.signature_created))
        flags, lasts = binding.key_flags, binding.key_validity_period
        revoked = [each.signature_created for each in signatures if each.signature_type != SignatureType.SubkeyBinding]
        end = revoked[0] if revoked else subkey.key_created + lasts if lasts else None
        if _encrypts(flags):
            encrypting.append(end)
        if flags and flags.signing:
            signing.append(end)
    return [None if None in ends else max(filter(None, ends), default=None) for ends in (encrypting, signing)]
