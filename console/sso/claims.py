"""What a provider's claims say of a person, and the roles that they give."""

from dataclasses import dataclass
from typing import Any

from console.accounts.roles import Role
from console.common.errors import Forbidden
from console.sso.models import Provider

OVERAGE = (
    "The provider left out your groups, as Entra ID does for anyone in more than 200. Your roles in Tickwell have not "
    "been changed. An administrator can have it send app roles, or only the groups assigned to the application."
)


@dataclass(frozen=True)
class Claims:
    """Those of a verified ID token."""

    values: dict[str, Any]

    @property
    def subject(self) -> str:
        return str(self.values["sub"])

    @property
    def username(self) -> str:
        """Only a suggestion for a new user's name."""
        return self.text("preferred_username") or self.text("email")

    def text(self, name: str) -> str:
        value = self.values.get(name)
        return "".join(filter(str.isprintable, value)).strip()[:200] if isinstance(value, str) else ""

    def find(self, path: str) -> Any:
        """A claim's own name may hold dots, as an address does. Otherwise they lead inside it: `realm_access.roles`."""
        if path in self.values:
            return self.values[path]
        found: Any = self.values
        for name in path.split("."):
            found = found.get(name) if isinstance(found, dict) else None
        return found

    @property
    def has_overage(self) -> bool:
        """Entra ID's two ways of saying that there are groups which it has not sent."""
        return bool(self.find("_claim_names.groups") or self.values.get("hasgroups"))

    def groups(self, claim: str) -> list[str]:
        """Providers leave the claim out for someone in no group, so a missing one is an empty one."""
        found = self.find(claim)
        if found is None and self.has_overage:
            raise Forbidden(OVERAGE)
        listed = found if isinstance(found, list) else [] if found is None else [found]
        if not all(isinstance(each, str | int) for each in listed):
            raise Forbidden(f"The claim “{claim}” is not a list of names, so roles can't be read from it.")
        return [str(each) for each in listed]

    def roles(self, provider: Provider) -> list[Role] | None:
        """None if roles are given in Tickwell."""
        if not provider.roles_claim:
            return None
        groups = set(self.groups(provider.roles_claim))
        return [role for role in Role if not groups.isdisjoint(provider.role_map.get(role, ()))]
