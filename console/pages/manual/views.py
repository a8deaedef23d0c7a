from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.pages.manual import chapters
from console.pages.manual.search import search
from console.pages.shared.access import requires
from console.pages.shared.responses import Request


@requires(Ability.OWN_ACCOUNT)
def contents(request: Request) -> HttpResponse:
    """Or, given some words, the sections that hold them."""
    query = request.GET.get("q", "").strip()
    context = {"chapters": chapters.chapters(), "contents": chapters.contents(), "query": query, "hits": search(query)}
    return render(request, "manual/contents.html", context)


@requires(Ability.OWN_ACCOUNT)
def chapter(request: Request, chapter: str) -> HttpResponse:
    context = {"chapters": chapters.chapters(), "chapter": chapters.chapter(chapter)}
    return render(request, "manual/chapter.html", context)
