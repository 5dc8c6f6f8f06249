-- Lets go of a database file, so that other processes can write to it.
DETACH {{ alias | identifier }}
