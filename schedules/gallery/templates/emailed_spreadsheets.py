from console.common.validation import Code
from console.flows.fields import Kind, setting
from console.flows.storage.base import INBOX
from schedules.gallery.base import Text
from schedules.gallery.templates.csv_to_database import CsvToDatabase


class EmailedSpreadsheets(CsvToDatabase):
    slug = "emailed-spreadsheets"
    title = "Spreadsheets from email into a database"
    summary = "Loads the spreadsheets that named senders attach, sets bad rows aside, and archives each message."
    icon = "mail"
    promise = "The messages stay in the inbox, and the next run loads them. No row is ever added twice."

    source: Code = setting(Kind.CONNECTION, "Inbox", "Its connection names the senders.", types=[INBOX])
    pattern: Text = setting(
        Kind.TEXT,
        "Attachments",
        "Such as prices*.xlsx or *.csv. Their headers name the table's columns, and must include the key.",
        default="*.xls*",
        picker="files",
    )
