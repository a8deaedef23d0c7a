from typing import Literal

from console.connectors.chat.webhook import Webhook


class NoticeBoard(Webhook):
    label = service = "Notice board"
    summary = "Pins up a notice."
    icon = "send"
    passed = "A notice is up."
    largest = 1000

    type: Literal["notice_board"] = "notice_board"

    def escape(self, value):
        return value

    def payload(self, message):
        return {"notice": message.text}
