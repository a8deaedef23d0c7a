"""The templates, one to a file."""

from console.common.errors import NotFound
from console.common.wording import no_such
from schedules.gallery.base import GalleryTemplate
from schedules.gallery.templates.api_to_database import ApiToDatabase
from schedules.gallery.templates.bank_reconciliation import BankReconciliation
from schedules.gallery.templates.changed_rows import ChangedRows
from schedules.gallery.templates.copy_new_files import CopyNewFiles
from schedules.gallery.templates.csv_to_database import CsvToDatabase
from schedules.gallery.templates.emailed_spreadsheets import EmailedSpreadsheets
from schedules.gallery.templates.fusion_import import FusionImport
from schedules.gallery.templates.message_and_stop import MessageAndStop
from schedules.gallery.templates.monthly_email import MonthlyEmail
from schedules.gallery.templates.new_accounts import NewAccounts
from schedules.gallery.templates.positive_pay import PositivePay
from schedules.gallery.templates.publisher_report import PublisherReport
from schedules.gallery.templates.sepa_transfer import SepaTransfer
from schedules.gallery.templates.xml_orders import XmlOrders

# In the order of their topics.
TEMPLATES: list[type[GalleryTemplate]] = [
    ApiToDatabase,
    CsvToDatabase,
    EmailedSpreadsheets,
    XmlOrders,
    ChangedRows,
    CopyNewFiles,
    NewAccounts,
    MonthlyEmail,
    MessageAndStop,
    PositivePay,
    SepaTransfer,
    BankReconciliation,
    FusionImport,
    PublisherReport,
]


def named(slug: str) -> type[GalleryTemplate]:
    by_slug = {template.slug: template for template in TEMPLATES}
    if slug not in by_slug:
        raise NotFound(no_such("template", slug, by_slug))
    return by_slug[slug]
