"""The reading-decision study of Lee and Corlett (2003): its models, their fit and its report."""
