## Tests of mirrors, arenas and the audit.
