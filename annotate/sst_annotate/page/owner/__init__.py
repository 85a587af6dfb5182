"""The owner's page: progress, judges, studies and money."""
