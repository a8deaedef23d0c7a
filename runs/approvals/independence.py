"""Who counts as a second pair of eyes: not an author of the change, and nobody whom an author could be acting as.

The audit trail says who had a hand in whose account.
"""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta

from django.utils import timezone

from console.accounts.models import User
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


def why_not(user: User, change: Change) -> str:
    """Why the user may not approve or review the change, with any token that they came with. Empty if they may."""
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
    over_user = _holds_on([user.username], since, roles_count=True)
    if deed := _first(over_user, authors) or _first(_holds_on(authors, since), [user.username]):
        return f"Someone else must look at this change, since one person could be acting as two: {deed}"
    token = user.token
    if token and _first(_holds_on([user.username], token.created_at - RECENT, token.created_at), authors):
        return "This token was made while an author of the change had a way into your account. Make a new one."
    return ""


def behind_both(user: User, change: Change) -> list[str]:
    """Who could sign in as both the proposer and the user. That bars nobody, since every new team begins so."""
    one, other = (_holds_on([name], change.proposed_at - RECENT) for name in (user.username, change.proposed_by))
    return sorted(one.keys() & other.keys())


def _first(holds: Mapping[str, str], holders: Collection[str]) -> str:
    return next((f"{actor} {deed}" for actor, deed in holds.items() if actor in holders), "")


def _holds_on(
    names: Collection[str], since: datetime, until: datetime | None = None, *, roles_count: bool = False
) -> dict[str, str]:
    """Who could sign in as one of the `names`, even by way of other accounts, and how.

    Giving a role that approves is no way in, but it does make an approver, which `roles_count` takes in.
    """
    found, frontier = dict[str, str](), list(names)
    for name in frontier:
        for actor, deed in _ways_into(name, since, until, roles_count):
            if actor not in frontier and actor not in NOT_USERS:
                found[actor] = deed
                frontier.append(actor)
    return found


def _ways_into(name: str, since: datetime, until: datetime | None, roles_count: bool) -> Iterator[tuple[str, str]]:
    user = User.objects.filter(username=name).first()
    about = Entry.objects.filter(action__in=[*DEEDS, "user.change", "token.issue"], target=name)
    entries = list((about.filter(at__lte=until) if until else about).order_by("id"))
    born = max((index for index, entry in enumerate(entries) if entry.action == "user.add"), default=0)
    entries = entries[born:]
    recent = [entry for entry in entries if entry.at >= since]
    if user and not user.service and (not user.has_usable_password() or any(map(_is_link, entries))):
        recent += Entry.objects.filter(action="sso.change", at__range=(since, until or timezone.now()))
    yield from ((entry.actor, f"issued a token of {name}.") for entry in entries if entry.action == "token.issue")
    for entry in recent:
        if deed := _way_in(entry) or (roles_count and _role_given(entry)):
            yield entry.actor, f"{deed.format(name)}. {WAIT}"
    setters = [entry for entry in entries if entry.action == "user.add" or "password" in entry.changes]
    if setters and user and user.has_usable_password():
        yield setters[-1].actor, f"chose the password of {name}, who has not changed it since."


def _is_link(entry: Entry) -> bool:
    return entry.action == "identity.link"


def _way_in(entry: Entry) -> str:
    if entry.action == "user.change" and "password" in entry.changes:
        return "set the password of {}"
    if entry.action == "sso.change" and entry.changes.keys() & {"issuer", "trusted_certificate"}:
        return "chose the provider that {} signs in with"
    return DEEDS.get(entry.action, "")


def _role_given(entry: Entry) -> str:
    approving = HOLDERS[Ability.APPROVE]
    if entry.action == "sso.change":
        before, after = (entry.changes.get("role_map", {}).get(side) or {} for side in ("before", "after"))
        is_wider = any(set(after.get(role, ())) - set(before.get(role, ())) for role in approving)
        return "changed which groups approve, where {} signs in" if is_wider or "roles_claim" in entry.changes else ""
    had, has = (set(entry.changes.get("roles", {}).get(side) or ()) for side in ("before", "after"))
    return "gave {} a role that approves" if (has - had) & approving else ""
