"""The controls of a step's form. Which one a field gets follows from its declaration alone."""
