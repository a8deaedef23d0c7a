from typing import Annotated, Literal

from pydantic import AfterValidator, StringConstraints

from console.common.validation import Name
from console.connectors.base import Host
from console.connectors.mail_providers import providers
from console.connectors.mail_server import MailServer, Security, port_setting, security_setting, timeout_setting
from console.flows import messages
from console.flows.fields import Kind, setting
from console.flows.messages import MESSENGER


def _sender(text: str) -> str:
    messages.address(text)
    return text


class Smtp(MailServer):
    label = "Email"
    summary = "Sends email, with attachments, through Microsoft 365, Gmail or any SMTP server."
    family = MESSENGER
    has_recipients = True
    shorthands = providers("starttls", microsoft="smtp.office365.com", google="smtp.gmail.com")

    type: Literal["smtp"] = "smtp"
    host: Host = setting(Kind.TEXT, "Server", examples=["smtp.example.com"], address=True)
    security: Security = security_setting("starttls")
    port: int | None = port_setting("If empty, 587 for STARTTLS, 465 for SSL/TLS and 25 with no encryption.")
    username: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)] = setting(
        Kind.TEXT,
        "User name",
        "Empty if the server needs no sign-in. With OAuth, the mailbox, if not the sender's.",
        default="",
    )
    timeout: int = timeout_setting("Seconds to send one email.")
    sender: Annotated[Name, AfterValidator(_sender)] = setting(
        Kind.TEXT, "From", examples=["Tickwell <reports@example.com>"]
    )
