"""The reading task of Lee and Corlett 2003: people decide about a text shown word by word."""
