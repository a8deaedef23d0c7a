"""The confirm dialog, which also serves any dialog that is only a few sentences and a form."""

from collections.abc import Callable
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from console.common.losses import Accepted, Loss
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, posted


def confirm(request: Request, act: Callable[[], HttpResponse], *words: str, **options: Any) -> HttpResponse:
    """Asks "are you sure?", and calls `act` on a yes. A refusal shows in the dialog. The rest is for `form_dialog`."""
    return confirm_loss(request, None, lambda _: act(), *words, **options)


def confirm_loss(
    request: Request, loss: Loss | None, act: Callable[[Accepted], HttpResponse], *words: str, **options: Any
) -> HttpResponse:
    """Like `confirm`, and it shows from the start what would be lost. `act` gets what the person agreed to lose."""
    form = Form(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            return act(form.accepted)
    form.loss = form.loss or (loss if loss and loss.keys else None)
    return form_dialog(request, form, *words, **{"danger": True, **options})


def form_dialog(
    request: Request, form: Form, title: str, text: str = "", *, button: str, danger: bool = False, **context: Any
) -> HttpResponse:
    """A blank line in `text` starts a paragraph. With an empty `button`, it can only be closed.

    In `context`, `note` is a notice above the text, `details` names a template to show below it, and `deployment` puts
    its runtime beside the title.
    """
    context |= {"form": form, "title": title, "text": text, "button": button, "danger": danger}
    return render(request, "components/confirm.html", context)
