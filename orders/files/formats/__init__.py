"""What the columns of each kind of file mean, for reading and for writing."""
