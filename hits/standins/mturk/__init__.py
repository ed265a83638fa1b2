"""The rehearsal marketplace: MTurk's wire protocol, its rules and its worker's pages."""
