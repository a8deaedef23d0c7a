"""Remembers which schedules a sign-in stopped by taking roles away, so that the Dashboard and alerts can say so."""

from console.sso.models import Identity


def record(identity: Identity, lost: list[str], stopped: set[int], blocked: set[int]) -> None:
    """Call after each change of roles, with the user's deployments that it `stopped`, and all that are `blocked`."""
    causes = {pk: roles for pk, roles in identity.role_loss.get("causes", []) if pk in blocked}
    causes |= dict.fromkeys(stopped, lost)
    identity.role_loss = {"left": identity.user.roles, "causes": sorted(causes.items())} if causes else {}
    identity.save(update_fields=["role_loss"])


def explanations() -> dict[int, str]:
    """By deployment. They stand for as long as the user's roles are as a sign-in left them."""
    losses = Identity.objects.exclude(role_loss={}).values_list("role_loss", "user__roles")
    return {
        pk: f"Single sign-on took away {' and '.join(lost)} when they signed in."
        for loss, roles in losses
        if roles == loss["left"]
        for pk, lost in loss["causes"]
    }
