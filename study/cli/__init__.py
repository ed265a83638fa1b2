"""The command line. Heavy imports wait inside the commands that need them."""
