"""The `tickwell` command, as if `steps` and `connectors` here had been added to the packages of those names."""

from pathlib import Path

from console import connectors
from console.__main__ import main
from console.flows import steps

for package in (steps, connectors):
    package.__path__.append(str(Path(__file__).parent / package.__name__.rpartition(".")[2]))
main()
