"""Email addresses as people type them, and messages in which every value stays text."""

import re
from collections.abc import Iterable
from email import policy
from email.errors import MessageError
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from console.flows.messages import LONGEST_SUBJECT, Notification

_MAILBOX = r"[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*@[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*"
_ENTRY = re.compile(r'(?:"[^"\r\n]*"|[^,;\r\n])+')


def address(text: str) -> Address:
    """Reads `ada@example.com` or `Ada <ada@example.com>`. Raises ValueError."""
    name, _, mailbox = text.strip()[:-1].rpartition("<") if text.strip().endswith(">") else ("", "", text)
    user, _, domain = mailbox.strip().rpartition("@")
    try:
        mailbox = f"{user}@{domain.encode('idna').decode()}"
        if len(mailbox) < 255 and "=?" not in user and "<" not in name and re.fullmatch(_MAILBOX, mailbox, re.ASCII):
            return Address(_header_text(name).strip('"'), addr_spec=mailbox)
    except (ValueError, MessageError):
        pass
    raise ValueError("Give an email address, such as reports@example.com.")


def entries(texts: Iterable[str]) -> list[str]:
    """The separate addresses in lists that use commas, semicolons or lines."""
    return [entry.strip() for text in texts for entry in _ENTRY.findall(text) if entry.strip()]


def compose(message: Notification, sender: Address, recipients: list[Address]) -> bytes:
    email = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    email["From"], email["To"] = sender, recipients
    email["Subject"] = _header_text(message.subject or message.text.strip().partition("\n")[0])
    email["Date"], email["Message-ID"] = formatdate(usegmt=True), make_msgid(domain=sender.domain)
    email["Auto-Submitted"] = "auto-generated"  # so that no out-of-office reply comes back
    email.set_content("\n\n".join(filter(None, [message.overflow + message.text, message.link])))
    for name, media_type, content in message.attachments:
        filename = re.sub(r"[/\\]", "_", _header_text(name))
        charset = {"charset": "utf-8"} if media_type.startswith("text/") else {}
        email.add_attachment(content, *media_type.split("/"), filename=filename, params=charset)
    return email.as_bytes()


def _header_text(text: str) -> str:
    """One line, with no `=?…?=` in it, which would be decoded and could hold a line break."""
    line = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())
    return line[:LONGEST_SUBJECT].replace("=?", "=\u2060?")
