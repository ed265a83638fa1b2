"""The teaching task of Settles and Zhu 2012: people train a text classifier."""
