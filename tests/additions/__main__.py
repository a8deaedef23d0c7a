"""The `tickwell` command, as if the files in `steps` and `types` here had been put in the packages of those names."""

from pathlib import Path

from console.__main__ import main
from console.connections import types
from console.flows import steps

for package in (steps, types):
    package.__path__.append(str(Path(__file__).parent / package.__name__.rpartition(".")[2]))
main()
