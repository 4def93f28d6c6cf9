"""The one exception for mistakes that a user can put right."""


class IgmcError(ValueError):
    """Bad input, settings or files. The message names the cause and what settles it."""
