from typing import Annotated, Literal

from pydantic import AfterValidator, StringConstraints

from console.common.validation import Name, one_line
from console.connectors.base import Host
from console.connectors.mail_providers import providers
from console.connectors.mail_server import MailServer, Security, port_setting, security_setting, timeout_setting
from console.flows import messages
from console.flows.fields import Kind, setting
from console.flows.storage.base import INBOX

MICROSOFT_365 = "outlook.office365.com"
MAX_SENDERS = 200


def _senders(texts: list[str]) -> list[str]:
    """Each is an address, or `@` and a domain."""
    senders = []
    for entry in messages.entries(texts):
        domain = entry.removeprefix("*").removeprefix("@")
        try:
            is_address = "@" in domain
            found = messages.address(entry if is_address else f"anyone@{domain}")
        except ValueError:
            raise ValueError(f"“{entry[:100]}” is not an address, or a domain such as @example.com.") from None
        senders.append((found.addr_spec if is_address else f"@{found.domain}").lower())
    if not 0 < len(senders) <= MAX_SENDERS:
        raise ValueError(f"Name from 1 to {MAX_SENDERS} senders.")
    return list(dict.fromkeys(senders))


class Imap(MailServer):
    label = "Email inbox"
    summary = "Takes the attachments that named senders mail to a mailbox, over IMAP."
    family = INBOX
    shorthands = providers("tls", microsoft=MICROSOFT_365, google="imap.gmail.com")

    type: Literal["imap"] = "imap"
    host: Host = setting(Kind.TEXT, "Server", examples=["imap.example.com"], address=True)
    security: Security = security_setting("tls")
    port: int | None = port_setting("If empty, 993 for SSL/TLS and 143 otherwise.")
    username: Annotated[Name, AfterValidator(one_line)] = setting(
        Kind.TEXT, "User name", "Usually the mailbox's address.", examples=["feeds@example.com"]
    )
    timeout: int = timeout_setting("Seconds to wait for each answer.")
    folder: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500), AfterValidator(one_line)
    ] = setting(Kind.TEXT, "Mail folder", "Put / between a folder and one inside it.", default="INBOX")
    senders: Annotated[list[str], AfterValidator(_senders)] = setting(
        Kind.NAMES, "Senders", "Addresses, or whole domains such as @example.com. Other mail is left alone."
    )
    verify_senders: bool = setting(
        Kind.BOOLEAN,
        "Take only mail whose sender the mail server has verified",
        "Anyone can write any From address. Turn this off only if no stranger can send to this mailbox.",
        default=True,
    )
