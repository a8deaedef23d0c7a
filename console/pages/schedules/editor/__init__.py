"""The schedule editor.

The form is drawn once and never replaced, so nothing typed is lost. It is posted for a preview as the person types,
and what is wrong comes back as a list of faults, each of which names its field. The fields check nothing themselves:
they gather a document, and the schema judges it as it does for the API.
"""
