"""One file per job: load, call, analyse, save."""
