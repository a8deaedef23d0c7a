from mimetypes import guess_type

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import cache_control

from console.accounts.roles import Ability
from console.pages.manual import chapters
from console.pages.manual.search import search
from console.pages.shared.access import requires
from console.pages.shared.responses import Request


@requires(Ability.OWN_ACCOUNT)
def contents(request: Request) -> HttpResponse:
    """Or, given some words, the sections that hold them."""
    query = request.GET.get("q", "").strip()
    context = {"parts": chapters.parts(), "contents": chapters.contents(), "query": query, "hits": search(query)}
    return render(request, "manual/contents.html", context)


@requires(Ability.OWN_ACCOUNT)
def chapter(request: Request, chapter: str) -> HttpResponse:
    context = {"parts": chapters.parts(), "chapter": chapters.chapter(chapter)}
    return render(request, "manual/chapter.html", context)


@requires(Ability.OWN_ACCOUNT)
@cache_control(private=True, max_age=3600)
def picture(request: Request, name: str) -> HttpResponse:
    return HttpResponse(chapters.picture(name).read_bytes(), content_type=guess_type(name)[0])
