"""The one exception that the command line turns into a short message."""


class UserError(Exception):
    """A problem that the researcher can fix. The message names the cause and the remedy in one or two lines."""
