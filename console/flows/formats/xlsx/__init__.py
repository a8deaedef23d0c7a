"""Excel workbooks."""

from console.flows.formats.xlsx.reading import read
from console.flows.formats.xlsx.writing import write

__all__ = ["read", "write"]
