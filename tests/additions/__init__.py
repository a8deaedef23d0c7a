from pathlib import Path


def install():
    """Makes it as if the folders here had been added to the packages of those names. Call it in a new process."""
    from console import connectors
    from console.flows import formats, steps

    for package in (connectors, formats, steps):
        package.__path__.append(str(Path(__file__).parent / package.__name__.rpartition(".")[2]))
