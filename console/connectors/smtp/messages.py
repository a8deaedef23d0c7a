"""Composes an email in which every value stays text."""

import re
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from console.flows.messages import Notification, header_text


def compose(message: Notification, sender: Address, recipients: list[Address]) -> bytes:
    email = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    email["From"], email["To"] = sender, recipients
    email["Subject"] = header_text(message.subject or message.text.strip().partition("\n")[0])
    email["Date"], email["Message-ID"] = formatdate(usegmt=True), make_msgid(domain=sender.domain)
    email["Auto-Submitted"] = "auto-generated"  # so that no out-of-office reply comes back
    email.set_content("\n\n".join(filter(None, [message.overflow + message.text, message.link])))
    for name, media_type, content in message.attachments:
        filename = re.sub(r"[/\\]", "_", header_text(name))
        charset = {"charset": "utf-8"} if media_type.startswith("text/") else {}
        email.add_attachment(content, *media_type.split("/"), filename=filename, params=charset)
    return email.as_bytes()
