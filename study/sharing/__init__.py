"""What a study makes public: its preregistration, and its deposit."""
