import re
from html import unescape

from console.accounts.models import User


def test_a_long_list_leads_to_its_next_page_and_back(pages):
    User.objects.bulk_create(User(username=f"user{number:02}") for number in range(60))
    first = pages.get("/users/?q=user").text
    onward = unescape(re.search(r'href="(\?[^"]*)">Next page', first)[1])
    second = pages.get(f"/users/{onward}").text
    assert ("user49" in first, "user50" in first, "user49" in second, "user50" in second) == (True, False, False, True)
    assert re.search(r'href="/users/\?q=user">.*First page', second)
