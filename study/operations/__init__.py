"""What changes a study or its marketplace: launching, collecting, reviewing, paying and forgetting."""
