"""The analysis of teaching studies, after Settles and Zhu 2012."""
