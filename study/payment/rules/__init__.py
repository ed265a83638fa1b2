"""Records and terms in; dues, budget and places out. Nothing here touches a database or a marketplace."""
