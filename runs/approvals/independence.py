"""Who counts as a second pair of eyes: not an author of the change, and nobody whom an author could be acting as.

The audit trail says who had a hand in whose account.
"""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta

from django.utils import timezone

from console.accounts.models import Token, User
from console.accounts.roles import HOLDERS, Ability
from console.audit.models import Entry
from console.audit.trail import NOT_USERS
from console.integrations.models import Deployment, Version
from runs.approvals.models import Change

RECENT = timedelta(days=7)
EDITS = ["integration.add", "integration.edit", "integration.restore"]
DEEDS = {
    "user.add": "added {}",
    "user.invite": "invited {}",
    "user.reset": "made a link to reset the password of {}",
    "identity.link": "linked a single sign-on to {}",
    "factor.reset": "reset the second factor of {}",
}
WAIT = f"That counts until the change is proposed more than {RECENT.days} days later."


def editors(deployment: Deployment, outgoing: Version | None) -> set[str]:
    """Of a version that has just been activated: who edited the draft since the version that it replaces."""
    assert deployment.version
    new, integration = deployment.version, deployment.integration
    entries = Entry.objects.filter(action__in=EDITS, target=integration.code, at__lte=new.created_at)
    if added := entries.filter(action="integration.add").last():  # a deleted integration may have had its code
        entries = entries.filter(id__gte=added.id)
    if outgoing and outgoing.number >= new.number:  # going back
        outgoing = integration.versions.filter(number__lt=new.number).order_by("number").last()
    if outgoing:
        entries = entries.filter(at__gte=outgoing.created_at)
    return set(entries.values_list("actor", flat=True).distinct())


def why_not(user: User, change: Change, token: Token | None = None) -> str:
    """Why the user may not approve or review the change, with this token if they came with one. Empty if they may."""
    if user.service:
        return "A service account can't approve. That takes a person."
    if not user.may(Ability.APPROVE):
        return "Your roles don't let you approve changes."
    if user.username == change.proposed_by:
        return "You proposed this change, so someone else must look at it."
    if user.username == change.decided_by and change.needs_review:
        return "You applied this change, so someone else must review it."
    if user.username in change.editors:
        return "You edited the version that this change activates, so someone else must look at it."
    authors = {change.proposed_by, *change.editors, *([change.decided_by] if change.needs_review else [])}
    since = change.proposed_at - RECENT
    if deed := _hold_on([user.username], authors, since) or _hold_on(authors, [user.username], since):
        return f"Someone else must look at this change, since one person could be acting as two: {deed}"
    if token and _hold_on([user.username], authors, token.created_at - RECENT, token.created_at):
        return "This token was made while an author of the change had a way into your account. Make a new one."
    return ""


def _hold_on(names: Collection[str], holders: Collection[str], since: datetime, until: datetime | None = None) -> str:
    """How one of the `holders` could sign in as one of the `names`, even by way of other accounts."""
    seen, frontier = set(names), list(names)
    for name in frontier:
        for actor, deed in _ways_into(name, since, until):
            if actor in holders:
                return f"{actor} {deed}"
            if actor not in seen and actor not in NOT_USERS:
                seen.add(actor)
                frontier.append(actor)
    return ""


def _ways_into(name: str, since: datetime, until: datetime | None) -> Iterator[tuple[str, str]]:
    user = User.objects.filter(username=name).first()
    about = Entry.objects.filter(action__in=[*DEEDS, "user.change", "token.issue"], target=name)
    entries = list((about.filter(at__lte=until) if until else about).order_by("id"))
    born = max((index for index, entry in enumerate(entries) if entry.action == "user.add"), default=0)
    entries = entries[born:]
    for entry in entries:
        if entry.action == "token.issue":
            yield entry.actor, f"issued a token of {name}."
        elif entry.at >= since and (deed := _deed(entry)):
            yield entry.actor, f"{deed.format(name)}. {WAIT}"
    if user and not user.service and (not user.has_usable_password() or any(map(_is_link, entries))):
        # Whoever sets up single sign-on says whose word Tickwell takes, and which groups approve.
        changed = Entry.objects.filter(action="sso.change", at__range=(since, until or timezone.now()))
        yield from ((each.actor, f"changed single sign-on, which {name} uses. {WAIT}") for each in changed)
    setters = [entry for entry in entries if entry.action == "user.add" or "password" in entry.changes]
    if setters and user and user.has_usable_password():
        yield setters[-1].actor, f"chose the password of {name}, who has not changed it since."


def _is_link(entry: Entry) -> bool:
    return entry.action == "identity.link"


def _deed(entry: Entry) -> str:
    if entry.action != "user.change":
        return DEEDS[entry.action]
    if "password" in entry.changes:
        return "set the password of {}"
    before, after = (set(entry.changes.get("roles", {}).get(side) or ()) for side in ("before", "after"))
    return "gave {} a role that approves" if (after - before) & HOLDERS[Ability.APPROVE] else ""
