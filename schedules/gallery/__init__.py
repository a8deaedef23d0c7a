"""Ready-made integrations. People know them as templates, a word that in code means Django's and flows' own."""
