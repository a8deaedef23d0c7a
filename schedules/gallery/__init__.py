"""The gallery: ready-made integrations, called templates, whose blanks the user fills in."""
