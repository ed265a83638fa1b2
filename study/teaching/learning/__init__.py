"""The learners and query strategies, and the trainer that runs them for a participant."""
