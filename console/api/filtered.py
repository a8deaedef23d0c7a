from typing import Generic

from ninja import Field

from console.api.base import Item, Listing


class Filtered(Listing[Item], Generic[Item]):
    """A list that filters narrow."""

    notes: list[str] = Field(description="Says so if a filter names nothing, which is then why the list is empty.")
