"""This stand-in has MTurk's wire protocol, its rules and its workers' pages."""
