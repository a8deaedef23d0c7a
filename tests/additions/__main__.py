"""The `tickwell` command, with the additions."""

from console.__main__ import main
from tests.additions import install

install()
main()
