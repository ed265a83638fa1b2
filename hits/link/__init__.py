"""With plain links, the researcher recruits and pays people without a marketplace."""
