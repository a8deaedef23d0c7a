"""XML: an element for each record. Its attributes and child elements are the fields."""

from console.flows.formats.base import Format
from console.flows.formats.xml.options import XmlReadOptions
from console.flows.formats.xml.reader import read
from console.flows.formats.xml.writer import XmlWriteOptions, write

FORMAT = Format(
    name="xml",
    label="XML",
    media_type="application/xml",
    reply_types=r"(?!.*xhtml).*[/+]xml",
    read=read,
    read_options=XmlReadOptions,
    write=write,
    write_options=XmlWriteOptions,
)
